"""Gets events into the journal: at once if it can, by making room if it must, or else later."""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress

import structlog

from edged.errors import EdgedError
from edged.events.backlog import Backlog
from edged.events.database import DamagedError, NoRoomError
from edged.events.journal import Checkpoint, Journal
from edged.events.messages import Event, Journalled, stamp
from edged.events.pictures import Pictures
from edged.events.reserve import Reserve
from edged.events.salvage import is_damaged
from edged.events.settings import MB, Settings

# The most that one call spends on making room or catching up, since a stop may be next.
STEP_S = 0.05
_LAST_TRY_S = 5

log = structlog.get_logger()


class Recorder:
    """Its methods return the events to publish, and do not raise for a failing disk."""

    def __init__(self, journal: Journal, settings: Settings) -> None:
        self._journal = journal
        self._limit_bytes = settings.journal_limit_mb * MB
        self._fitted_at: int | None = None
        """The last seq at which the journal was within its limit."""
        self._backlog = Backlog()
        self._checkpoint = journal.checkpoint()
        self._damaged = False
        self.last_seq = journal.last_seq()
        self._reserve = Reserve(journal.state_dir)
        self._reserve.restore()
        self.pictures = Pictures(
            journal.state_dir, settings.pictures_limit_mb * MB, 2 * self._reserve.size
        )

    @property
    def behind(self) -> bool:
        return bool(self._backlog.batches)

    @property
    def disk_is_full(self) -> bool:
        return self.behind or self._reserve.disk_is_full

    def check_in_background(self) -> None:
        """Damage to old events troubles no write, but every reader."""

        def check() -> None:
            self._damaged = is_damaged(self._journal.state_dir)

        threading.Thread(target=check, name="journal check", daemon=True).start()

    def record(self, bodies: Iterable[Journalled], checkpoint: Checkpoint | None) -> list[Event]:
        events = self._stamp(bodies)
        if not self.behind:
            try:
                return self._write(events, checkpoint, time.monotonic() + STEP_S)
            except EdgedError as error:
                log.error("events go out before they are journalled", cause=str(error))
        self._backlog.add(events, checkpoint)
        return [event | {"journalled": False} for event in events]

    def maintain(self) -> list[Event]:
        """One small step of catching up, or else of keeping within the limits."""
        written = self._catch_up(STEP_S)
        try:
            self._replace_if_damaged()
            self.last_seq = self._journal.last_seq()
            if not self.behind:
                self._reserve.restore()
                grown = self._fitted_at != self.last_seq
                if grown and not self._journal.prune(self._limit_bytes):
                    self._fitted_at = self.last_seq
        except EdgedError as error:  # The next write reports any other.
            self._damaged |= isinstance(error, DamagedError)
        return written

    def close(self) -> list[Event]:
        self.pictures.close()
        written = self._catch_up(_LAST_TRY_S)
        if self.behind:
            log.error(
                "stopping with events that were never journalled", count=self._backlog.count()
            )
        return written

    def _catch_up(self, within_s: float) -> list[Event]:
        written: list[Event] = []
        deadline = time.monotonic() + within_s
        with suppress(EdgedError):
            while self.behind and time.monotonic() < deadline:
                batch = self._backlog.batches[0]
                events = [event | {"late": True} for event in batch.events]
                events += self._stamp(batch.loss.notices() if batch.loss else [])
                written += self._write(events, batch.checkpoint, deadline)
                self._backlog.batches.popleft()
        return written

    def _write(
        self, events: list[Event], checkpoint: Checkpoint | None, deadline: float
    ) -> list[Event]:
        while True:
            try:
                return self._write_once(events, checkpoint)
            except DamagedError:
                self._damaged = True
            except NoRoomError:
                if not (self.pictures.give_way() or self._reserve.release()):
                    raise
            if time.monotonic() >= deadline:
                return self._write_once(events, checkpoint)

    def _write_once(self, events: list[Event], checkpoint: Checkpoint | None) -> list[Event]:
        self._replace_if_damaged()
        owned = [event | {"journal": self._journal.id} for event in events]
        written = self._journal.write(owned, checkpoint)
        self._checkpoint = checkpoint or self._checkpoint
        return written

    def _replace_if_damaged(self) -> None:
        if self._damaged:
            self._damaged = False
            self._journal.start_afresh(self._checkpoint)

    def _stamp(self, bodies: Iterable[Journalled]) -> list[Event]:
        return [stamp(body, self._journal.loom, journal=self._journal.id) for body in bodies]
