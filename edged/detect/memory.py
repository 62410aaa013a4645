"""Owns the style while cloth runs: learns it at the start, and refits it to recent good cloth."""

from collections import deque
from dataclasses import replace

from edged.cloth.tiles import Tile
from edged.detect.baseline import FIT_SAMPLES, Sample, fit_dictionary, fit_norms
from edged.detect.learning import POOL_CELLS, learn
from edged.detect.profile import zone_count
from edged.detect.scoring import SAMPLES_PER_TILE, Verdict, inspect_tile, score_cells
from edged.detect.settings import Settings
from edged.detect.style import Style
from edged.features.network import Network

# A fault that runs through the only tile in view would pass for cloth.
FIRST_TILES = 4
TILES_PER_REFIT = 8

Judged = tuple[Tile, Verdict]


class Memory:
    def __init__(self, network: Network, settings: Settings) -> None:
        self._network = network
        self._settings = settings
        self.style: Style | None = None
        self._waiting: list[Tile] = []
        self._pool: deque[Sample] = deque(maxlen=POOL_CELLS // SAMPLES_PER_TILE)
        self._since_refit = 0

    def take(self, tile: Tile, verdict: Verdict | None) -> list[Judged]:
        """Takes tiles in order, with no verdict if they were cut before there was a style."""
        if self.style is None:
            self._waiting.append(tile)
            return self.flush() if len(self._waiting) == FIRST_TILES else []
        verdict = verdict or inspect_tile(tile, self.style, self._network)
        self._remember(self.style, tile, verdict)
        return [(tile, verdict)]

    def flush(self) -> list[Judged]:
        """Judges the tiles that are waiting for a style, with one learned from them alone."""
        if not self._waiting:
            return []
        self.style, measured = learn(self._waiting, self._network, self._settings)
        self._waiting = []
        judged = [(cells.tile, score_cells(cells, self.style)) for cells in measured]
        self._pool.extend(verdict.sample for _, verdict in judged)
        return judged

    def _remember(self, style: Style, tile: Tile, verdict: Verdict) -> None:
        self._pool.append(verdict.sample)
        self._since_refit += 1
        if self._since_refit < TILES_PER_REFIT:
            return
        self._since_refit = 0
        sample, zones = Sample.join(self._pool), zone_count(tile.columns)
        if len(sample) >= FIT_SAMPLES:
            dictionary = fit_dictionary(sample, zones, style.dictionary)
            self.style = replace(style, dictionary=dictionary, norms=fit_norms(sample, zones))
