"""The outcome of one of the doctor's checks."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Check:
    check: str
    status: Literal["ok", "fail", "skipped"]
    message: str
    remedy: str = ""
    values: dict[str, float | str] = field(default_factory=dict)


def judged(name: str, message: str, remedy: str = "", **values: float | str) -> Check:
    """A check fails if there is something to do, so no failure comes without advice."""
    return Check(name, "fail" if remedy else "ok", message, remedy, values)


def skipped(name: str, why: str) -> Check:
    return Check(name, "skipped", why)
