"""What every camera hands to the grabber."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from edged.arrays import Pixels

IDLE_S = 2


class CameraLostError(Exception):
    """The camera is absent, unplugged or hung. It will be opened again."""


@dataclass(frozen=True)
class Frame:
    """Consecutive lines.

    A jump forward between frames is cloth that was lost. Numbers that come again are cloth that
    backed up, and are passed over. The pixels belong to the receiver, and fill their type's range.
    """

    first_line: int
    pixels: Pixels
    seams: tuple[int, ...] = ()
    """The columns at which one camera's picture gives way to the next's."""


class Source(Protocol):
    """A camera. `frames` ends only when a recording does."""

    @property
    def live(self) -> bool:
        """True if the cloth moves on whether or not inspection keeps up."""

    def frames(self, first_line: int = 0) -> Iterator[Frame | None]:
        """Opens the camera, and lets it go when the iterator is closed.

        Lines are numbered from `first_line`, which is also where a recording is taken up again.
        Hardware that answers but has no lines yields None, at least every IDLE_S. It raises
        CameraLostError if it may come back, and EdgedError if someone must put it right.
        """
