"""The grabber: reads the camera in a thread, and sends tiles to the inspectors."""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import structlog

from edged.camera.reconnecting import Reconnecting
from edged.camera.registry import open_cameras, resumes
from edged.camera.snapshot import SnapshotWriter
from edged.camera.source import Count, Frame, Source
from edged.cloth.feed import Feed, Piece
from edged.cloth.flattener import Flattener
from edged.cloth.strips import TILE_LINES, Skipped, Stood, Strip
from edged.daemon.context import TROUBLE_BYTES, ProcessContext
from edged.daemon.queues import POLL_MS, Credit, End, Job, Probe, Queue
from edged.detect.settings import Settings
from edged.util.arrays import Pixels

MOST_BYTES = 64 << 20
MOST_STRIPS = 64
# Times the cloth's speed: for the journal, the outputs, and catching up after a style is taught.
HEADROOM = 1.5
BEHIND = "inspection fell behind"

# With an encoder, a standing loom sends nothing: for this long, and for this many frames' time.
_SILENT_S, _SILENT_FRAMES = 3, 3
_HUNG_STATUS = 3
_MOST_REPEATED_MM = 700  # Back and forward again. Weavers turn back much less.


class Backlog:
    """When full it makes a recording wait, and turns a live camera's strips into skipped lines."""

    def __init__(self, live: bool, size: int = 1) -> None:
        """`size` is how many times the usual height a strip is."""
        self._size = size
        self._live = live
        self._items: deque[Piece] = deque()
        self._bytes = self._strips = 0
        self._shedding = False
        self._changed = threading.Condition()

    def put(self, item: Piece) -> None:
        with self._changed:
            if not self._live:
                self._changed.wait_for(lambda: self._strips < 4)
            if isinstance(item, Strip):
                # Shed until there is real room, so that gaps are few and inspected runs are long.
                fill = max(self._bytes / (MOST_BYTES * self._size), self._strips / MOST_STRIPS)
                was_shedding = self._shedding
                self._shedding = self._live and fill >= (0.5 if was_shedding else 1)
                if self._shedding and not was_shedding:
                    structlog.get_logger().warning("inspection is behind", line=item.first_line)
                if self._shedding:
                    item = Skipped(item.first_line, item.count, BEHIND)
            self._append(item)
            self._changed.notify_all()

    def take(self, timeout: float) -> Piece | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._items, timeout):
                return None
            item = self._items.popleft()
            if isinstance(item, Strip):
                self._bytes -= item.pixels.nbytes
                self._strips -= 1
            self._changed.notify_all()
            return item

    def _append(self, item: Piece) -> None:
        last = self._items[-1] if self._items else None
        if isinstance(item, Strip):
            self._bytes += item.pixels.nbytes
            self._strips += 1
        elif isinstance(last, Skipped) and isinstance(item, Skipped) and last.reason == item.reason:
            self._items.pop()
            item = Skipped(last.first_line, last.count + item.count, last.reason)
        self._items.append(item)


class Reader:
    def __init__(
        self,
        source: Source,
        first_line: int,
        encoder: bool,
        tile_lines: int,
        most_repeats: float = math.inf,
    ) -> None:
        self.watcher: Callable[[Pixels], None] = lambda _: None
        self._source = source
        self._first_line = first_line
        self.seams: tuple[int, ...] = ()
        self._backlog = Backlog(source.live, tile_lines // TILE_LINES)
        self._feed = Feed(first_line, encoder, tile_lines, most_repeats)
        self._feeding = threading.Lock()
        self._stopped = False
        self._frame_at = self._moved_at = time.monotonic()
        self._frame_s = float(_SILENT_S)
        self._count: tuple[Count, int] | None = None
        """The encoder's latest, and the line that it belongs to."""
        self.failure: Exception | None = None

    def items(self, context: ProcessContext) -> Iterator[Piece | End | Probe]:
        thread = threading.Thread(target=self._read, name="camera", daemon=True)
        thread.start()
        while True:
            context.beat()
            context.shared.standing = self._feed.standing or self._is_silent()
            context.shared.last_lines_at = self._moved_at
            context.shared.drops_lines = self._feed.drops_lines
            self._watch_camera(context)
            self._stopped |= context.shared.stopping
            # Checked before the backlog, so that nothing can be added after it was seen empty.
            idle = not thread.is_alive() or (self._stopped and not self._feeding.locked())
            if item := self._backlog.take(0 if idle else POLL_MS / 1000):
                self._share_count(context)
                yield item
            elif idle:
                break
            else:
                yield Probe()
        yield from self._feed.finish()
        yield End(source_ended=not self._stopped and not self.failure)

    def _share_count(self, context: ProcessContext) -> None:
        if self._count:
            (count, line), shared = self._count, context.shared
            shared.encoder_origin_mm = count.mm - line * context.config.cameras[0].mm_per_line
            shared.encoder_wraps_at_mm = count.wraps_at_mm

    def _watch_camera(self, context: ProcessContext) -> None:
        if not isinstance(self._source, Reconnecting):
            return
        hung = self._source.hung and not self._stopped and not self.failure
        trouble = "The camera's driver hung." if hung else self._source.trouble
        context.shared.camera_trouble = trouble.encode(errors="replace")[:TROUBLE_BYTES]
        if hung:
            os._exit(_HUNG_STATUS)  # The supervisor starts a fresh process.

    def _is_silent(self) -> bool:
        silence = time.monotonic() - self._frame_at
        return self._source.live and silence > max(_SILENT_S, _SILENT_FRAMES * self._frame_s)

    def _read(self) -> None:
        try:
            for frame in self._source.frames(self._first_line):
                with self._feeding:
                    if self._stopped:
                        return
                    if frame:
                        self._take(frame)
        except Exception as error:  # Raised in the main thread, once what was read is judged.
            self.failure = error

    def _take(self, frame: Frame) -> None:
        now, line = time.monotonic(), self._feed.line
        if self._is_silent():
            self._backlog.put(Stood(line))
        self._frame_s = min(now - self._frame_at, 2 * self._frame_s + 1)
        self._frame_at, self.seams = now, frame.seams
        self.watcher(frame.pixels)
        if frame.encoder:
            self._count = frame.encoder, frame.first_line
        for item in self._feed.add(frame.first_line, frame.pixels):
            self._backlog.put(item)
        # Cloth that backs up adds no line, but it moves.
        if not self._feed.standing or self._feed.line > line:
            self._moved_at = now


def run_grabber(context: ProcessContext) -> None:
    cameras, wanted = context.config.cameras, context.config.inspection
    inspectors = [
        Queue(context, f"inspector-{number + 1}", sends=True, binds=True)
        for number in range(wanted.inspectors)
    ]
    credits = Queue(context, "credits", sends=False, binds=True)
    harness = context.harness
    source = (
        harness.source if harness else open_cameras(cameras, lambda: context.shared.stop_requested)
    )
    context.wait_for_start()
    if not (harness or resumes(cameras)):
        source = Reconnecting(source, context.shared.camera_trouble.decode(errors="replace"))
    flattener, credit, unjudged = Flattener(), Credit(None, 0, False), 0
    settings = Settings(tile_lines=wanted.tile_lines)
    encoder = all(camera.has_encoder for camera in cameras)
    most_repeats = _MOST_REPEATED_MM / cameras[0].mm_per_line
    reader = Reader(source, context.shared.first_line, encoder, wanted.tile_lines, most_repeats)
    reader.watcher = SnapshotWriter(context.sockets).take
    for number, item in enumerate(reader.items(context)):
        ready = flattener.flatten(item, reader.seams) if isinstance(item, Strip) else item
        # A probe takes no credit, or which style a tile meets would depend on timing.
        if not isinstance(item, Probe):
            unjudged += 1
            while unjudged > (
                settings.in_flight if credit.lasting else settings.in_flight_while_teaching
            ):
                if latest := credits.receive():
                    credit, unjudged = latest, unjudged - 1
        job = Job(number, ready, None, credit.generation)
        if isinstance(item, Strip):
            raw = item.pixels[item.above :][: item.count] if context.config.recent_cloth else None
            job = replace(job, style=credit.style, raw=raw)
        inspectors[number % len(inspectors)].send(job)
    while not context.shared.judged:  # Leaving sooner would take the queued jobs along.
        context.beat()
        time.sleep(0.01)
    if reader.failure:
        raise reader.failure
