"""When the loom is to stop."""

from itertools import permutations
from typing import Annotated

from pydantic import BeforeValidator, Field

from edged.config.section import Conflicts, Section, rule
from edged.config.values import MayBeOff, off_is_none

Millimetres = Annotated[float, Field(gt=0, le=1_000_000)]
Limit = Annotated[Millimetres | None, BeforeValidator(off_is_none), MayBeOff]


class Lane(Section):
    from_mm: float = Field(ge=0, description="where the lane starts, from the left cloth edge")
    to_mm: Millimetres = Field(description="where it ends")

    @rule
    def _in_order(self) -> Conflicts:
        if self.to_mm <= self.from_mm:
            yield ("to_mm",), "is not beyond from_mm; swap them"


class Repeat(Section):
    count: int = Field(ge=2, le=1000, description="defects in one lane that stop the loom")
    within_m: float = Field(gt=0, le=1000, description="metres of cloth that they are counted over")
    lane_mm: Millimetres = Field(default=5, description="how far apart across they may be")


class Points(Section):
    over: int = Field(ge=1, le=4000, description="more four-point points than this stop the loom")
    within_m: float = Field(gt=0, le=1000, description="metres of cloth that they are counted over")


class Stops(Section):
    shadow: bool = Field(default=False, description="record stops, but do not make them")
    warp_longer_than_mm: Limit = Field(
        default=100, description="stop for a running warp fault longer than this"
    )
    hole_larger_than_mm: Limit = Field(
        default=10, description="stop for a hole larger than this, either way"
    )
    repeat: Repeat | None = Field(
        default=None, description="stop for defects that repeat in one lane"
    )
    points: Points | None = Field(default=None, description="stop for too many points in a length")
    style_mismatch: bool = Field(
        default=False, description="stop for cloth that does not match its style"
    )
    ignore_lanes: tuple[Lane, ...] = Field(
        default=(), max_length=100, description="lanes whose defects never stop the loom"
    )
    start_marks: bool = Field(default=False, description="whether start marks count towards stops")

    @rule
    def _start_marks_need_points(self) -> Conflicts:
        if self.start_marks and not self.points:
            yield ("start_marks",), "acts only on the `points` rule; add that, or remove this"

    @rule
    def _lanes_need_a_rule(self) -> Conflicts:
        rules = self.warp_longer_than_mm, self.hole_larger_than_mm, self.repeat, self.points
        if self.ignore_lanes and not any(rules):
            yield ("ignore_lanes",), "does nothing while every rule for defects is off; remove it"

    @rule
    def _each_lane_adds_cloth(self) -> Conflicts:
        for (index, lane), (other, outer) in permutations(enumerate(self.ignore_lanes), 2):
            within = outer.from_mm <= lane.from_mm < lane.to_mm <= outer.to_mm
            if within and (lane != outer or index > other):
                yield ("ignore_lanes", index), f"lies within ignore_lanes[{other}]; remove it"
