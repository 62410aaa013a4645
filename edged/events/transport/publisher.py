"""Journals events and then publishes them, so that no event is announced and then lost."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Self

import zmq

from edged.events.journal.store import Journal, StoredCheckpoint
from edged.events.journal.writer import JournalWriter
from edged.events.messages import Event, Journalled, Status, stamp, to_json
from edged.events.settings import Settings
from edged.events.transport.peers import PeerGuard, cut_off
from edged.events.transport.sockets import Socket, bind, open_listener, open_socket
from edged.util.worker import Worker

# Enough for the CURVE handshake, which is the longest thing a subscriber has to say.
_MAX_MESSAGE_BYTES = 1024
_MOST_BYTES_AT_ONCE = 4096
# Every topic fits, so that all of a new subscriber's count from the first event on.
_QUEUED_PER_PEER = 16
_MOST_MESSAGES_PER_PEER = 64
_READ_PER_SEND = 20_000

LINGER_MS = 1000
_MOST_UNSENT = 10_000


class Broadcast:
    """ZeroMQ keeps every subscription in a tree that it walks whenever any peer leaves, so one
    peer with thousands of them would starve the rest."""

    def __init__(self, xpub: Socket, endpoint: str) -> None:
        """Call before binding."""
        xpub.maxmsgsize, xpub.rcvhwm = _MAX_MESSAGE_BYTES, _QUEUED_PER_PEER
        # What a peer has got into the kernel's buffer is read even after it is cut off.
        xpub.rcvbuf = _MOST_BYTES_AT_ONCE
        # Without a domain, any bytes at all count as a peer of ZeroMQ 2, which then leaves.
        xpub.zap_domain = b"*"
        self._socket = xpub
        self._endpoint = endpoint
        self._messages: Counter[int] = Counter()

    def send(self, frames: list[bytes]) -> None:
        self._socket.send_multipart(frames)
        for _ in range(_READ_PER_SEND):
            try:
                # Only subscriptions that no other peer has show up here.
                message = self._socket.recv(zmq.NOBLOCK, copy=False)
            except zmq.Again:
                return
            with suppress(zmq.ZMQError, OSError):  # The peer has gone.
                self._count(int(message.get(zmq.SRCFD)))

    def _count(self, descriptor: int) -> None:
        self._messages[descriptor] += 1
        if self._messages[descriptor] <= _MOST_MESSAGES_PER_PEER:
            return
        del self._messages[descriptor]
        cut_off(descriptor, self._endpoint)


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
            stack.callback(PeerGuard(public, events.publish, _MOST_BYTES_AT_ONCE).close)
            bind(public, events.publish, "events.publish")
            if internal:
                self._internal = stack.enter_context(open_socket(zmq.PUB, internal, LINGER_MS))
                self._internal.bind(internal)
            # A send first works through all new subscriptions, which anyone can flood it with.
            self._sender = Worker("publisher", _MOST_UNSENT)
            stack.callback(self._sender.close)
            self.writer = JournalWriter(journal, events)
            stack.callback(lambda: self._send(self.writer.close()))
            self._opened = stack.pop_all()

    @property
    def unjournalled(self) -> bool:
        """Whether events or a checkpoint are waiting for the journal."""
        return self.writer.behind

    @property
    def disk_is_full(self) -> bool:
        return self.writer.disk_is_full

    def publish(
        self, bodies: Iterable[Journalled], checkpoint: StoredCheckpoint | None = None
    ) -> list[Event]:
        """The events as they were sent: with a `seq`, or else with `journalled` false."""
        events = self.writer.record(bodies, checkpoint)
        self._send(events)
        return events

    def publish_status(self, status: Status) -> Event:
        """Also writes what is waiting, and enforces retention, so call it regularly."""
        self._send(self.writer.maintain())
        # last_seq lets a subscriber notice a lost event without waiting for the next one.
        event = stamp(status, self._loom, last_seq=self.writer.last_seq)
        self._send([event])
        return event

    def check_journal(self) -> None:
        self.writer.check_in_background()

    def save_picture(self, defect_id: str, jpeg: bytes) -> None:
        """Returns at once. A later picture of the same defect replaces the earlier."""
        self.writer.pictures.save(defect_id, jpeg)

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
