"""Keeps a style in step with running cloth."""

from collections import deque
from dataclasses import replace

from edged.cloth.strips import TILE_LINES
from edged.cloth.tiles import Tile
from edged.detect.baseline import FIT_SAMPLES, Sample, fit_dictionary, fit_norms
from edged.detect.calibration import Calibrator
from edged.detect.learning import POOL_CELLS
from edged.detect.profile import zone_count
from edged.detect.scoring import SAMPLES_PER_TILE, Verdict
from edged.detect.settings import Settings
from edged.detect.style import Style

TILES_PER_REFIT = 8


def calibrator_for(settings: Settings, columns: int) -> Calibrator:
    chance = settings.false_alarms_per_100m * TILE_LINES * settings.mm_per_line / 100_000
    return Calibrator(min(chance, 0.05), TILE_LINES * columns)


class Adaptation:
    """Refits, warm, to unflagged cells of the last tiles, and holds the false-alarm rate."""

    def __init__(self, style: Style, settings: Settings, columns: int) -> None:
        self._calibrator = calibrator_for(settings, columns)
        self.style = replace(style, level=self._calibrator.level, pinhole_px=settings.pinhole_px)
        self._pool: deque[Sample] = deque(maxlen=POOL_CELLS // SAMPLES_PER_TILE)
        self._tiles = 0

    def add(self, tile: Tile, verdict: Verdict) -> None:
        self._pool.append(verdict.sample)
        self._calibrator.add(verdict.peak)
        self._tiles += 1
        if self._tiles % TILES_PER_REFIT:
            return
        style = replace(self.style, level=self._calibrator.update())
        sample, zones = Sample.join(self._pool), zone_count(tile.columns)
        if len(sample) >= FIT_SAMPLES * 3 // 4:
            dictionary = fit_dictionary(sample, zones, style.dictionary)
            style = replace(style, dictionary=dictionary, norms=fit_norms(sample, zones))
        self.style = style
