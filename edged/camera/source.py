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
    encoder_mm: float | None = None
    """The camera's own count of the cloth, which goes on while edged does not."""

    @property
    def end(self) -> int:
        """The line after its last."""
        return self.first_line + len(self.pixels)

    def cut(self, height: int, wanted: int = 0) -> Iterator["Frame"]:
        """Frames of up to `height` lines, leaving out those before line `wanted`."""
        for top in range(max(wanted - self.first_line, 0), len(self.pixels), height):
            # A view would keep the whole picture in memory for as long as the frame lives.
            yield Frame(self.first_line + top, self.pixels[top : top + height].copy(), self.seams)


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
