"""The work loop's common part, for outputs that deliver from a cursor."""

import time
from contextlib import suppress
from typing import Literal

from edged.control import SetAlarm
from edged.errors import EdgedError
from edged.events.messages import Event
from edged.outputs.link import Link, Subscription

# Leaves part of the 3 s that the daemon allows for saying goodbye.
FLUSH_S = 2.4
_ALARM_EVERY_S = 1


class Shift:
    def __init__(self, link: Link, alarm: Literal["mqtt_unreachable", "webhook_failing"]) -> None:
        self._link, self._alarm = link, alarm
        self.subscription = Subscription(link)
        self._finished_at: float | None = None
        self._told_at = -float("inf")

    @property
    def finishing(self) -> bool:
        """Whether the journal already held the last event when `wait` returned."""
        return self._finished_at is not None

    @property
    def over(self) -> bool:
        return self._finished_at is not None and time.monotonic() - self._finished_at > FLUSH_S

    def wait(self, timeout_s: float) -> list[Event]:
        self._link.beat()
        live = self.subscription.receive(timeout_s)
        if self._finished_at is None and self._link.finished():
            self._finished_at = time.monotonic()
        return live

    def set_alarm(self, trouble: str | None) -> None:
        """Compares with the status, so a restart on either side leaves no alarm wrong."""
        status, raised = self.subscription.status, trouble is not None
        if not status or self.finishing or (self._alarm in status["alarms"]) == raised:
            return
        if time.monotonic() - self._told_at >= _ALARM_EVERY_S:
            with suppress(EdgedError):
                command = SetAlarm(code=self._alarm, raised=raised, detail=trouble or "")
                self._link.command(command, 0.5)
            self._told_at = time.monotonic()
