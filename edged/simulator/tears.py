"""Edges that are torn away. They move with the cloth."""

from dataclasses import dataclass
from typing import Literal

from edged.simulator.cloth import Cloth


@dataclass(frozen=True)
class Tear:
    """`width` px of cloth are gone from one edge, for `length` lines of cloth from line `y`."""

    side: Literal["left", "right"]
    y: int
    length: int
    width: int

    def __post_init__(self) -> None:
        if self.side not in ("left", "right"):
            raise ValueError(f"side must be left or right, not {self.side!r}")
        if self.y < 0 or min(self.length, self.width) < 1:
            raise ValueError("a tear needs a positive size, and no negative line")

    def rows(self, first: int, count: int) -> slice | None:
        """Which of `count` lines of cloth from `first` are torn."""
        top, bottom = max(self.y - first, 0), min(self.y + self.length - first, count)
        return slice(top, bottom) if top < bottom else None

    def bare(self, cloth: Cloth) -> slice:
        """The columns in which the background shows, up to the side of the picture."""
        left, right = cloth.edges
        if self.side == "left":
            return slice(0, left + self.width)
        return slice(max(right - self.width, 0), cloth.width)
