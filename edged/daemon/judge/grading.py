"""Grades each roll as it ends, and keeps the roll records up to date in the background."""

import itertools
import sqlite3
import threading
import time
from contextlib import closing, suppress
from dataclasses import asdict
from typing import Self

import structlog

from edged.config import Config
from edged.errors import EdgedError
from edged.events.journal.database import DamagedError, explained
from edged.events.journal.salvage import salvage_checkpoint
from edged.events.journal.writer import JournalWriter
from edged.events.messages import Change, Defect, Event, Gap, Journalled, Roll, stamp
from edged.quality.checkpoint import Checkpoint
from edged.report import rules_of
from edged.report.archive import Archive
from edged.report.grade import Report
from edged.report.records import FILE_NAME, catch_up, connect, open_archive

_STATUS_EVERY_S = 30
# Events are taken together, since each transaction costs as much as hundreds of them.
_REST_S = 0.5
_LAST_TRY_S = 5
_COUNT_EVERY_S, _REST_PER_WORK = 5, 100

log = structlog.get_logger()


class RecordKeeper:
    """Follows the journal on a thread of its own, for the length of a `with` block."""

    def __init__(self, config: Config, writer: JournalWriter) -> None:
        self.config = config
        self.damage: str | None = None
        """What has become of a damaged file, until that has been reported."""
        self.points: tuple[float, int] = -1, 0
        """Where the roll on the loom starts, and its points so far."""
        self._counted_to, self._count_due = -1, 0.0
        self._writer = writer
        self._status: Event | None = None
        self._status_due = 0.0
        self._news, self._closing = threading.Event(), threading.Event()
        self._gives_up_at = float("inf")
        self._thread = threading.Thread(target=self._run, name="roll records", daemon=True)
        writer.may_prune_to = 0

    def notice(self, status: Event | None = None) -> None:
        """Call after each event, and with each status."""
        self._status = status or self._status
        if status is None or time.monotonic() >= self._status_due:
            self._news.set()

    def _run(self) -> None:
        path, failed = self.config.state_dir / FILE_NAME, False
        while time.monotonic() < self._gives_up_at:
            try:
                with explained(path), closing(connect(path)) as db:
                    self._follow(db)
                return
            except (EdgedError, ValueError) as error:
                if not failed:
                    log.error("the roll records are behind the journal", cause=str(error))
                failed = True
                damaged = isinstance(error, DamagedError) and str(error).startswith(str(path))
                if damaged or isinstance(error, ValueError):
                    self._set_aside()
                if self._closing.wait(_REST_S):
                    return

    def _follow(self, db: sqlite3.Connection) -> None:
        while True:
            last, status = self._closing.is_set(), None
            self._news.clear()
            if self._status and (last or time.monotonic() >= self._status_due):
                status, self._status_due = self._status, time.monotonic() + _STATUS_EVERY_S
            archive = catch_up(
                db, self.config, status, lambda: time.monotonic() < self._gives_up_at
            )
            self._writer.may_prune_to = archive.progress.seq
            if last:
                return
            self._count_points(archive)
            if not self._closing.wait(_REST_S):
                waits = archive.progress.seq != self._counted_to
                self._news.wait(_COUNT_EVERY_S if waits else None)

    def _count_points(self, archive: Archive) -> None:
        began, cost_s = time.monotonic(), time.thread_time()
        if archive.progress.seq == self._counted_to or began < self._count_due:
            return
        if report := archive.roll_on_loom(salvage_checkpoint(self.config.state_dir) or {}):
            self.points = report.roll.start_mm, report.points
        rest_s = max(_COUNT_EVERY_S, _REST_PER_WORK * (time.thread_time() - cost_s))
        self._counted_to, self._count_due = archive.progress.seq, began + rest_s

    def _set_aside(self) -> None:
        state_dir = self.config.state_dir
        names = (f"rolls.damaged-{number}" for number in itertools.count(1))
        name = next(name for name in names if not (state_dir / name).exists())
        for ending in ("-wal", "-shm", ""):
            with suppress(OSError):
                (state_dir / f"{FILE_NAME}{ending}").rename(state_dir / f"{name}{ending}")
        self.damage = f"The old file is now {name}."

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._gives_up_at = time.monotonic() + _LAST_TRY_S
        self._closing.set()
        self._news.set()
        self._thread.join(2 * _LAST_TRY_S)


class Grader:
    """Tries events on the records before they are journalled, so that they can carry the result."""

    def __init__(self, keeper: RecordKeeper, writer: JournalWriter, checkpoint: Checkpoint) -> None:
        self._keeper, self._writer, self._checkpoint = keeper, writer, checkpoint
        self.reused_id: str | None = None
        """Of a roll that has just started, until that has been reported."""

    def complete(self, bodies: list[Journalled]) -> list[Journalled]:
        """An ended roll gets its grade. What changes an ended roll is followed by a revision."""
        if not any(map(_concerns_records, bodies)):
            return bodies
        config, completed = self._keeper.config, list[Journalled]()
        bodies = [_with_rules(body, config) for body in bodies]
        try:
            with open_archive(config, for_trial=True) as archive:
                archive.take(self._writer.waiting_events())
                for body in bodies:
                    reports = archive.take([stamp(body, config.loom)])
                    completed += self._with_outcome(body, reports)
                    if isinstance(body, Roll) and body.state == "started":
                        self.reused_id = body.roll if archive.numbers(body.roll, 1) else None
        except (EdgedError, ValueError) as error:  # The records get the grade when they can.
            log.error("cannot read the roll records", cause=str(error))
            completed = [self._ungraded(body) for body in bodies]
        return completed

    def _with_outcome(self, body: Journalled, reports: list[Report]) -> list[Journalled]:
        checkpoint = self._checkpoint
        if isinstance(body, Roll) and body.state == "ended":
            outcome = checkpoint.ended_roll = reports[0].outcome
            checkpoint.rolls_ended += 1
            return [body.model_copy(update={"grade": outcome.grade, "points": outcome.points})]
        revised = [report for report in reports if report.revision]
        for outcome in (report.outcome for report in revised):
            if checkpoint.ended_roll and checkpoint.ended_roll.odometer_mm == outcome.odometer_mm:
                checkpoint.ended_roll = outcome
        return [body, *map(_revision_event, revised)]

    def _ungraded(self, body: Journalled) -> Journalled:
        if not (isinstance(body, Roll) and body.state == "ended"):
            return body
        self._checkpoint.ended_roll = None
        self._checkpoint.rolls_ended += 1
        return body.model_copy(update={"grade": "incomplete", "points": 0})


def _concerns_records(body: Journalled) -> bool:
    match body:
        case Roll() | Change(what="false_alarm" | "name" | "ignore"):
            return True
        case Defect(state="closed") | Gap():
            return body.y_mm < 0
    return False


def _with_rules(body: Journalled, config: Config) -> Journalled:
    if isinstance(body, Roll) and body.state == "ended":
        return body.model_copy(update={"rules": asdict(rules_of(config.grading, body.rules))})
    return body


def _revision_event(report: Report) -> Change:
    revision = report.revisions[-1]
    return Change(
        what="revision",
        value=report.roll.id,
        message=f"Roll {report.roll.id} is now at revision {revision.number}: "
        f"{report.grade}, {report.points} points.",
        by=revision.by,
        why=revision.why,
        revised=report.outcome,
    )
