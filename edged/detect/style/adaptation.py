"""Keeps a style in step with running cloth."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edged.arrays import Floats
from edged.cloth.strips import TILE_LINES
from edged.cloth.tiles import Tile
from edged.detect.decide.lanes import Mark
from edged.detect.decide.norms import fit_norms
from edged.detect.decide.thresholds import Calibrator
from edged.detect.detector import Verdict
from edged.detect.model import Style
from edged.detect.params import Learning, Mismatch, Texture
from edged.detect.prepare.scale import shrunk
from edged.detect.profile import zone_count
from edged.detect.sample import Sample
from edged.detect.settings import Settings
from edged.detect.style.learning import refitted


class Adaptation:
    """Refits, warm, to unflagged cells of the last tiles, and holds the false-alarm rate."""

    def __init__(
        self, style: Style, settings: Settings, columns: int, peaks: Floats | None = None
    ) -> None:
        """`peaks` are those of an earlier run with this style."""
        pixels = settings.tile_lines * columns / style.weave.zoom**2
        self._calibrator = Calibrator(settings.false_alarms_per_tile, pixels, peaks)
        self.style = replace(style, level=self._calibrator.level, pinhole_px=settings.pinhole_px)
        self._pool: deque[Sample] = deque(maxlen=Learning.POOL_CELLS // Learning.SAMPLES_PER_TILE)
        self._tiles = 0
        self._earlier = deque([self.style], maxlen=settings.in_flight)
        self._before: deque[Verdict] = deque(maxlen=3)

    @property
    def lagging(self) -> Style:
        """The style that went out with the tile now being judged."""
        return self._earlier[0]

    @property
    def peaks(self) -> Floats:
        """What the cloth has shown about the thresholds."""
        return self._calibrator.shown

    def jump(self, tile: Tile, verdict: Verdict) -> float:
        """Over 1 if the tile is suddenly another cloth. Drift, which real cloth has, is not."""
        model = self.style.low_rank_model
        # Not the very last tile, in which the change may have begun.
        if before := list(self._before)[:2]:
            signature = np.mean([each.signature for each in before], axis=0)
            strangeness = max(each.strangeness for each in before)
        else:
            signature, strangeness = model.signature(shrunk(tile, self.style.weave.zoom)), 0
        usual = self.style.norms.usual_saliency
        change = (verdict.signature - signature) / model.scale
        distance = (
            model.subspace.distance(change, usual)
            / Mismatch.SUDDEN_CHANGE[bool(self.style.weave.pattern)]
        )
        # The few lines at either end of a stretch are a smaller sample of the cloth.
        trust = min(tile.count / TILE_LINES, 1) ** 0.25
        return float(
            trust * max(distance, (verdict.strangeness - strangeness) / Mismatch.SUDDEN_STRANGENESS)
        )

    def add(self, tile: Tile, verdict: Verdict) -> None:
        self._before.append(verdict)
        self._pool.append(verdict.sample)
        self._calibrator.add(verdict.peak)
        self._tiles += 1
        if self._tiles % Learning.TILES_PER_REFIT == 0:
            self._refit(tile)
        self._earlier.append(self.style)

    def accept(self, mark: Mark) -> None:
        self._amend(lambda style: style.accepting(mark))

    def level_at(self, settings: Settings) -> float:
        return self._calibrator.level_at(settings.false_alarms_per_tile)

    def configure(self, settings: Settings) -> None:
        self._calibrator.aim_at(settings.false_alarms_per_tile)
        level = self._calibrator.level
        self._amend(lambda style: replace(style, level=level, pinhole_px=settings.pinhole_px))

    def _amend(self, change: Callable[[Style], Style]) -> None:
        self.style = change(self.style)
        self._earlier = deque(map(change, self._earlier), maxlen=self._earlier.maxlen)

    def _refit(self, tile: Tile) -> None:
        style = replace(self.style, level=self._calibrator.update())
        sample, zones = Sample.join(self._pool), zone_count(round(tile.columns / style.weave.zoom))
        if len(sample) >= Texture.SAMPLES * 3 // 4:
            norms = fit_norms(sample, zones, style.channels)
            style = replace(style, learned=refitted(style, sample, zones), norms=norms)
        self.style = style
