"""Keeps a style in step with running cloth."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edged.cloth.strips import TILE_LINES
from edged.cloth.tiles import Tile
from edged.detect.baseline import FIT_SAMPLES, Sample, fit_dictionary, fit_norms
from edged.detect.calibration import Calibrator
from edged.detect.lanes import Mark
from edged.detect.learning import POOL_CELLS
from edged.detect.profile import zone_count
from edged.detect.scoring import SAMPLES_PER_TILE, Verdict
from edged.detect.settings import Settings
from edged.detect.style import Style

TILES_PER_REFIT = 8
# On plain cloth, and on patterned, where taking the pattern out hides part of a change.
_SUDDEN_CHANGE = 0.4, 0.29
_SUDDEN_STRANGENESS = 1.5


def calibrator_for(settings: Settings, columns: int) -> Calibrator:
    return Calibrator(_chance(settings), settings.tile_lines * columns)


def _chance(settings: Settings) -> float:
    return min(
        settings.false_alarms_per_100m * settings.tile_lines * settings.mm_per_line / 100_000, 0.05
    )


class Adaptation:
    """Refits, warm, to unflagged cells of the last tiles, and holds the false-alarm rate."""

    def __init__(self, style: Style, settings: Settings, columns: int) -> None:
        self._calibrator = calibrator_for(settings, columns)
        self.style = replace(style, level=self._calibrator.level, pinhole_px=settings.pinhole_px)
        self._pool: deque[Sample] = deque(maxlen=POOL_CELLS // SAMPLES_PER_TILE)
        self._tiles = 0
        self._earlier = deque([self.style], maxlen=settings.in_flight)
        self._before: deque[Verdict] = deque(maxlen=3)

    @property
    def lagging(self) -> Style:
        """The style that went out with the tile now being judged."""
        return self._earlier[0]

    def jump(self, tile: Tile, verdict: Verdict) -> float:
        """Over 1 if the tile is suddenly another cloth. Drift, which real cloth has, is not."""
        dictionary = self.style.dictionary
        signature, strangeness = dictionary.signature(tile), 0.0
        # Not the very last tile, in which the change may have begun.
        if before := list(self._before)[:2]:
            signature = np.mean([each.signature for each in before], axis=0)
            strangeness = max(each.strangeness for each in before)
        usual = self.style.norms.usual_saliency
        change = (verdict.signature - signature) / dictionary.scale
        distance = (
            dictionary.subspace.distance(change, usual)
            / _SUDDEN_CHANGE[bool(self.style.weave.pattern)]
        )
        # The few lines at either end of a stretch are a smaller sample of the cloth.
        trust = min(tile.count / TILE_LINES, 1) ** 0.25
        return float(
            trust * max(distance, (verdict.strangeness - strangeness) / _SUDDEN_STRANGENESS)
        )

    def add(self, tile: Tile, verdict: Verdict) -> None:
        self._before.append(verdict)
        self._pool.append(verdict.sample)
        self._calibrator.add(verdict.peak)
        self._tiles += 1
        if self._tiles % TILES_PER_REFIT == 0:
            self._refit(tile)
        self._earlier.append(self.style)

    def accept(self, mark: Mark) -> None:
        self._amend(lambda style: style.accepting(mark))

    def level_at(self, settings: Settings) -> float:
        return self._calibrator.level_at(_chance(settings))

    def configure(self, settings: Settings) -> None:
        self._calibrator.aim_at(_chance(settings))
        level = self._calibrator.level
        self._amend(lambda style: replace(style, level=level, pinhole_px=settings.pinhole_px))

    def _amend(self, change: Callable[[Style], Style]) -> None:
        self.style = change(self.style)
        self._earlier = deque(map(change, self._earlier), maxlen=self._earlier.maxlen)

    def _refit(self, tile: Tile) -> None:
        style = replace(self.style, level=self._calibrator.update())
        sample, zones = Sample.join(self._pool), zone_count(tile.columns)
        if len(sample) >= FIT_SAMPLES * 3 // 4:
            dictionary = fit_dictionary(sample, zones, style.dictionary)
            style = replace(style, dictionary=dictionary, norms=fit_norms(sample, zones))
        self.style = style
