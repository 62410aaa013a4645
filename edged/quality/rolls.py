"""Starts and ends rolls."""

from typing import Literal

from edged.errors import EdgedError
from edged.events.messages import Journalled, Roll
from edged.quality.account import Account

LONGEST_ID = 64


def check_id(id_: str | None) -> None:
    if id_ is not None and not (id_.strip() and id_.isprintable() and len(id_) <= LONGEST_ID):
        raise EdgedError(f"A roll's id must be 1 to {LONGEST_ID} characters of plain text.")


def start_roll(account: Account, id_: str | None = None, behind_mm: float = 0) -> list[Journalled]:
    """The cut is `behind_mm` past the camera, so that much inspected cloth is on the new roll."""
    earliest_mm = account.odometer_mm if account.roll is None else account.roll_start_mm
    cut_mm = round(max(account.odometer_mm - behind_mm, earliest_mm), 3)
    events = end_roll(account, cut_mm)
    account.rolls, account.lines_by_width = account.rolls + 1, {}
    account.roll, account.roll_start_mm = id_ or str(account.rolls), cut_mm
    return [*events, _event(account, "started", account.odometer_mm)]


def end_roll(account: Account, cut_mm: float) -> list[Journalled]:
    events: list[Journalled] = [] if account.roll is None else [_event(account, "ended", cut_mm)]
    account.roll = None
    return events


def _event(account: Account, state: Literal["started", "ended"], end_mm: float) -> Roll:
    return Roll(
        roll=account.roll or "",
        state=state,
        length_m=round((end_mm - account.roll_start_mm) / 1000, 6),
        odometer_mm=account.roll_start_mm,
        width_mm=account.width_mm,
    )
