"""Grades a roll, and places its defects and gaps on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edged.events.pictures import picture_path
from edged.quality.points import UNIT_MM, Rules, clip, points_of_each
from edged.report.history import History


@dataclass(frozen=True)
class Placed:
    y_mm: float
    length_mm: float
    from_end_mm: float
    """From the roll's end to the nearer end of this: where it shows when the roll is unwound."""


@dataclass(frozen=True)
class PlacedDefect(Placed):
    id: str
    kind: str
    state: str
    score: float
    x_mm: float
    width_mm: float
    start_mark: bool
    points: int
    picture: str | None


@dataclass(frozen=True)
class PlacedGap(Placed):
    reason: str


@dataclass(frozen=True)
class Report:
    loom: str
    history: History
    rules: Rules
    defects: list[PlacedDefect]
    gaps: list[PlacedGap]

    @property
    def length_mm(self) -> float:
        return round(self.history.end_mm - self.history.start_mm, 3)

    @property
    def uninspected_mm(self) -> float:
        total = reached = 0.0
        for gap in self.gaps:  # Cloth under two gaps counts once.
            end_mm = max(reached, gap.y_mm + gap.length_mm)
            total += end_mm - max(reached, gap.y_mm)
            reached = end_mm
        return round(total, 3)

    @property
    def points(self) -> int:
        return sum(defect.points for defect in self.defects)

    def points_per(self, area: Literal["100m2", "100yd2"]) -> float:
        """0 while the roll has no known area."""
        side_mm = UNIT_MM["metres" if area == "100m2" else "yards"]
        area_mm2 = self.length_mm * self.history.width_mm
        return round(self.points * 100 * side_mm**2 / area_mm2, 2) if area_mm2 else 0

    @property
    def verdict(self) -> tuple[Literal["pass", "fail", "incomplete"], str]:
        """The grade, and the reason for it."""
        rules = self.rules
        if self.history.pruned:
            return "incomplete", "retention has pruned part of this roll from the journal"
        if not self.length_mm or not self.history.width_mm:
            return "incomplete", "no cloth has been measured"
        percent = round(100 * self.uninspected_mm / self.length_mm, 6)
        if percent > rules.incomplete_over_percent:
            most = rules.incomplete_over_percent
            return "incomplete", f"{percent:.1f}% was not inspected, and the limit is {most:g}%"
        rate, area = self.points_per(rules.limit_per), rules.limit_per.removeprefix("100")
        reason = f"{rate:g} points per 100 {area}, and the limit is {rules.limit:g}"
        return "fail" if rate > rules.limit else "pass", reason


def grade(loom: str, history: History, rules: Rules, state_dir: Path) -> Report:
    defects = list(_place_defects(history, rules, state_dir))
    return Report(loom, history, rules, defects, list(_place_gaps(history)))


def _place_defects(history: History, rules: Rules, state_dir: Path) -> Iterator[PlacedDefect]:
    start_mm, end_mm = history.start_mm, history.end_mm
    defects = sorted(history.defects, key=lambda defect: (defect.odometer_mm, defect.x_mm))
    shares = points_of_each(defects, start_mm, end_mm, history.width_mm, rules)
    for defect, share in zip(defects, shares, strict=True):
        if part := clip(defect.odometer_mm, defect.length_mm, start_mm, end_mm):
            picture = picture_path(state_dir, defect.id)
            yield PlacedDefect(
                *_position(part, history),
                id=defect.id,
                kind=defect.kind,
                state=defect.state,
                score=defect.score,
                x_mm=defect.x_mm,
                width_mm=defect.width_mm,
                start_mark=defect.start_mark,
                points=share,
                picture=str(picture) if picture.is_file() else None,
            )


def _place_gaps(history: History) -> Iterator[PlacedGap]:
    span_mm = round(history.end_mm - history.start_mm, 3)
    for gap in sorted(history.gaps, key=lambda gap: (gap.odometer_mm, gap.length_mm)):
        part = clip(gap.odometer_mm, gap.length_mm, history.start_mm, history.end_mm)
        # Downtime with no cloth after it yet belongs to the roll that is still on the loom.
        at_the_camera = round(gap.odometer_mm - history.start_mm, 3) == span_mm
        if at_the_camera and history.ended is None:
            part = span_mm, span_mm
        if part:
            yield PlacedGap(*_position(part, history), reason=gap.reason)


def _position(part: tuple[float, float], history: History) -> tuple[float, float, float]:
    first, last = part
    span_mm = round(history.end_mm - history.start_mm, 3)
    return first, round(last - first, 3), round(span_mm - last, 3)
