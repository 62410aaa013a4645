"""Grades a roll, and places its defects and gaps on it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from edged.config import Config
from edged.events.pictures import FOLDER, picture_name
from edged.quality.points import UNIT_MM, Rules, clip, points_of_each
from edged.report import rules_of
from edged.report.history import History, read_history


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
    false_alarm: bool

    @property
    def label(self) -> str:
        notes = ["open"] * (self.state != "closed") + ["false alarm"] * self.false_alarm
        name = "start mark" if self.start_mark else self.kind
        return f"{name} ({', '.join(notes)})" if notes else name


@dataclass(frozen=True)
class PlacedGap(Placed):
    reason: str
    seconds: float | None
    """How long edged was not running, where that is the reason and it is known."""


@dataclass(frozen=True)
class Report:
    loom: str
    history: History
    rules: Rules
    defects: list[PlacedDefect]
    gaps: list[PlacedGap]

    @cached_property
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
    def downtime_s(self) -> float:
        return round(sum(gap.seconds or 0 for gap in self.gaps), 3)

    @property
    def false_alarms(self) -> int:
        return sum(defect.false_alarm for defect in self.defects)

    @cached_property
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


def read_report(config: Config, roll: str | None, *, pictures: bool = True) -> Report:
    history = read_history(config.state_dir, roll)
    state_dir = config.state_dir if pictures else None
    return grade(config.loom, history, rules_of(config.grading), state_dir)


def grade(loom: str, history: History, rules: Rules, state_dir: Path | None) -> Report:
    """With no `state_dir`, pictures are not looked for."""
    defects = list(_place_defects(history, rules, state_dir))
    return Report(loom, history, rules, defects, list(_place_gaps(history)))


def _place_defects(
    history: History, rules: Rules, state_dir: Path | None
) -> Iterator[PlacedDefect]:
    start_mm, end_mm = history.start_mm, history.end_mm
    defects = sorted(history.defects, key=lambda defect: (defect.odometer_mm, defect.x_mm))
    # A false alarm is left out before the cap, so that it cannot use up a real defect's points.
    real = [defect for defect in defects if defect.id not in history.false_alarms]
    points = points_of_each(real, start_mm, end_mm, history.width_mm, rules)
    shares = dict(zip((defect.id for defect in real), points, strict=True))
    folder = state_dir and str(state_dir / FOLDER)  # A Path for each costs more than the rest.
    for defect in defects:
        if part := clip(defect.odometer_mm, defect.length_mm, start_mm, end_mm):
            picture = f"{folder}/{picture_name(defect.id)}" if folder else None
            yield PlacedDefect(
                *_position(part, history),
                id=defect.id,
                kind=defect.kind,
                state=defect.state,
                score=defect.score,
                x_mm=defect.x_mm,
                width_mm=defect.width_mm,
                start_mark=defect.start_mark,
                points=shares.get(defect.id, 0),
                picture=picture if picture and os.access(picture, os.F_OK) else None,
                false_alarm=defect.id in history.false_alarms,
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
            yield PlacedGap(*_position(part, history), reason=gap.reason, seconds=gap.seconds)


def _position(part: tuple[float, float], history: History) -> tuple[float, float, float]:
    first, last = part
    span_mm = round(history.end_mm - history.start_mm, 3)
    return first, round(last - first, 3), round(span_mm - last, 3)
