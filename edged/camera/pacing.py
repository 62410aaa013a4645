"""Gives recorded or simulated frames the timing of a real loom."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from edged.camera.source import Frame


def paced(
    frames: Iterable[Frame],
    mm_per_line: float,
    speed_m_per_min: float | Literal["max"],
    *,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], object] = time.sleep,
) -> Iterator[Frame]:
    """Each frame when its last line would have arrived, counting from the first call."""
    if speed_m_per_min == "max":
        yield from frames
        return
    seconds_per_line = 60 * mm_per_line / (1000 * speed_m_per_min)
    start, first_line = clock(), None
    for frame in frames:
        first_line = frame.first_line if first_line is None else first_line
        # Measured from the start, so that delays do not add up.
        due = start + (frame.end - first_line) * seconds_per_line
        if (wait := due - clock()) > 0:
            sleep(wait)
        yield frame
