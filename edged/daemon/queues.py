"""What the processes send each other, and the ZeroMQ queues that carry it."""

from dataclasses import dataclass
from typing import Any

import zmq

from edged.cloth.blanks import Blank
from edged.cloth.strips import Skipped, Stood
from edged.cloth.tiles import Tile
from edged.daemon.context import ProcessContext
from edged.detect.decide.findings import Finding
from edged.detect.decide.lines import WarpEvidence
from edged.detect.detector import Verdict
from edged.detect.model import Style
from edged.detect.sample import Sample
from edged.detect.style.formats import STYLE
from edged.util.arrays import Pixels
from edged.util.codec import Codec, Known, Record

POLL_MS = 400


@dataclass(frozen=True)
class End:
    source_ended: bool
    """False if the daemon was told to stop."""


@dataclass(frozen=True)
class Probe:
    """Goes the way of a tile when there is no cloth, to show that the way is open."""


@dataclass(frozen=True)
class Job:
    number: int
    item: Tile | Skipped | Stood | End | Probe
    style: Style | None = None
    generation: int = 0
    verdict: Verdict | None = None
    raw: Pixels | None = None
    """The tile's own lines as the camera gave them, if recent cloth is kept."""


@dataclass(frozen=True)
class Credit:
    """A job has been judged."""

    style: Style | None
    generation: int
    lasting: bool
    """False while a style that is being taught or chosen will soon replace this one."""


_CARRIED = (
    Job,
    Credit,
    End,
    Probe,
    Tile,
    Blank,
    Skipped,
    Stood,
    Verdict,
    Finding,
    WarpEvidence,
    Sample,
)
_CODEC = Codec(*map(Record.of, _CARRIED), *STYLE)


class Queue:
    """One end of a one-way queue. Waiting on it counts as a sign of life."""

    def __init__(self, context: ProcessContext, name: str, *, sends: bool, binds: bool) -> None:
        self._context = context
        # A style seldom changes, and its weave, which may hold megabytes of swatch, hardly ever.
        self._known: Known = {"Style": None, "Weave": None}
        sockets: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
        self.socket = sockets.socket(zmq.PUSH if sends else zmq.PULL)
        self.socket.sndtimeo = self.socket.rcvtimeo = POLL_MS
        self.socket.reconnect_ivl = 10
        self.socket.linger = 0
        (self.socket.bind if binds else self.socket.connect)(context.endpoint(name))

    def send(self, message: Job | Credit) -> None:
        parts = _CODEC.encode(message, self._known)
        while not self.socket.poll(POLL_MS, zmq.POLLOUT):
            self._context.beat()
        self.socket.send_multipart(parts, copy=False)

    def receive(self) -> Any:
        """The next message, or None after POLL_MS without one."""
        self._context.beat()
        try:
            frames = self.socket.recv_multipart(copy=False)
        except zmq.Again:
            return None
        return _CODEC.decode([frame.buffer for frame in frames], self._known)
