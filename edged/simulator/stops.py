"""How the camera's lines and the cloth's fall out of step when the loom stands."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


class Stops:
    """Each stop is (camera line at which the loom stands, for how many camera lines)."""

    def __init__(self, stops: Iterable[tuple[int, int]]) -> None:
        self._stops = sorted(stops)
        if any(min(stop) < 0 for stop in self._stops):
            raise ValueError("a stop's line and duration cannot be negative")
        if any(sum(earlier) > later[0] for earlier, later in pairwise(self._stops)):
            raise ValueError("a loom cannot stop while it is already standing")
        self.places = [int(self.cloth_lines(line, 1)[0]) for line, _ in self._stops]
        """The line of cloth under the camera at each stop."""

    def cloth_lines(self, first: int, count: int) -> NDArray[np.int64]:
        camera = np.arange(first, first + count, dtype=np.int64)
        cloth = camera.copy()
        for line, duration in self._stops:
            cloth -= np.clip(camera - line, 0, duration)
        return cloth

    def camera_line(self, cloth_line: int) -> int:
        stood = zip(self.places, self._stops, strict=True)
        return cloth_line + sum(duration for place, (_, duration) in stood if place < cloth_line)
