"""Reads the camera in a thread, since it can block for long and must never wait for us."""

import os
import threading
import time
from collections.abc import Iterator

from edged.camera.reconnecting import Reconnecting
from edged.camera.source import Frame, Source
from edged.cloth.feed import Feed, Piece
from edged.cloth.strips import TILE_LINES, Stood
from edged.daemon.backlog import Backlog
from edged.daemon.stage import TROUBLE_BYTES, Stage
from edged.daemon.wire import POLL_MS, End, Probe

# With an encoder, a standing loom sends nothing: for this long, and for this many frames' time.
_SILENT_S, _SILENT_FRAMES = 3, 3
_HUNG_STATUS = 3


class Reader:
    def __init__(self, source: Source, first_line: int, encoder: bool, tile_lines: int) -> None:
        self._source = source
        self._first_line = first_line
        self.seams: tuple[int, ...] = ()
        self._backlog = Backlog(source.live, tile_lines // TILE_LINES)
        self._feed = Feed(first_line, encoder, tile_lines)
        self._feeding = threading.Lock()
        self._stopped = False
        self._frame_at = self._moved_at = time.monotonic()
        self._frame_s = float(_SILENT_S)
        self._count = 0.0, 0.0
        """The encoder's, in millimetres, and when it was read."""
        self.failure: Exception | None = None

    def items(self, stage: Stage) -> Iterator[Piece | End | Probe]:
        thread = threading.Thread(target=self._read, name="camera", daemon=True)
        thread.start()
        while True:
            stage.beat()
            stage.board.standing = self._feed.standing or self._is_silent()
            stage.board.last_lines_at = self._moved_at
            self._watch_camera(stage)
            self._stopped |= stage.board.stopping
            # Checked before the backlog, so that nothing can be added after it was seen empty.
            idle = not thread.is_alive() or (self._stopped and not self._feeding.locked())
            if item := self._backlog.take(0 if idle else POLL_MS / 1000):
                stage.board.encoder_mm, stage.board.encoder_read_at = self._count
                yield item
            elif idle:
                break
            else:
                yield Probe()
        yield from self._feed.finish()
        yield End(source_ended=not self._stopped and not self.failure)

    def _watch_camera(self, stage: Stage) -> None:
        if not isinstance(self._source, Reconnecting):
            return
        hung = self._source.hung and not self._stopped and not self.failure
        trouble = "The camera's driver hung." if hung else self._source.trouble
        stage.board.camera_trouble = trouble.encode(errors="replace")[:TROUBLE_BYTES]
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
        if frame.encoder_mm is not None:
            self._count = frame.encoder_mm, now
        for item in self._feed.add(frame.first_line, frame.pixels):
            self._backlog.put(item)
        # Cloth that backs up adds no line, but it moves.
        if not self._feed.standing or self._feed.line > line:
            self._moved_at = now
