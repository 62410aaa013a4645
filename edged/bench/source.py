"""A camera that plays a loop of cloth from memory, at a pace that another process sets."""

import ctypes
import time
from collections.abc import Iterator
from multiprocessing.sharedctypes import RawValue

import numpy as np

from edged.arrays import Pixels
from edged.camera.source import Frame


class Pace(ctypes.Structure):
    _fields_ = (
        ("begun", ctypes.c_bool),
        ("fed", ctypes.c_int64),
        ("from_line", ctypes.c_int64),
        ("from_s", ctypes.c_double),
        ("lines_per_s", ctypes.c_double),  # At 0, as fast as lines are taken.
    )

    def due(self, line: int) -> float:
        """When all lines before this one have passed the camera."""
        return float(self.from_s + (line - self.from_line) / self.lines_per_s)


class LoopSource:
    # It waits for the daemon, so no cloth is shed. Lateness shows as latency instead.
    live = False

    def __init__(self, loop: Pixels, frame_lines: int) -> None:
        self.pace: Pace = RawValue(Pace)
        self._length, self._frame_lines = len(loop), frame_lines
        # With the start again at the end, every frame is a view.
        self._pixels = np.take(loop, np.arange(len(loop) + frame_lines), axis=0, mode="wrap")
        self._pixels.flags.writeable = False

    def frames(self, first_line: int = 0) -> Iterator[Frame]:
        pace, line = self.pace, first_line
        while not pace.begun:
            time.sleep(0.01)
        while True:
            top, pace.fed = line % self._length, line + self._frame_lines
            if pace.lines_per_s:
                time.sleep(max(pace.due(pace.fed) - time.monotonic(), 0))
            yield Frame(line, self._pixels[top : top + self._frame_lines])
            line += self._frame_lines

    def due(self, needed: int) -> float:
        """When the frame is due that completes the lines before `needed`."""
        return self.pace.due(-(-needed // self._frame_lines) * self._frame_lines)
