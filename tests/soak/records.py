"""What a soak leaves for the checks. Times are monotonic, and places are on the odometer."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Sample(NamedTuple):
    at: float
    name: str
    pid: int
    rss: int
    handles: int


@dataclass
class Trouble:
    name: str
    alarm: str | None = None
    """The alarm that it must raise."""
    alarm_after_s: float = 0
    heard: list = field(default_factory=list)
    """The events that came while it lasted."""
    cloth_between: tuple = (0, 0)
    """When tiles must have been judged: with the cause of an alarm still there, or else after."""


@dataclass
class Records:
    began: float
    calm_from: float
    """No process is killed after this."""
    ended: float
    odometer_mm: float
    starts_mm: list
    """Where each start of the whole daemon took over."""
    tiles: list
    """(time, start_mm, length_mm), in the order in which they were judged."""
    faults: list
    """(type, start_mm, length_mm) of the strong faults that were woven, tears included."""
    stoppers: list
    """The same, of all faults that may stop the loom."""
    cloth_troubles: list
    """(kind, start_mm, length_mm) of what was done to the cloth and the light."""
    woven_mm: float
    miscounted_mm: float
    """The sum of edged's errors of length, whether too long or too short."""
    journal: list
    heard: list
    troubles: list
    samples: list
    surprises: list
    """What the daemon failed to do while it was watched."""
