"""Accounts for every line that a camera numbers: it is in a strip, skipped, or a repeat."""

from collections.abc import Iterable, Iterator

from edged.arrays import Pixels
from edged.cloth.standing import StandingFilter
from edged.cloth.strips import TILE_LINES, Skipped, Slider, Stood, Strip
from edged.cloth.tiles import NARROWEST
from edged.errors import EdgedError

Piece = Strip | Skipped | Stood

LOST = "lines lost by the camera"


class Feed:
    """Takes the camera's line numbers, and gives out the cloth's."""

    def __init__(
        self, first_line: int = 0, encoder: bool = False, tile_lines: int = TILE_LINES
    ) -> None:
        self._filter = StandingFilter()
        self._slider = Slider(tile_lines=tile_lines)
        self._stands = 0
        self._encoder = encoder
        self._camera_line = self._cloth_line = first_line

    @property
    def line(self) -> int:
        """The next line of cloth."""
        return self._cloth_line

    @property
    def standing(self) -> bool:
        return self._filter.standing

    def add(self, first_line: int, pixels: Pixels) -> Iterator[Piece]:
        if pixels.shape[1] < NARROWEST:
            raise EdgedError(
                f"cameras: lines have {pixels.shape[1]} pixels, and need at least {NARROWEST}"
            )
        if (again := self._camera_line - first_line) > 0:  # The cloth backed up.
            first_line, pixels = self._camera_line, pixels[again:]
        if not len(pixels):
            return
        if (lost := first_line - self._camera_line) > 0:
            yield from self.finish()
            yield Skipped(self._cloth_line, lost, LOST)
            self._cloth_line += lost
        self._camera_line = first_line + len(pixels)
        yield from self._slide([pixels] if self._encoder else self._filter.moving(pixels))

    def finish(self) -> Iterator[Piece]:
        yield from self._slide(self._filter.release())
        yield from self._slider.finish()

    def _slide(self, runs: Iterable[Pixels]) -> Iterator[Piece]:
        for pixels in runs:
            if self._stands != self._filter.stands:
                self._stands = self._filter.stands
                yield Stood(self._cloth_line)
            self._cloth_line += len(pixels)
            yield from self._slider.add(self._cloth_line - len(pixels), pixels)
