"""Accounts for every line that a camera numbers: it is in a strip, skipped, or a repeat."""

from collections.abc import Iterable, Iterator

from edged.arrays import Pixels
from edged.cloth.standing import StandingFilter
from edged.cloth.strips import Skipped, Slider, Strip
from edged.cloth.tiles import NARROWEST
from edged.errors import EdgedError

LOST = "lines lost by the camera"


class Feed:
    """Takes the camera's line numbers, and gives out the cloth's."""

    def __init__(self) -> None:
        self._filter = StandingFilter()
        self._slider = Slider()
        self._camera_line = self._cloth_line = 0

    @property
    def standing(self) -> bool:
        return self._filter.standing

    def add(self, first_line: int, pixels: Pixels) -> Iterator[Strip | Skipped]:
        if pixels.shape[1] < NARROWEST:
            raise EdgedError(
                f"cameras: lines have {pixels.shape[1]} pixels, and need at least {NARROWEST}"
            )
        if (lost := first_line - self._camera_line) > 0:
            yield from self.finish()
            yield Skipped(self._cloth_line, lost, LOST)
            self._cloth_line += lost
        self._camera_line = first_line + len(pixels)
        yield from self._slide(self._filter.moving(pixels))

    def finish(self) -> Iterator[Strip | Skipped]:
        yield from self._slide(self._filter.release())
        yield from self._slider.finish()

    def _slide(self, runs: Iterable[Pixels]) -> Iterator[Strip | Skipped]:
        for pixels in runs:
            self._cloth_line += len(pixels)
            yield from self._slider.add(self._cloth_line - len(pixels), pixels)
