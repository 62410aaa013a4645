"""Opens the roll records' file, brings it up to date with the journal, and reads a roll from it."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from edged.config import Config
from edged.errors import EdgedError
from edged.events.journal.database import DamagedError, explained, format_of, snapshot
from edged.events.journal.pictures import FOLDER, picture_name
from edged.events.journal.salvage import salvage_checkpoint
from edged.events.journal.store import read_head, read_page
from edged.events.messages import Event
from edged.report import rules_of
from edged.report.archive import FORMAT, TABLES, Archive
from edged.report.grade import Report, graded

FILE_NAME = "rolls.sqlite"
_LOCK_WAIT_S = 2
# A few seconds' work. An old journal can take minutes, and the daemon must not wait for that.
MOST_EVENTS_BEHIND = 50_000


def connect(path: Path | None) -> sqlite3.Connection:
    """Creates the file if there is none. None gives empty records in memory."""
    db = sqlite3.connect(path or ":memory:", _LOCK_WAIT_S, isolation_level=None)
    try:
        if format_of(db, path or Path(), FORMAT) == 0:
            db.execute("PRAGMA journal_mode = WAL")
            with suppress(sqlite3.OperationalError), db:  # Another process may have come first.
                db.executescript(f"BEGIN IMMEDIATE; {TABLES} PRAGMA user_version = {FORMAT};")
        # What a power cut takes is read from the journal again.
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("SELECT json FROM progress")
    except BaseException:
        db.close()
        raise
    return db


def catch_up(
    db: sqlite3.Connection,
    config: Config,
    status: Event | None = None,
    goes_on: Callable[[], bool] = lambda: True,
) -> Archive:
    """A page of events at a time, so that several processes can do it at once."""
    while goes_on() and (_behind(Archive(db, config), config.state_dir) or status):
        with db:
            db.execute("BEGIN IMMEDIATE")
            archive = Archive(db, config)
            progress = archive.progress
            after = read_head(config.state_dir).resume_after(progress.journal, progress.seq)
            page = read_page(config.state_dir, after)
            progress.events_missed |= page.first_seq > after + 1
            progress.journal, progress.seq = page.position_after(after)
            done = progress.seq >= page.last_seq
            archive.take(page.events, status if done else None)
        if done:
            break
    return Archive(db, config)


def _behind(archive: Archive, state_dir: Path) -> int:
    head, progress = read_head(state_dir), archive.progress
    return max(head.last_seq - head.resume_after(progress.journal, progress.seq), 0)


def _refuse_long_backlog(path: Path, config: Config, last_seq: int) -> None:
    behind = last_seq
    if behind > MOST_EVENTS_BEHIND and path.exists():
        with snapshot(path, FORMAT) as db:
            if format_of(db, path, FORMAT):
                behind = _behind(Archive(db, config), config.state_dir)
    if behind > MOST_EVENTS_BEHIND:
        raise EdgedError("The roll records are still being made. Try again in a few minutes.")


@contextmanager
def open_archive(
    config: Config, *, for_trial: bool = False, waits: bool = False
) -> Iterator[Archive]:
    """The records with every journalled event in them. Changes made to them here are not kept.

    Unless it `waits`, which only a command may, it raises where they are far behind the journal.
    """
    path, head = config.state_dir.absolute() / FILE_NAME, read_head(config.state_dir)
    if head.journal is None and not path.exists():
        raise EdgedError(f"No rolls yet in {config.state_dir}. `edged run` records them.")
    with explained(path), ExitStack() as stack:
        if not waits:
            _refuse_long_backlog(path, config, head.last_seq)
        yield _in_place(path, config, stack, for_trial) or _unchanged(
            path, config, stack, for_trial
        )


def _in_place(path: Path, config: Config, stack: ExitStack, for_trial: bool) -> Archive | None:
    # A file that someone else made could not be written by the daemon.
    if path.parent.stat().st_uid != os.geteuid():
        return None
    try:
        db = stack.enter_context(closing(connect(path)))
        catch_up(db, config)
        db.execute("PRAGMA cache_spill = OFF")  # So a trial needs no room on the disk.
        db.execute("BEGIN IMMEDIATE" if for_trial else "BEGIN")
        return Archive(db, config)
    except (sqlite3.OperationalError, DamagedError):  # The disk is full, or the journal damaged.
        return None


def _unchanged(path: Path, config: Config, stack: ExitStack, for_trial: bool) -> Archive:
    copy = stack.enter_context(closing(connect(None)))
    if path.exists() and format_of(db := stack.enter_context(snapshot(path, FORMAT)), path, FORMAT):
        if not (for_trial or _behind(stored := Archive(db, config), config.state_dir)):
            return stored
        db.backup(copy)
    return catch_up(copy, config)


@contextmanager
def open_report(
    config: Config,
    roll: str | None = None,
    number: int | None = None,
    revision: int | None = None,
    *,
    pictures: bool = True,
    waits: bool = False,
) -> Iterator[tuple[Report, Archive]]:
    """The roll of that number, or the latest with that id, or the latest of all."""
    checkpoint = salvage_checkpoint(config.state_dir) or {}
    with open_archive(config, waits=waits) as archive:
        started = archive.progress.started or checkpoint
        wanted = number is None and revision is None and roll in (None, started.get("roll"))
        if not (report := archive.roll_on_loom(checkpoint) if wanted else None):
            number = number or next(iter(archive.numbers(roll, 1)), None)
            if number is None:
                which = "roll" if roll is None else f"roll {roll!r}"
                raise EdgedError(f"There is no {which}. `edged rolls` lists the ended ones.")
            report = archive.report(number, revision)
            pictures &= archive.has_pictures(number)
            if roll not in (None, report.roll.id):
                raise EdgedError(f"Roll number {number} has the id {report.roll.id!r}.")
        yield _with_pictures(report, config.state_dir) if pictures else report, archive


def regraded(report: Report, config: Config) -> Report:
    return graded(replace(report, rules=rules_of(config.grading), regraded=True))


def _with_pictures(report: Report, state_dir: Path) -> Report:
    folder = str(state_dir / FOLDER)  # A Path for each costs more than the rest.
    paths = (f"{folder}/{picture_name(defect.id)}" for defect in report.defects)
    defects = [
        replace(defect, picture=path) if os.access(path, os.F_OK) else defect
        for defect, path in zip(report.defects, paths, strict=True)
    ]
    return replace(report, defects=defects)
