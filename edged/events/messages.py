"""The bodies of events, and the envelope that every event shares."""

import json
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

SCHEMA = 1

# A stamped event, as it is journalled and sent.
Event = dict[str, Any]


class Body(BaseModel):
    # NaN and infinity are not JSON, and would break other languages' subscribers.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    topic: ClassVar[str]


class Defect(Body):
    """`x_mm` counts from the left cloth edge and `y_mm` from the roll's start, to its corner."""

    topic = "defect"

    id: str
    roll: str
    state: Literal["open", "grown", "closed"]
    kind: Literal["warp", "weft", "hole", "spot", "area"]
    score: float
    x_mm: float
    y_mm: float
    width_mm: float
    length_mm: float


class Gap(Body):
    """Cloth that was not inspected."""

    topic = "gap"

    roll: str | None = None
    y_mm: float
    length_mm: float
    reason: str


class Alarm(Body):
    topic = "alarm"

    code: str
    state: Literal["raised", "cleared"]
    message: str
    remedy: str


class Roll(Body):
    topic = "roll"

    roll: str
    state: Literal["started", "ended"]
    length_m: float


class Status(Body):
    """How things stand now. Published, but not journalled."""

    topic = "status"

    state: str
    position_mm: float
    speed_m_per_min: float
    provider: str | None
    open_defects: int
    style: str | None = None
    alarms: list[str] = []


Journalled = Defect | Gap | Alarm | Roll


def now() -> str:
    """RFC 3339 in UTC, at a fixed width so that times sort as text."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def stamp(body: Body, loom: str, **extra: object) -> Event:
    envelope = {"schema": SCHEMA, "topic": body.topic, "loom": loom, "time": now()}
    return envelope | extra | body.model_dump(mode="json")


def to_json(value: object) -> str:
    return json.dumps(value, allow_nan=False)
