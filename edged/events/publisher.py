"""Journals events, then publishes them, so that nothing is announced and then forgotten."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, Self

import zmq

from edged.events.journal import Journal
from edged.events.messages import Event, Journalled, Status, stamp, to_json
from edged.events.sockets import bind, open_socket

LINGER_MS = 1000
_MAX_SUBSCRIPTION_BYTES = 4096


class Publisher:
    """Never waits for a subscriber. Closing it leaves the journal open."""

    def __init__(self, journal: Journal, endpoint: str, internal: str | None = None) -> None:
        self._journal = journal
        with ExitStack() as stack:
            self._socket = stack.enter_context(open_socket(zmq.PUB, endpoint, LINGER_MS))
            self._socket.maxmsgsize = _MAX_SUBSCRIPTION_BYTES
            bind(self._socket, endpoint, "events.publish")
            if internal:
                self._socket.bind(internal)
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

    def _send(self, event: Event) -> None:
        self._socket.send_multipart([event["topic"].encode(), to_json(event).encode()])

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
