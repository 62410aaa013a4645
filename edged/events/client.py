"""Follows a daemon's events in order, fetching any that the subscription lost."""

import json
from collections.abc import Iterator

import structlog
import zmq
from pydantic import BaseModel, ConfigDict, ValidationError

from edged.events.journal import PAGE_EVENTS
from edged.events.messages import Event, now
from edged.events.sockets import open_socket

REPLAY_TIMEOUT_MS = 2000

log = structlog.get_logger()


def follow(publish: str, replay: str) -> Iterator[Event]:
    """Events from the moment of this call, for ever, across restarts of the daemon."""
    return _follow(publish, HoleFiller(replay))


def _follow(publish: str, holes: "HoleFiller") -> Iterator[Event]:
    with open_socket(zmq.SUB, publish) as socket:
        socket.subscribe(b"")
        socket.connect(publish)
        while True:
            try:
                event = json.loads(socket.recv_multipart()[-1])
                _Envelope.model_validate(event)
            except ValueError:
                log.warning("ignored a message that is not an event", endpoint=publish)
                continue
            yield from holes.missed_before(event)
            yield event


class _Envelope(BaseModel):
    model_config = ConfigDict(strict=True)

    topic: str
    time: str
    journal: str | None = None
    seq: int = 0
    last_seq: int = 0


class HoleFiller:
    """Is shown each live event, and returns those that should have come before it."""

    def __init__(self, replay: str, timeout_ms: int = REPLAY_TIMEOUT_MS) -> None:
        self._replay = replay
        self._timeout_ms = timeout_ms
        self._started = now()
        self._journal: str | None = None
        self._seen: int | None = None

    def missed_before(self, event: Event) -> Iterator[Event]:
        previous = event["seq"] - 1 if "seq" in event else event.get("last_seq")
        if previous is None:
            return
        journal = event.get("journal") or self._journal
        if self._seen is None or previous < self._seen or self._journal not in (None, journal):
            # Joining takes a moment, and so does meeting a new journal. With no seq to go on,
            # only the time tells what was missed from what is history.
            recent = self._fetch(max(0, previous - PAGE_EVENTS), previous)
            yield from (missed for missed in recent if missed["time"] >= self._started)
        else:
            yield from self._fetch(self._seen, previous)
        self._journal = journal
        self._seen = event.get("seq", previous)

    def _fetch(self, after: int, last: int) -> Iterator[Event]:
        while after < last:
            events = [event for event in self._ask(after) if after < event["seq"] <= last]
            if not events:
                log.warning(
                    "could not fetch missed events; `edged events` lists them",
                    first_seq=after + 1,
                    last_seq=last,
                    endpoint=self._replay,
                )
                return
            after = events[-1]["seq"]
            yield from events

    def _ask(self, after: int) -> list[Event]:
        # A REQ socket that got no answer cannot ask again, so each question has its own.
        with open_socket(zmq.REQ, self._replay) as socket:
            socket.rcvtimeo = socket.sndtimeo = self._timeout_ms
            socket.connect(self._replay)
            try:
                socket.send_json({"after": after})
                return _Reply.model_validate_json(socket.recv()).events
            except (zmq.Again, ValidationError):
                return []


class _Reply(BaseModel):
    events: list[Event]
