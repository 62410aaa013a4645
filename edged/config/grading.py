"""The buyer's variant of the four-point system."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from edged.config.section import Conflicts, Section, rule
from edged.config.values import AnyCase

_YARD_MM = 914.4


class Grading(Section):
    unit: Annotated[Literal["metres", "yards"], AnyCase] = Field(
        default="metres", description="the length that points are capped in, and that reports show"
    )
    length_steps_mm: tuple[Annotated[float, Field(gt=0, le=900)], ...] = Field(
        default=(75, 150, 230), description="the longest defects that score 1, 2 and 3"
    )
    hole_points: int = Field(default=4, ge=0, le=4, description="what a hole scores")
    small_hole_mm: float = Field(
        default=0, ge=0, le=900, description="holes up to this size score small_hole_points"
    )
    small_hole_points: int = Field(default=2, ge=0, le=4, description="what a small hole scores")
    most_points_per_unit: int = Field(
        default=4, ge=1, le=1000, description="the most that one metre or yard scores"
    )
    ignore_edge_mm: float = Field(
        default=0, ge=0, le=1000, description="cloth at each edge whose defects score nothing"
    )
    limit: float = Field(
        default=40, ge=0, le=100_000, description="the most points per limit_per that pass"
    )
    limit_per: Annotated[Literal["100m2", "100yd2"], AnyCase] = Field(
        default="100yd2", description="the area that the limit is for"
    )
    incomplete_over_percent: float = Field(
        default=5, ge=0, le=100, description="a roll with more than this uninspected is incomplete"
    )

    @property
    def unit_mm(self) -> float:
        return 1000 if self.unit == "metres" else _YARD_MM

    @field_validator("length_steps_mm")
    @classmethod
    def _three_rising(cls, steps: tuple[float, ...]) -> tuple[float, ...]:
        if len(steps) != 3 or not steps[0] < steps[1] < steps[2]:
            raise ValueError("is not three rising lengths; write it like [75, 150, 230]")
        return steps

    @rule
    def _small_holes_need_a_size(self) -> Conflicts:
        if not self.small_hole_mm and self.differs_from_default("small_hole_points"):
            yield ("small_hole_points",), "needs small_hole_mm; add that, or remove this"

    @rule
    def _small_holes_score_differently(self) -> Conflicts:
        cap = self.most_points_per_unit
        if self.small_hole_mm and min(self.small_hole_points, cap) == min(self.hole_points, cap):
            fix = "change small_hole_points, or remove this"
            yield ("small_hole_mm",), f"does nothing, since all holes score the same; {fix}"

    @rule
    def _holes_score_within_the_cap(self) -> Conflicts:
        cap = self.most_points_per_unit
        if self.differs_from_default("hole_points") and self.hole_points > cap:
            yield ("hole_points",), f"is over most_points_per_unit; use at most {cap}"
