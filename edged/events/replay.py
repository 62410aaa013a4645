"""Serves the journal to subscribers that joined late or fell behind."""

import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import zmq
from pydantic import ValidationError

from edged.errors import EdgedError
from edged.events.messages import to_json
from edged.events.pages import Request, answer
from edged.events.settings import Settings
from edged.events.sockets import Socket, bind, open_listener

MAX_REQUEST_BYTES = 4096
_STOP_CHECK_MS = 100
_QUEUED_PER_CLIENT = 8
# This thread shares the interpreter with the judge, which a flood of requests must not slow.
_REST_PER_WORK = 4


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
                frames = socket.recv_multipart()
            except zmq.Again:
                continue
            began = time.thread_time()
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
