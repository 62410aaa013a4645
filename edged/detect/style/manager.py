"""The life of a style on running cloth, as one state machine.

| State      | Tiles are judged with         | Leaves for  | When                               |
| ---------- | ----------------------------- | ----------- | ---------------------------------- |
| NONE       | nothing yet; they wait        | TEACHING    | the first few tiles have come      |
| TEACHING   | a style from the first tiles  | IN_USE      | 100 mm have been taught            |
| REPLACING  | nothing yet                   | IN_USE      | the next tile comes                |
| IN_USE     | the taught style, as adapted  | MISMATCHED  | four tiles in a row are unlike it  |
|            |                               | REPLACING   | an old style has learned the rest  |
| MISMATCHED | a style from the unlike tiles | IN_USE      | a tile matches the taught style    |
|            |                               | MISMATCHED  | the cloth changes yet again        |
| any        |                               | REPLACING   | someone chooses a style            |
| any        |                               | NONE        | someone asks for teaching          |
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from edged.cloth.strips import HALO
from edged.cloth.tiles import Tile
from edged.detect.decide.bands import Band, BandFinder, BarFinder
from edged.detect.decide.findings import Finding, whole_tile
from edged.detect.decide.lanes import Mark
from edged.detect.decide.lines import RunningLineFinder
from edged.detect.detector import Verdict, inspect_tile, judge_tile
from edged.detect.model import Style
from edged.detect.params import Learning, Mismatch
from edged.detect.settings import Settings
from edged.detect.style.adaptation import Adaptation, Adapted
from edged.detect.style.learning import complete, is_complete, lane_marks, learn, marks_that_show
from edged.features.network import Network
from edged.util.arrays import Pixels


class State(Enum):
    NONE = auto()
    TEACHING = auto()
    REPLACING = auto()
    IN_USE = auto()
    MISMATCHED = auto()


@dataclass(frozen=True)
class Judged:
    tile: Tile
    findings: list[Finding]
    heat: Pixels
    mismatched_since: int | None = None
    """The line from which the cloth has not matched the style."""
    bands: Sequence[Band] = ()
    """Those that ended in it."""


@dataclass(frozen=True)
class _Mismatch:
    since: int
    set_aside: Adaptation
    """The taught style, as it was when the cloth changed."""


class StyleManager:
    def __init__(self, network: Network, settings: Settings) -> None:
        self.network = network
        self.state = State.NONE
        self.taught: Style | None = None
        """As it was taught or chosen. Only a command replaces it."""
        self.marks: list[Mark] = []
        """The lanes that are accepted on this camera, under every style."""
        self.generation = 0
        """Rises whenever verdicts under the earlier `style` no longer hold."""
        self.drifted = False
        """Whether the cloth has slowly become too unlike `taught`."""
        self.bands = BandFinder(settings.mm_per_line)
        self._bars, self._lines = BarFinder(), RunningLineFinder(settings.mm_per_line)
        self._settings = settings
        self._current: Adaptation | None = None
        self._mismatch: _Mismatch | None = None
        self._earlier: Adapted | None = None
        self._examples: list[Tile] = []
        self._unlike: list[Tile] = []
        self._recent: deque[Tile] = deque(maxlen=Learning.FIRST_TILES)
        self._marks_checked = False

    @property
    def style(self) -> Style | None:
        """What the next tiles are to be scored against."""
        return self._current.style if self._current else None

    @property
    def checked_marks(self) -> list[Mark] | None:
        """`marks`, once they have been looked for on the cloth now running."""
        return self.marks if self._marks_checked else None

    @property
    def adapted(self) -> Adapted | None:
        """What running cloth has changed in the taught style."""
        adaptation = self._mismatch.set_aside if self._mismatch else self._current
        return adaptation.adapted(self.taught) if adaptation and self.taught else None

    @property
    def teaching_mm(self) -> tuple[float, float]:
        """How much cloth has been taught, and how much is needed."""
        tile_mm = self._settings.tile_lines * self._settings.mm_per_line
        share = len(self._examples) / self._teaching_tiles
        needed_mm = max(Learning.TEACHING_MM, 2 * tile_mm)
        needed_mm = min(
            needed_mm, Learning.MOST_TILES * tile_mm + HALO * self._settings.mm_per_line
        )
        return round(share * needed_mm), round(needed_mm)

    def take(self, tile: Tile, verdict: Verdict | None = None) -> list[Judged]:
        """Takes tiles in order, each with its verdict if it has one of this generation."""
        self._recent.append(tile)
        if self.state is State.NONE:
            self._examples.append(tile)
            enough = len(self._examples) >= min(Learning.FIRST_TILES, self._teaching_tiles)
            return self.flush() if enough else []
        if self.state is State.REPLACING:
            self._enter(State.IN_USE, self._resumed(tile))
        assert self._current
        verdict = verdict or inspect_tile(tile, self._current.lagging, self.network)
        holes = [each for each in verdict.findings if each.is_hole]
        findings = [each for each in verdict.findings if not each.is_hole]
        findings = self._follow(self._current, tile, verdict, findings)
        judged = self._with_long_faults(tile, verdict, findings, holes)
        if len(self._examples) >= self._teaching_tiles:
            self._finish_teaching()
        return [judged]

    def flush(self) -> list[Judged]:
        """Judges the tiles that are waiting for a first style, with one learned from them."""
        waiting = self.state is State.NONE and self._examples
        return self._learn(self._examples, State.TEACHING) if waiting else []

    def choose(self, style: Style | None, earlier: Adapted | None = None) -> list[Judged]:
        """Changes to this style, or with None teaches one from the cloth that follows."""
        judged = self.flush()
        brought = [mark for mark in style.lanes.marks if mark.lines is None] if style else []
        self.marks = self.marks + [mark for mark in brought if mark not in self.marks]
        self.taught, self._earlier, self._examples = style, earlier, []
        self.drifted = self._marks_checked = False
        self._enter(State.REPLACING if style else State.NONE, None)
        return judged

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        for adaptation in self._adaptations:
            adaptation.configure(settings)
        self.generation += 1

    def threshold_at(self, false_alarms_per_100m: float) -> float:
        """How many times higher the thresholds would be."""
        if self._current is None:
            return 1
        other = replace(self._settings, false_alarms_per_100m=false_alarms_per_100m)
        return self._current.level_at(other) / self._current.level_at(self._settings)

    def accept_lane(self, left: int, right: int) -> None:
        """Columns count from the cloth's edge."""
        assert self.style
        self._accept(self.marks + lane_marks(self.style, self._recent, self.network, left, right))

    @property
    def _adaptations(self) -> list[Adaptation]:
        return [
            each for each in (self._current, self._mismatch and self._mismatch.set_aside) if each
        ]

    @property
    def _teaching_tiles(self) -> int:
        lines = int(Learning.TEACHING_MM / self._settings.mm_per_line - HALO)
        return min(max(lines // self._settings.tile_lines, 2), Learning.MOST_TILES)

    def _enter(self, state: State, adaptation: Adaptation | None) -> None:
        """Every change of state comes through here."""
        if state is not State.MISMATCHED:
            self._mismatch = None
        self.state, self._current, self._unlike = state, adaptation, []
        self.generation += 1

    def _follow(
        self, current: Adaptation, tile: Tile, verdict: Verdict, findings: list[Finding]
    ) -> list[Finding]:
        """Adapts to the tile, or changes state. Returns the findings that still count."""
        if self._mismatch and self._matches(self._mismatch.set_aside, tile):
            self._enter(State.IN_USE, self._mismatch.set_aside)
            return []  # This tile may still hold the end of the other cloth.
        jump = 0 if self.state is State.TEACHING else current.jump(tile, verdict)
        if jump <= (Mismatch.GOES_ON_AT if self._unlike else 1):
            self._adapt(current, tile, verdict)
            return findings
        self._unlike.append(tile)
        if len(self._unlike) == Mismatch.TILES:
            self._mismatch = self._mismatch or _Mismatch(self._unlike[0].first_line, current)
            self._learn(self._unlike[1:], State.MISMATCHED)
        # What is wrong is the whole width, so its many findings are one.
        return [whole_tile(tile, findings, jump, current.changed_lines(verdict))]

    def _matches(self, adaptation: Adaptation, tile: Tile) -> bool:
        return self._jump(adaptation, adaptation.lagging, tile) <= Mismatch.MATCHES_AGAIN_AT

    def _jump(self, adaptation: Adaptation, style: Style, tile: Tile) -> float:
        return adaptation.jump(tile, inspect_tile(tile, style, self.network))

    def _adapt(self, current: Adaptation, tile: Tile, verdict: Verdict) -> None:
        self._unlike = []
        current.add(tile, verdict)
        if self.state is State.MISMATCHED:
            return
        if self.taught is None or not is_complete(self.taught):
            self._examples.append(tile)
        if self.taught and current.has_just_refitted:
            limit = Mismatch.GOES_ON_AT if self.drifted else 1
            self.drifted = current.drift(self.taught, tile) > limit

    def _with_long_faults(
        self, tile: Tile, verdict: Verdict, findings: list[Finding], holes: list[Finding]
    ) -> Judged:
        """Adds the lines, bars and bands that take more than one tile to find."""
        lines = self._find_lines(tile, verdict, findings + holes)
        findings = findings + lines + self._bars.add(tile, verdict.light)
        if self._mismatch is None:
            bands = self.bands.add(tile, verdict.light)
            return Judged(tile, findings + holes, verdict.heat, None, bands)
        # Anything this wide is where the cloth changes, and is in the mismatch already.
        widest = min(max(tile.columns / 8, 128), tile.columns / 2)
        findings = [each for each in findings if each.mask.shape[1] < widest] + holes
        return Judged(tile, findings, verdict.heat, self._mismatch.since, self.bands.finish())

    def _find_lines(self, tile: Tile, verdict: Verdict, found: list[Finding]) -> list[Finding]:
        return self._lines.add(tile, verdict.warp, found, self._settings.line_budget(tile.columns))

    def _learn(self, tiles: list[Tile], state: State) -> list[Judged]:
        """Enters `state` with a style learned from these tiles, and judges them with it."""
        settings, columns = self._settings, tiles[0].columns
        style, examples = learn(
            tiles, self.network, settings.pinhole_px, settings.budget(columns), settings.method
        )
        self._check_marks(style, tiles[-1])
        # A stand-in is never taught again from more cloth, so it stays as cautious as it began.
        caution = Learning.FIRST_CAUTION if state is State.MISMATCHED else 1
        adaptation = Adaptation(style.with_marks(self.marks), settings, columns, caution=caution)
        self._enter(state, adaptation)
        level = adaptation.style.level * Learning.FIRST_CAUTION / caution
        first = replace(adaptation.style, level=level)
        judged = []
        for tile, prepared in zip(tiles, examples, strict=True):
            verdict = judge_tile(tile, prepared, first)
            adaptation.add(tile, verdict)
            lines = self._find_lines(tile, verdict, verdict.findings)
            judged.append(Judged(tile, verdict.findings + lines, verdict.heat))
        return judged

    def _finish_teaching(self) -> None:
        tiles, self._examples = self._examples, []
        if self.taught is None:
            self._learn(tiles, State.IN_USE)
            self.taught = self.style
        else:
            self.taught, self._earlier = complete(self.taught, tiles, self.network), None
            self._enter(State.REPLACING, None)

    def _resumed(self, tile: Tile) -> Adaptation:
        """The cloth may go on from where it had drifted to, or be as it was taught."""
        assert self.taught
        self._check_marks(self.taught, tile)
        earlier, taught = self._earlier, self.taught.with_marks(self.marks)
        if earlier is None or not earlier.is_of(taught):
            return Adaptation(taught, self._settings, tile.columns)
        styles = earlier.applied_to(taught), taught
        both = [Adaptation(each, self._settings, tile.columns, earlier.peaks) for each in styles]
        return min(both, key=lambda each: self._jump(each, each.style, tile))

    def _check_marks(self, style: Style, tile: Tile) -> None:
        if self.marks and not self._marks_checked:
            self._accept(marks_that_show(self.marks, style, tile, self.network))
        self._marks_checked = True

    def _accept(self, marks: list[Mark]) -> None:
        self.marks = marks
        self.taught = self.taught and self.taught.with_marks(marks)
        for adaptation in self._adaptations:
            adaptation.accept(marks)
        self.generation += 1
