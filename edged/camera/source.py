"""What every camera hands to the grabber."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from edged.arrays import Pixels


@dataclass(frozen=True)
class Frame:
    """Consecutive lines. Numbers count from 0; a jump between frames is cloth that was lost."""

    first_line: int
    pixels: Pixels


class Source(Protocol):
    """A camera. `frames` ends only when a recording does."""

    @property
    def live(self) -> bool:
        """True if the cloth moves on whether or not inspection keeps up."""

    def frames(self, first_line: int = 0) -> Iterator[Frame]:
        """Numbered from `first_line`, which is also where a recording is taken up again."""
