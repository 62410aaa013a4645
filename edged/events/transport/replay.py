"""Serves the journal to subscribers that joined late or fell behind."""

import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Literal, Self

import zmq
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from edged.errors import EdgedError
from edged.events.journal.store import Page, read_page
from edged.events.messages import Event, to_json
from edged.events.settings import Settings
from edged.events.transport.peers import PeerGuard
from edged.events.transport.sockets import Socket, bind, open_listener

LAST_POSSIBLE_SEQ = 2**63 - 1

MAX_REQUEST_BYTES = 4096
_STOP_CHECK_MS = 250
_QUEUED_PER_CLIENT = 8
# This thread shares the interpreter with the judge, which a flood of requests must not slow.
_REST_PER_WORK = 4


class Missing(BaseModel):
    """Events that the daemon can no longer supply."""

    model_config = ConfigDict(frozen=True)

    reason: Literal["retention", "other_journal", "rewound"]
    journal: str
    first_seq: int
    last_seq: int | None
    """None if it is not known how many there were, if any."""

    def __str__(self) -> str:
        span = "on" if self.last_seq is None else f"to {self.last_seq}"
        cause = {
            "retention": "they are past the retention limit",
            "other_journal": "the daemon now has another journal",
            "rewound": "the journal was put back to an older copy, and their numbers will recur",
        }[self.reason]
        return f"Events {self.first_seq} {span} of journal {self.journal} are missing: {cause}."


class Request(BaseModel):
    after: int = Field(strict=True, ge=0, le=LAST_POSSIBLE_SEQ)
    journal: str | None = Field(default=None, max_length=64)
    """The journal that `after` counts in."""


class Reply(BaseModel):
    journal: str | None
    first_seq: int
    last_seq: int
    missing: list[Missing]
    events: list[Event]


def answer(state_dir: Path, request: Request) -> str:
    """A `Reply`, as JSON."""
    after, missing = request.after, []
    page = read_page(state_dir, after, parse=False)
    if page.journal is None:
        return _reply(page, [])
    journal = page.journal
    if request.journal:
        if request.journal != journal and after >= page.earlier_ids.get(request.journal, 0):
            missing.append(
                Missing(
                    reason="other_journal",
                    journal=request.journal,
                    first_seq=after + 1,
                    last_seq=None,
                )
            )
        if request.journal != journal or after <= page.last_seq:
            if (resumed := page.resume_after(request.journal, after)) != after:
                after, page = resumed, read_page(state_dir, resumed, parse=False)
        else:
            missing.append(
                Missing(
                    reason="rewound",
                    journal=journal,
                    first_seq=page.last_seq + 1,
                    last_seq=after,
                )
            )
    if after + 1 < page.first_seq:
        missing.append(
            Missing(
                reason="retention",
                journal=journal,
                first_seq=after + 1,
                last_seq=page.first_seq - 1,
            )
        )
    return _reply(page, missing)


def _reply(page: Page, missing: list[Missing]) -> str:
    bounds = {"journal": page.journal, "first_seq": page.first_seq, "last_seq": page.last_seq}
    head = to_json(bounds | {"missing": [each.model_dump() for each in missing]})
    return f'{head[:-1]}, "events": [{", ".join(page.texts.values())}]}}'


class ReplayServer:
    """Answers from a thread of its own for the length of a `with` block."""

    def __init__(self, state_dir: Path, events: Settings) -> None:
        self._state_dir = state_dir
        self._endpoint = events.replay
        self._keys = events.keys
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # A REP socket stops answering everyone after one message without an envelope.
            socket = stack.enter_context(open_listener(zmq.ROUTER, self._endpoint, self._keys))
            socket.maxmsgsize = MAX_REQUEST_BYTES
            socket.rcvtimeo = _STOP_CHECK_MS
            # Replies are large; a client that never reads them must not fill the memory.
            socket.sndhwm = socket.rcvhwm = _QUEUED_PER_CLIENT
            self._guard = stack.enter_context(closing(PeerGuard(socket, self._endpoint)))
            bind(socket, self._endpoint, "events.replay")
            thread = threading.Thread(target=self._serve, args=[socket], name="replay", daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._stopping.set)
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def _serve(self, socket: Socket) -> None:
        while not self._stopping.is_set():
            try:
                parts = socket.recv_multipart(copy=False)
            except zmq.Again:
                continue
            began, frames = time.thread_time(), [part.bytes for part in parts]
            with suppress(zmq.ZMQError):  # The peer has gone.
                self._guard.note_whole_message(int(parts[-1].get(zmq.SRCFD)))
            if b"" in frames:  # The empty frame ends the return address.
                body = frames.index(b"") + 1
                socket.send_multipart([*frames[:body], self._answer(frames[body:]).encode()])
            self._stopping.wait(_REST_PER_WORK * (time.thread_time() - began))

    def _answer(self, frames: list[bytes]) -> str:
        try:
            request = Request.model_validate_json(frames[0] if len(frames) == 1 else b"")
            return answer(self._state_dir, request)
        except ValidationError:
            usage = 'send one frame of JSON, {"after": SEQ, "journal": ID}, with a whole SEQ from 0'
            return to_json({"error": usage})
        except (EdgedError, OSError) as error:
            return to_json({"error": str(error)})
