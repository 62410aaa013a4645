"""The durable, numbered record of a loom's events."""

import json
import os
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from edged.errors import EdgedError
from edged.events.messages import Event, Journalled, stamp, to_json
from edged.files import sync_folder

FILE_NAME = "journal.sqlite"
FORMAT = 1
PAGE_EVENTS = 1000


class Journal:
    """The writer. Creates the journal if there is none. Use it from one thread."""

    def __init__(self, state_dir: Path, loom: str) -> None:
        self.loom = loom
        self.state_dir = state_dir
        self._path = state_dir / FILE_NAME
        try:
            state_dir.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise EdgedError(
                f"state_dir: cannot create {state_dir}: {error.strerror}. Choose another folder."
            ) from error
        with _explained(self._path):
            self._db = sqlite3.connect(self._path, isolation_level=None)
            try:
                self.id = self._prepare()
            except BaseException:
                self._db.close()
                raise
        sync_folder(state_dir)

    def _prepare(self) -> str:
        _format(self._db, self._path)  # Before anything is written to a newer journal.
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = FULL")
        with self._transaction():
            if _format(self._db, self._path) == 0:
                self._db.execute("CREATE TABLE journal (id TEXT NOT NULL, checkpoint TEXT)")
                self._db.execute(
                    "CREATE TABLE events"
                    " (seq INTEGER PRIMARY KEY, topic TEXT NOT NULL, json TEXT NOT NULL)"
                )
                self._db.execute("INSERT INTO journal (id) VALUES (?)", (uuid.uuid4().hex,))
                self._db.execute(f"PRAGMA user_version = {FORMAT}")
            return _journal_id(self._db)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with _explained(self._path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def append(
        self, bodies: Iterable[Journalled], checkpoint: dict[str, Any] | None = None
    ) -> list[Event]:
        """Stores the events and the checkpoint together or not at all. None keeps the old one."""
        with self._transaction():
            events = [
                stamp(body, self.loom, journal=self.id, seq=seq)
                for seq, body in enumerate(bodies, start=_last_seq(self._db) + 1)
            ]
            rows = [(event["seq"], event["topic"], to_json(event)) for event in events]
            self._db.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)
            if checkpoint is not None:
                self._db.execute("UPDATE journal SET checkpoint = ?", (to_json(checkpoint),))
        return events

    def checkpoint(self) -> dict[str, Any] | None:
        with _explained(self._path):
            [text] = self._db.execute("SELECT checkpoint FROM journal").fetchone()
            return None if text is None else dict(json.loads(text))

    def last_seq(self) -> int:
        with _explained(self._path):
            return _last_seq(self._db)

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True)
class Page:
    """`journal` is None while there is no journal."""

    journal: str | None
    last_seq: int
    events: list[Event]


def read_page(state_dir: Path, after: int = 0) -> Page:
    """The next events after seq `after`, through a read-only connection of its own."""
    path = state_dir.absolute() / FILE_NAME
    if not path.exists():
        return Page(None, 0, [])
    uri = f"{path.as_uri()}?mode=ro"
    # A WAL reader must create side files unless a writer has. One who may not, such as a
    # technician reading the stopped service's journal, can still read it as a fixed file.
    if not os.access(state_dir, os.W_OK) and not Path(f"{path}-wal").exists():
        uri += "&immutable=1"
    with _explained(path), closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as db:
        db.execute("BEGIN")
        if _format(db, path) == 0:
            return Page(None, 0, [])
        rows = db.execute(
            "SELECT json FROM events WHERE seq > ? ORDER BY seq LIMIT ?", (after, PAGE_EVENTS)
        )
        events = [json.loads(text) for [text] in rows]
        return Page(_journal_id(db), _last_seq(db), events)


def read_events(state_dir: Path, after: int = 0) -> Iterator[Event]:
    """Every event after seq `after`. A page at a time, so a slow reader holds no lock."""
    while events := read_page(state_dir, after).events:
        after = events[-1]["seq"]
        yield from events


def _format(db: sqlite3.Connection, path: Path) -> int:
    [version] = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise EdgedError(
            f"{path}: this journal has format {version}, from a newer edged; this one reads "
            f"format {FORMAT}. Upgrade edged, or use another state_dir."
        )
    return int(version)


def _journal_id(db: sqlite3.Connection) -> str:
    return str(db.execute("SELECT id FROM journal").fetchone()[0])


def _last_seq(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0])


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.OperationalError as error:
        raise EdgedError(
            f"{path}: cannot use the journal: {error}. Check the free space and permissions of "
            "state_dir, and that no other program has the journal locked."
        ) from error
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        raise EdgedError(
            f"{path}: the journal is damaged: {error}. Move it aside to start a new one."
        ) from error
