"""Keeps the account of a roll: turns judged tiles and skipped lines into events, in millimetres."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from edged.cloth.strips import Skipped
from edged.cloth.tiles import Tile
from edged.detect.findings import Finding
from edged.detect.settings import Settings
from edged.events.messages import Defect, Gap, Journalled, Roll
from edged.quality.tracker import Box, Track, Tracker

# A growing defect is announced each time it is this much larger, and at least this often.
_GROWTH = 1.25
_MOST_UNANNOUNCED_MM = 250
_LONGEST_GAP_MM = 1000


class Account(BaseModel):
    """What must outlive the process."""

    rolls: int = 0
    defects: int = 0
    roll: str | None = None
    position_mm: float = 0
    open: dict[str, Defect] = {}
    alarms: dict[str, str] = {}
    style: str | None = None
    teaching: bool = False
    configured_style: str | None = None
    gap: Gap | None = None
    """Still growing, and not yet announced."""


class Ledger:
    def __init__(self, settings: Settings, account: Account) -> None:
        self.account = account
        self._settings = settings
        self._tracker = Tracker(settings)
        self._foreign: Track | None = None
        self._ids: dict[int, str] = {}
        # Lines count from 0 at every start of the camera, and the roll goes on from here.
        self._origin_mm = account.position_mm

    def start(self) -> list[Journalled]:
        """Closes what an earlier run left open, and starts a roll if none is on the loom."""
        account = self.account
        events = self._end_gap()
        events += [
            defect.model_copy(update={"state": "closed"}) for defect in account.open.values()
        ]
        account.open = {}
        if account.roll is None:
            account.rolls += 1
            account.roll = str(account.rolls)
            account.position_mm = self._origin_mm = 0
            events.append(Roll(roll=account.roll, state="started", length_m=0))
        return events

    def inspected(self, findings: Iterable[Finding], end_line: int) -> list[Journalled]:
        return self._end_gap() + self._advance(findings, end_line)

    def skipped(self, lines: Skipped) -> list[Journalled]:
        end_line, gap = lines.first_line + lines.count, self.account.gap
        events = self._end_gap() if gap and gap.reason != lines.reason else []
        y_mm = self.account.gap.y_mm if self.account.gap else self._y_mm(lines.first_line)
        length_mm = round(self._y_mm(end_line) - y_mm, 3)
        self.account.gap = Gap(
            roll=self.account.roll, y_mm=y_mm, length_mm=length_mm, reason=lines.reason
        )
        events += self._advance([], end_line)
        return events + self._end_gap() if length_mm >= _LONGEST_GAP_MM else events

    def foreign(self, tile: Tile, since_line: int) -> list[Journalled]:
        """Extends the one defect that stands for cloth unlike the style, or opens it."""
        box = Box(0, since_line, tile.edges.right - tile.edges.left, tile.first_line + tile.count)
        others: list[Track] = []
        if self._foreign is None:
            self._foreign, *others = self._tracker.detach(box) or [Track(box, box, 1, 0, False)]
            self._foreign.foreign = True
            if self._foreign.number is None:
                self._tracker.number(self._foreign)
        for other in others:
            other.closed = True
        self._foreign.box |= box
        return self._report([*others, self._foreign])

    def end_foreign(self) -> list[Journalled]:
        track, self._foreign = self._foreign, None
        if track is None:
            return []
        track.closed = True
        return self._report([track])

    def open_track(self, defect_id: str) -> Track | None:
        return next((t for t in self._tracker.open if self._ids[t.number or 0] == defect_id), None)

    def finish(self, roll_ended: bool) -> list[Journalled]:
        events = self._end_gap() + self.end_foreign() + self._report(self._tracker.finish())
        account = self.account
        if roll_ended and account.roll is not None:
            length_m = round(account.position_mm / 1000, 6)
            events.append(Roll(roll=account.roll, state="ended", length_m=length_m))
            account.roll = None
        return events

    def _advance(self, findings: Iterable[Finding], end_line: int) -> list[Journalled]:
        self.account.position_mm = self._y_mm(end_line)
        return self._report(self._tracker.add(findings, end_line))

    def _end_gap(self) -> list[Journalled]:
        gap, self.account.gap = self.account.gap, None
        return [gap] if gap else []

    def _report(self, tracks: Iterable[Track]) -> list[Journalled]:
        events: list[Journalled] = []
        for track in tracks:
            assert track.number is not None
            if track.number not in self._ids:
                self.account.defects += 1
                self._ids[track.number] = str(self.account.defects)
            defect = self._defect(track, self._ids[track.number], "grown")
            announced = self.account.open.get(defect.id)
            if announced is None:
                defect = defect.model_copy(update={"state": "open"})
            if announced is None or (not track.closed and _has_grown(announced, defect)):
                self.account.open[defect.id] = defect
                events.append(defect)
            if track.closed:
                events.append(self._defect(track, self._ids.pop(track.number), "closed"))
                del self.account.open[defect.id]
        return events

    def _defect(self, track: Track, id_: str, state: Literal["grown", "closed"]) -> Defect:
        box, settings = track.box, self._settings
        return Defect(
            id=id_,
            roll=self.account.roll or "",
            state=state,
            kind=track.kind(settings),
            score=round(track.score, 2),
            x_mm=round(box.left * settings.mm_per_pixel, 3),
            y_mm=self._y_mm(box.top),
            width_mm=round(box.width * settings.mm_per_pixel, 3),
            length_mm=round(box.length * settings.mm_per_line, 3),
        )

    def _y_mm(self, line: int) -> float:
        return round(self._origin_mm + line * self._settings.mm_per_line, 3)


def _has_grown(before: Defect, now: Defect) -> bool:
    longer = min(before.length_mm * _GROWTH, before.length_mm + _MOST_UNANNOUNCED_MM)
    return (
        now.kind != before.kind
        or now.length_mm >= longer
        or now.width_mm >= before.width_mm * _GROWTH
    )
