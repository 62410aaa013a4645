"""Owns the style while cloth runs: teaches it, adapts it, and notices when the cloth is another."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from edged.arrays import Pixels
from edged.cloth.strips import CELL, HALO
from edged.cloth.tiles import Tile
from edged.detect.adaptation import Adaptation, calibrator_for
from edged.detect.bars import BarFinder
from edged.detect.channels import CHANNELS
from edged.detect.findings import Finding, whole_tile
from edged.detect.lanes import Mark
from edged.detect.learning import learn
from edged.detect.measure import measure
from edged.detect.scoring import Verdict, channel_scores, inspect_tile, score_cells
from edged.detect.settings import Settings
from edged.detect.style import Style
from edged.features.network import Network

TEACHING_MM = 100
# A fault that runs through the only tile in view would pass for cloth.
FIRST_TILES = 4
_MOST_TEACHING_TILES = 16
# Fewer tiles than this that are unlike the style are a bar.
MISMATCH_TILES = 4
_MATCHES_AGAIN = 0.7
_LANE_MARGIN_PX, _POOLED_MARGIN_PX = 16, 88
_POOLED_ACROSS = np.array([channel.across > 2 for channel in CHANNELS])


@dataclass(frozen=True)
class Judged:
    tile: Tile
    findings: list[Finding]
    heat: Pixels
    foreign_since: int | None = None
    """The line from which the cloth has not matched the style."""


class Memory:
    def __init__(self, network: Network, settings: Settings) -> None:
        self.network = network
        self._settings = settings
        self.taught: Style | None = None
        """As it was taught or chosen. Only a command replaces it."""
        self.generation = 0
        """Rises whenever verdicts under the earlier `style` no longer hold."""
        self._current: Adaptation | None = None
        self._set_aside: Adaptation | None = None
        self._foreign_since: int | None = None
        self._lesson: list[Tile] = []
        self._unlike: list[Tile] = []
        self._recent: deque[Tile] = deque(maxlen=FIRST_TILES)
        self._bars = BarFinder()

    @property
    def style(self) -> Style | None:
        """What the next tiles are to be scored against."""
        return self._current.style if self._current else None

    def choose(self, style: Style | None) -> list[Judged]:
        """Changes to this style, or with None teaches one from the cloth that follows."""
        judged = self.flush()
        self.taught = style and replace(style, lanes=style.lanes.without_spots())
        self._set_aside = self._foreign_since = None
        self._lesson = []
        self._use(None)
        return judged

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        for adaptation in filter(None, (self._current, self._set_aside)):
            adaptation.configure(settings)
        self.generation += 1

    def threshold_at(self, false_alarms_per_100m: float) -> float:
        """How many times higher the thresholds would be."""
        if self._current is None:
            return 1
        other = replace(self._settings, false_alarms_per_100m=false_alarms_per_100m)
        return self._current.level_at(other) / self._current.level_at(self._settings)

    def take(self, tile: Tile, verdict: Verdict | None = None) -> list[Judged]:
        """Takes tiles in order, each with its verdict if it has one of this generation."""
        self._recent.append(tile)
        if self._current is None and self.taught:
            self._use(Adaptation(self.taught, self._settings, tile.columns))
        if self.taught is None:
            self._lesson.append(tile)
        if self._current is None:
            return self.flush() if len(self._lesson) >= min(FIRST_TILES, self._lesson_tiles) else []
        verdict = verdict or inspect_tile(tile, self._current.lagging, self.network)
        judged = self._judge(self._current, tile, verdict)
        self._finish_lesson()
        return judged

    def flush(self) -> list[Judged]:
        """Judges the tiles that are waiting for a first style, with one learned from them."""
        if self._current or not self._lesson:
            return []
        return self._learn(self._lesson)

    def accept_lane(self, left: int, right: int) -> None:
        """Columns count from the cloth's edge."""
        assert self._current
        assert self.taught
        style, edge = self._current.style, self._recent[-1].edges.left
        measured = [measure(t, style.weave, self.network, style.pinhole_px) for t in self._recent]
        # Channels that pool across the cloth see the lane from further away.
        for margin, channels in ((_LANE_MARGIN_PX, 1), (_POOLED_MARGIN_PX, _POOLED_ACROSS)):
            sides, peaks = (left - margin, right + margin), []
            for cells in measured:
                offset = cells.tile.edges.left - cells.tile.left
                start, stop = (max(x + offset, 0) // CELL for x in sides)
                lane = channel_scores(cells, self._current.style)[1][..., start:stop]
                peaks.append(lane.max(axis=(1, 2), initial=0) * channels)
            mark = Mark(edge + sides[0], edge + sides[1], edge, None, np.max(peaks, axis=0))
            self.taught = self.taught.accepting(mark)
            self._current.accept(mark)
        self.generation += 1

    @property
    def _unlike_from(self) -> float:
        """Lower once a change has begun, so that one tile near the limit does not end it."""
        return 0.8 if self._unlike else 1

    @property
    def _lesson_tiles(self) -> int:
        tiles = int(TEACHING_MM / self._settings.mm_per_line - HALO) // self._settings.tile_lines
        return min(max(tiles, 2), _MOST_TEACHING_TILES)

    def _use(self, adaptation: Adaptation | None) -> None:
        self._current, self._unlike = adaptation, []
        self.generation += 1

    def _learn(self, tiles: list[Tile]) -> list[Judged]:
        level = calibrator_for(self._settings, tiles[0].columns).level
        pinhole_px, method = self._settings.pinhole_px, self._settings.method
        style, measured = learn(tiles, self.network, pinhole_px, level, method)
        adaptation = Adaptation(style, self._settings, tiles[0].columns)
        self._use(adaptation)
        judged = []
        for cells in measured:
            verdict = score_cells(cells, style)
            adaptation.add(cells.tile, verdict)
            judged.append(Judged(cells.tile, verdict.findings, verdict.heat))
        return judged

    def _finish_lesson(self) -> None:
        if self.taught is None and len(self._lesson) >= self._lesson_tiles:
            self._learn(self._lesson)
            self.taught, self._lesson = self.style, []

    def _judge(self, current: Adaptation, tile: Tile, verdict: Verdict) -> list[Judged]:
        findings = verdict.findings
        if self._matches_again(tile):
            findings = []  # This tile may still hold the end of the foreign cloth.
        elif (jump := current.jump(tile, verdict)) <= self._unlike_from or not self.taught:
            self._unlike = []
            current.add(tile, verdict)
        else:
            # What is wrong is the whole width, so its many findings are one.
            findings = [whole_tile(tile, findings, jump)]
            self._unlike.append(tile)
            if len(self._unlike) == MISMATCH_TILES:
                self._go_untaught(current)
        findings = findings + self._bars.add(tile, verdict.light)
        if self._foreign_since is not None:
            # Anything this wide is where the cloth changes, and is in the mismatch already.
            widest = min(max(tile.columns / 8, 128), tile.columns / 2)
            findings = [each for each in findings if each.mask.shape[1] < widest]
        return [Judged(tile, findings, verdict.heat, self._foreign_since)]

    def _go_untaught(self, current: Adaptation) -> None:
        if self._set_aside is None:
            self._set_aside, self._foreign_since = current, self._unlike[0].first_line
        self._learn(self._unlike[1:])

    def _matches_again(self, tile: Tile) -> bool:
        if self._set_aside is None:
            return False
        verdict = inspect_tile(tile, self._set_aside.lagging, self.network)
        if self._set_aside.jump(tile, verdict) > _MATCHES_AGAIN:
            return False
        self._use(self._set_aside)
        self._set_aside = self._foreign_since = None
        return True
