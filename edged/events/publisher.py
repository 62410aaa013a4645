"""Journals events, then publishes them, so that nothing is announced and then forgotten."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import Any, Self

import zmq

from edged.events.journal import Journal
from edged.events.messages import Event, Journalled, Status, stamp, to_json
from edged.events.pictures import picture_path
from edged.events.settings import Settings
from edged.events.sockets import bind, open_socket

LINGER_MS = 1000
_MAX_SUBSCRIPTION_BYTES = 4096


class Publisher:
    """Never waits for a subscriber. Closing it leaves the journal open."""

    def __init__(self, journal: Journal, events: Settings, internal: str | None = None) -> None:
        self.unjournalled = False
        endpoint = events.publish
        self._journal = journal
        with ExitStack() as stack:
            self._socket = stack.enter_context(open_socket(zmq.PUB, endpoint, LINGER_MS))
            self._socket.maxmsgsize = _MAX_SUBSCRIPTION_BYTES
            bind(self._socket, endpoint, "events.publish")
            self._sockets = [self._socket]
            if internal:
                self._sockets.append(stack.enter_context(open_socket(zmq.PUB, internal, LINGER_MS)))
                self._sockets[-1].bind(internal)
            self._opened = stack.pop_all()

    def publish(
        self, bodies: Iterable[Journalled], checkpoint: dict[str, Any] | None = None
    ) -> list[Event]:
        events = self._journal.append(bodies, checkpoint)
        for event in events:
            self._send(event)
        return events

    def publish_status(self, status: Status) -> Event:
        # last_seq lets a subscriber notice a lost event without waiting for the next one.
        event = stamp(status, self._journal.loom, last_seq=self._journal.last_seq())
        self._send(event)
        return event

    def save_picture(self, defect_id: str, jpeg: bytes) -> None:
        path = picture_path(self._journal.state_dir, defect_id)
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(jpeg)

    def _send(self, event: Event) -> None:
        for socket in self._sockets:
            socket.send_multipart([event["topic"].encode(), to_json(event).encode()])

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
