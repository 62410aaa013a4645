"""Owns the style while cloth runs: teaches it, adapts it, and notices when the cloth is another."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from edged.arrays import Floats, Pixels
from edged.cloth.strips import CELL, HALO
from edged.cloth.tiles import Tile
from edged.detect.decide.bars import BarFinder
from edged.detect.decide.findings import Finding, whole_tile
from edged.detect.decide.lanes import Mark
from edged.detect.decide.lines import LineFinder
from edged.detect.detector import Verdict, channel_scores, inspect_tile, judge_tile
from edged.detect.model import Style
from edged.detect.params import Lanes, Learning, Mismatch
from edged.detect.prepare.tile import prepare
from edged.detect.settings import Settings
from edged.detect.style.adaptation import Adaptation
from edged.detect.style.learning import complete, lacking_scorers, learn
from edged.features.network import Network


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
        self._recent: deque[Tile] = deque(maxlen=Learning.FIRST_TILES)
        self._bars, self._lines = BarFinder(), LineFinder(settings.mm_per_line, settings.budget(1))
        self._earlier_peaks: Floats | None = None

    @property
    def style(self) -> Style | None:
        """What the next tiles are to be scored against."""
        return self._current.style if self._current else None

    @property
    def peaks(self) -> Floats | None:
        """What running cloth has shown about the taught style's thresholds."""
        adaptation = self._set_aside or self._current
        return adaptation.peaks if adaptation and self.taught else None

    def choose(self, style: Style | None, peaks: Floats | None = None) -> list[Judged]:
        """Changes to this style, or with None teaches one from the cloth that follows."""
        judged, self._earlier_peaks = self.flush(), peaks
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
        self._lines.budget = self._settings.budget(tile.columns)
        if self._current is None and self.taught:
            self._use(Adaptation(self.taught, self._settings, tile.columns, self._earlier_peaks))
        if self.taught is None:
            self._lesson.append(tile)
        if self._current is None:
            return (
                self.flush()
                if len(self._lesson) >= min(Learning.FIRST_TILES, self._lesson_tiles)
                else []
            )
        verdict = verdict or inspect_tile(tile, self._current.lagging, self.network)
        judged = self._judge(self._current, tile, verdict)
        self._finish_lesson()
        return judged

    def flush(self) -> list[Judged]:
        """Judges the tiles that are waiting for a first style, with one learned from them."""
        if self._current or self.taught or not self._lesson:
            return []
        return self._learn(self._lesson)

    def accept_lane(self, left: int, right: int) -> None:
        """Columns count from the cloth's edge."""
        assert self._current
        assert self.taught
        style, edge = self._current.style, self._recent[-1].edges.left
        recent = [prepare(t, style.weave, self.network, style.pinhole_px) for t in self._recent]
        # Channels that pool across the cloth see the lane from further away.
        zoom, pooled = style.weave.zoom, style.channels.pooled_across
        for margin, channels in ((Lanes.MARGIN_PX, 1), (Lanes.POOLED_MARGIN_PX, pooled)):
            sides, peaks = (left - round(margin * zoom), right + round(margin * zoom)), []
            for prepared in recent:
                offset = prepared.tile.edges.left - prepared.tile.left
                start, stop = (int(max(x + offset, 0) / zoom) // CELL for x in sides)
                lane = channel_scores(prepared, self._current.style)[1][..., start:stop]
                peaks.append(lane.max(axis=(1, 2), initial=0) * channels)
            by_name = dict(zip(style.channel_names, np.max(peaks, axis=0).tolist(), strict=True))
            mark = Mark(edge + sides[0], edge + sides[1], edge, None, by_name)
            self.taught = self.taught.accepting(mark)
            self._current.accept(mark)
        self.generation += 1

    @property
    def _unlike_from(self) -> float:
        """Lower once a change has begun, so that one tile near the limit does not end it."""
        return Mismatch.GOES_ON_AT if self._unlike else 1

    @property
    def _lesson_tiles(self) -> int:
        tiles = (
            int(Learning.TEACHING_MM / self._settings.mm_per_line - HALO)
            // self._settings.tile_lines
        )
        return min(max(tiles, 2), Learning.MOST_TILES)

    def _use(self, adaptation: Adaptation | None) -> None:
        self._current, self._unlike = adaptation, []
        self.generation += 1

    def _learn(self, tiles: list[Tile]) -> list[Judged]:
        budget = self._settings.budget(tiles[0].columns)
        pinhole_px, method = self._settings.pinhole_px, self._settings.method
        style, lesson = learn(tiles, self.network, pinhole_px, budget, method)
        adaptation = Adaptation(style, self._settings, tiles[0].columns)
        self._use(adaptation)
        judged = []
        for tile, prepared in zip(tiles, lesson, strict=True):
            verdict = judge_tile(tile, prepared, style)
            adaptation.add(tile, verdict)
            lines = self._lines.add(tile, verdict.warp, verdict.findings)
            judged.append(Judged(tile, verdict.findings + lines, verdict.heat))
        return judged

    def _finish_lesson(self) -> None:
        if self.taught is None and len(self._lesson) >= self._lesson_tiles:
            self._learn(self._lesson)
            self.taught, self._lesson = self.style, []
        elif self.taught and len(self._lesson) >= self._lesson_tiles:
            self.taught, self._lesson = complete(self.taught, self._lesson, self.network), []
            self._use(None)

    def _judge(self, current: Adaptation, tile: Tile, verdict: Verdict) -> list[Judged]:
        findings = verdict.findings
        if self._matches_again(tile):
            findings = []  # This tile may still hold the end of the foreign cloth.
        elif (jump := current.jump(tile, verdict)) <= self._unlike_from or not self.taught:
            self._unlike = []
            current.add(tile, verdict)
            if self.taught and self._set_aside is None and lacking_scorers(self.taught):
                self._lesson.append(tile)
        else:
            # What is wrong is the whole width, so its many findings are one.
            findings = [whole_tile(tile, findings, jump)]
            self._unlike.append(tile)
            if len(self._unlike) == Mismatch.TILES:
                self._go_untaught(current)
        lines = self._lines.add(tile, verdict.warp, findings)
        findings = findings + lines + self._bars.add(tile, verdict.light)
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
        if self._set_aside.jump(tile, verdict) > Mismatch.MATCHES_AGAIN_AT:
            return False
        self._use(self._set_aside)
        self._set_aside = self._foreign_since = None
        return True
