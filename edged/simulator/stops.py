"""How the camera's lines and the cloth's fall out of step when the loom stands or backs up."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edged.arrays import Floats

# Radians a line. A loom's frame shakes at several rates at once, and they never fall into step.
_SHAKES_ALONG, _SHAKES_ACROSS = (2.3, 0.37), (1.7, 0.53)


@dataclass(frozen=True)
class Stand:
    """The loom stands from camera line `first`, for `count` camera lines."""

    first: int
    count: int
    along: float = 0.0
    """The furthest that the cloth trembles, in lines."""
    across: float = 0.0
    """The same, in pixels."""

    def __post_init__(self) -> None:
        if min(self.first, self.count) < 0:
            raise ValueError("a stop's line and duration cannot be negative")
        if not (0 <= self.along <= 1 and 0 <= self.across <= 1):
            raise ValueError("trembling must be within 0 to 1")

    @property
    def legs(self) -> list[tuple[int, int]]:
        """(camera lines, lines of cloth that pass in them)."""
        return [(self.count, 0)]


@dataclass(frozen=True)
class Reversal:
    """From camera line `first`, the cloth backs up by `back` lines. Then it runs on."""

    first: int
    back: int
    speed: float = 1.0
    """While it backs up, as a share of the weaving speed."""
    pause: int = 0
    """Camera lines for which it stands at each turn."""

    def __post_init__(self) -> None:
        if min(self.first, self.pause) < 0 or self.back < 1 or self.speed <= 0:
            raise ValueError("a reversal needs a positive distance and speed, and no negative line")

    @property
    def legs(self) -> list[tuple[int, int]]:
        return [(self.pause, 0), (math.ceil(self.back / self.speed), -self.back), (self.pause, 0)]


Stop = Stand | Reversal | tuple[int, int]


class Stops:
    """A pair of numbers is a stand with no trembling."""

    def __init__(self, stops: Iterable[Stop]) -> None:
        listed = [Stand(*stop) if isinstance(stop, tuple) else stop for stop in stops]
        self._trembling = [s for s in listed if isinstance(s, Stand) and (s.along or s.across)]
        self.places: list[int] = []
        """The furthest line of cloth that had reached the camera at each stop."""
        knots, furthest = [(0, 0)], 0
        for stop in sorted(listed, key=lambda stop: stop.first):
            camera, cloth = knots[-1]
            if stop.first < camera:
                raise ValueError("a loom cannot stop while it is already standing")
            knots.append((stop.first, cloth + stop.first - camera))
            self.places.append(furthest := max(furthest, knots[-1][1]))
            for count, moved in stop.legs:
                knots.append((knots[-1][0] + count, knots[-1][1] + moved))
        self._camera, self._cloth = np.array(knots, np.int64).T
        if self._cloth.min() < 0:
            raise ValueError("cloth cannot back up beyond its first line")
        self._furthest = np.maximum.accumulate(self._cloth)

    def positions(self, first: int, count: int) -> Floats:
        """The line of cloth under each camera line, without trembling."""
        camera = np.arange(first, first + count, dtype=np.int64)
        beyond = np.maximum(camera - self._camera[-1], 0)
        return np.asarray(np.interp(camera, self._camera, self._cloth) + beyond)

    def cloth_lines(self, first: int, count: int) -> NDArray[np.int64]:
        return np.rint(self.positions(first, count)).astype(np.int64)

    def trembling(self, first: int, count: int) -> tuple[Floats, Floats]:
        """How far each camera line is out of place, along and across."""
        along, across = np.zeros((2, count))
        for stand in self._trembling:
            if first < stand.first + stand.count and stand.first < first + count:
                since = np.arange(first, first + count) - stand.first
                since *= (since > 0) & (since < stand.count)
                along += stand.along * np.sin(np.outer(_SHAKES_ALONG, since)).mean(axis=0)
                across += stand.across * np.sin(np.outer(_SHAKES_ACROSS, since)).mean(axis=0)
        return along, across

    def camera_line(self, cloth_line: int) -> int:
        knot = max(int(np.searchsorted(self._furthest, cloth_line)) - 1, 0)
        return int(self._camera[knot] + cloth_line - self._cloth[knot])
