"""Accounts for every line that a camera numbers: each ends up in a strip, or is skipped."""

from collections.abc import Iterator

from edged.arrays import Pixels
from edged.cloth.strips import Skipped, Slider, Strip
from edged.cloth.tiles import NARROWEST
from edged.errors import EdgedError

LOST = "lines lost by the camera"


class Feed:
    def __init__(self) -> None:
        self._slider = Slider()
        self._expected = 0

    def add(self, first_line: int, pixels: Pixels) -> Iterator[Strip | Skipped]:
        if pixels.shape[1] < NARROWEST:
            raise EdgedError(
                f"cameras: lines have {pixels.shape[1]} pixels, and need at least {NARROWEST}"
            )
        if first_line > self._expected:
            yield from self._slider.finish()
            yield Skipped(self._expected, first_line - self._expected, LOST)
        self._expected = first_line + len(pixels)
        yield from self._slider.add(first_line, pixels)

    def finish(self) -> Iterator[Strip | Skipped]:
        return self._slider.finish()
