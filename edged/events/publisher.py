"""Journals events, then publishes them, so that nothing is announced and then forgotten."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from typing import Self

import zmq

from edged.events.broadcast import Broadcast
from edged.events.journal import Checkpoint, Journal
from edged.events.messages import Event, Journalled, Status, stamp, to_json
from edged.events.recorder import Recorder
from edged.events.settings import Settings
from edged.events.sockets import Socket, bind, open_listener, open_socket
from edged.events.worker import Worker

LINGER_MS = 1000
_MOST_UNSENT = 10_000


class Publisher:
    """Never waits for a subscriber or for disk space. Closing it leaves the journal open."""

    def __init__(self, journal: Journal, events: Settings, internal: str | None = None) -> None:
        """`internal` is a further endpoint, without keys, for the daemon's own processes."""
        self._loom = journal.loom
        self._internal: Socket | None = None
        with ExitStack() as stack:
            public = stack.enter_context(
                open_listener(zmq.XPUB, events.publish, events.keys, LINGER_MS)
            )
            self._public = Broadcast(public, events.publish)
            bind(public, events.publish, "events.publish")
            if internal:
                self._internal = stack.enter_context(open_socket(zmq.PUB, internal, LINGER_MS))
                self._internal.bind(internal)
            # A send first works through all new subscriptions, which anyone can flood it with.
            self._sender = Worker("publisher", _MOST_UNSENT)
            stack.callback(self._sender.close)
            self._recorder = Recorder(journal, events)
            stack.callback(lambda: self._send(self._recorder.close()))
            self._opened = stack.pop_all()

    @property
    def unjournalled(self) -> bool:
        """Whether events or a checkpoint are waiting for the journal."""
        return self._recorder.behind

    @property
    def disk_is_full(self) -> bool:
        return self._recorder.disk_is_full

    def publish(
        self, bodies: Iterable[Journalled], checkpoint: Checkpoint | None = None
    ) -> list[Event]:
        """The events as they were sent: with a `seq`, or else with `journalled` false."""
        events = self._recorder.record(bodies, checkpoint)
        self._send(events)
        return events

    def publish_status(self, status: Status) -> Event:
        """Also writes what is waiting, and enforces retention, so call it regularly."""
        self._send(self._recorder.maintain())
        # last_seq lets a subscriber notice a lost event without waiting for the next one.
        event = stamp(status, self._loom, last_seq=self._recorder.last_seq)
        self._send([event])
        return event

    def check_journal(self) -> None:
        self._recorder.check_in_background()

    def save_picture(self, defect_id: str, jpeg: bytes) -> None:
        """Returns at once. A later picture of the same defect replaces the earlier."""
        self._recorder.pictures.save(defect_id, jpeg)

    def _send(self, events: list[Event]) -> None:
        for event in events:
            frames = [event["topic"].encode(), to_json(event).encode()]
            if self._internal:
                self._internal.send_multipart(frames)
            self._sender.offer(partial(self._public.send, frames))

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
