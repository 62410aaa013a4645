"""Writes one camera's frames to its folder, a few megabytes to a file."""

import threading
import time
from pathlib import Path

import numpy as np

from edged.camera.recording import write_lines
from edged.camera.source import Frame
from edged.commissioning.tap import Tap

FILE_BYTES = 4 << 20
# The most that a power cut can take.
_FILE_S = 30


class Spool(threading.Thread):
    def __init__(self, tap: Tap, folder: Path) -> None:
        super().__init__(name="spool", daemon=True)
        self.tap = tap
        self.lines = 0
        self.bytes = 0
        self.failure: Exception | None = None
        self._folder = folder
        self._held: list[Frame] = []
        self._held_bytes = 0
        self._due_at = 0.0

    def run(self) -> None:
        try:
            while not self.tap.exhausted:
                if frame := self.tap.take(1):
                    self._hold(frame)
                if self._held_bytes >= FILE_BYTES or time.monotonic() > self._due_at:
                    self._write()
            self._write()
        except Exception as error:  # For the main thread to raise.
            self.failure = error

    def _hold(self, frame: Frame) -> None:
        if self._held and not _continues(self._held[-1], frame):
            self._write()
        if not self._held:
            self._due_at = time.monotonic() + _FILE_S
        self._held.append(frame)
        self._held_bytes += frame.pixels.nbytes

    def _write(self) -> None:
        held, self._held, self._held_bytes = self._held, [], 0
        if held:
            pixels = np.concatenate([frame.pixels for frame in held])
            self.bytes += write_lines(self._folder, held[0].first_line, pixels)
            self.lines += len(pixels)


def _continues(last: Frame, frame: Frame) -> bool:
    return (
        frame.first_line == last.first_line + len(last.pixels)
        and frame.pixels.shape[1:] == last.pixels.shape[1:]
        and frame.pixels.dtype == last.pixels.dtype
    )
