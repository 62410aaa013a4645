"""What must outlive the process. It is saved with the events, in one transaction."""

from pydantic import AwareDatetime, BaseModel

from edged.events.messages import Defect, Gap, Stop


class Disarmed(BaseModel):
    """A lane whose fault has been seen to, but is still on its way from the fell."""

    from_mm: float
    to_mm: float
    until_mm: float


class StopAccount(BaseModel):
    number: int = 0
    latched: Stop | None = None
    lane: tuple[float, float] = (0, 0)
    """Of the latched stop."""
    disarmed: list[Disarmed] = []
    counts_from_mm: float = 0
    """Earlier defects do not count towards repeats or points."""


class Override(BaseModel):
    value: float
    in_place_of: float
    """The config file's value when it was set."""


class Account(BaseModel):
    """Lengths are on the odometer, which counts all cloth since the journal began."""

    odometer_mm: float = 0
    line: int = 0
    """The camera's line there."""
    width_mm: float = 0
    """The median of `lines_by_width`."""
    lines_by_width: dict[int, int] = {}
    """Of this roll, by the width in pixels."""
    rolls: int = 0
    roll: str | None = None
    roll_start_mm: float = 0
    defects: int = 0
    open: dict[str, Defect] = {}
    gap: Gap | None = None
    """Still growing, and not yet announced."""
    part_gaps: list[Gap] = []
    """The same, for those that cover only part of the width."""
    start_marks_mm: list[float] = []
    alarms: dict[str, str] = {}
    style: str | None = None
    teaching: bool = False
    configured_style: str | None = None
    stops: StopAccount = StopAccount()
    sensitivity: Override | None = None
    saved_at: AwareDatetime | None = None

    @property
    def position_mm(self) -> float:
        return round(self.odometer_mm - self.roll_start_mm, 3)
