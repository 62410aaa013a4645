"""Turns a strip into a tile: cropped to the cloth, and with the light on it measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from edged.arrays import Floats, Pixels, bands
from edged.cloth.edges import WIDEST_SELVEDGE, EdgeFollower, Edges
from edged.cloth.health import Trouble, detail, exposure_trouble
from edged.cloth.lamp import Joints, lamp_profile
from edged.cloth.strips import CELL, STILL_HALO, Strip

# The ragged outermost threads, which are half background.
FRINGE = 16
NARROWEST = 32
_USUAL_SELVEDGE = 64
# Keeps the logarithm of black finite, as a share of the cloth's brightness.
_BLACK = 0.08


@dataclass(frozen=True)
class Tile:
    """`count` lines from `first_line`, which is row `above`. Column 0 is the camera's `left`."""

    first_line: int
    count: int
    above: int
    halo: int
    left: int
    columns: int
    """How many columns are cloth. Rows and columns are padded to whole cells."""
    edges: Edges
    seams: list[int]
    """The camera's columns at which one camera gives way to the next."""
    lamps: Floats
    """(plane, column): the light that was taken out, with full scale at 0."""
    trouble: Trouble | None
    detail: Floats
    pixels: Pixels
    """The camera's own. Whoever needs `planes` works them out, so the grabber stays light."""
    black: float
    levels: Floats
    """(plane, column): the lamps in the pixels' own scale, with each camera's gain."""
    zoom: float = 1
    """How many of the camera's pixels make one of these. `left` and `first_line` are unscaled."""

    @property
    def still(self) -> bool:
        """Whether it is part of one picture, and not of running cloth."""
        return self.halo == round(STILL_HALO / self.zoom)

    @property
    def width(self) -> int:
        """With the padding."""
        return int(self.pixels.shape[1])

    @property
    def end(self) -> int:
        """The line after its last."""
        return self.first_line + self.count

    @property
    def own_lines(self) -> slice:
        return slice(self.above, self.above + self.count)

    @property
    def body(self) -> slice:
        """The columns of cells that no selvedge reaches."""
        cells = self.width // CELL
        widest = min(round(WIDEST_SELVEDGE / self.zoom) // CELL, cells // 3)
        return slice(widest * self.edges.left_in_view, cells - widest * self.edges.right_in_view)

    @property
    def body_px(self) -> slice:
        return slice(self.body.start * CELL, self.body.stop * CELL)

    def planes(self, rows: slice = slice(None), columns: slice = slice(None)) -> Floats:
        """Log brightness, then for colour cloth log red and log blue over green. 0 is usual."""
        pixels, levels = self.pixels[rows, columns], self.levels[:, None, columns]
        planes = np.empty((len(levels), *pixels.shape[:2]), np.float32)
        for band in bands(pixels):
            np.subtract(_logarithms(pixels[band], self.black), levels, out=planes[:, band])
        return planes

    def across(self) -> Floats:
        """Where each column of cells is in the camera's view, from 0 to 1."""
        return _across(self.left, self.width // CELL, CELL * self.zoom, self.edges.width)


@lru_cache(32)
def _across(left: int, cells: int, cell_px: float, view: int) -> Floats:
    return np.asarray((left + cell_px * (np.arange(cells) + 0.5)) / view, np.float32)


def _logarithms(pixels: Pixels, black: float) -> Floats:
    if pixels.ndim == 2 and pixels.dtype == np.uint8:
        return np.asarray(cv2.LUT(pixels, np.log(np.arange(256, dtype=np.float32) + black))[None])
    lifted = pixels.astype(np.float32)
    lifted += black
    if lifted.ndim == 2:
        return np.asarray(np.log(lifted, out=lifted)[None])
    red, green, blue = cv2.split(lifted)
    return np.asarray(np.log(np.stack([as_grey(lifted), red / green, blue / green])))


def as_grey(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _mean_line(pixels: Pixels) -> Floats:
    total = cv2.reduce(pixels, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32F)
    return np.asarray(total / np.float32(len(pixels)))


class Flattener:
    def __init__(self) -> None:
        self._follower = EdgeFollower()
        self._last_seen: Edges | None = None
        self._lamps: Floats | None = None
        self._brightness = 0.0
        self._joints = Joints()

    def flatten(self, strip: Strip, seams: Sequence[int] = ()) -> Tile:
        pixels, line = strip.pixels, _mean_line(strip.pixels)
        grey, grey_line = as_grey(pixels), as_grey(line)[0]
        edges = self._follower.follow(grey, grey_line)
        # Without cloth there are no edges to find, so look where it was last seen.
        seen = (
            self._last_seen if self._last_seen and self._last_seen.width == edges.width else edges
        )
        if trouble := exposure_trouble(pixels, seen.left, seen.right, self._brightness):
            self._follower = EdgeFollower()
        if not trouble or not exposure_trouble(pixels, edges.left, edges.right, 0):
            self._last_seen = edges
        left = edges.left + FRINGE * edges.left_in_view
        right = edges.right - FRINGE * edges.right_in_view
        if right - left < NARROWEST:
            edges, left, right = Edges(0, edges.width, edges.width), 0, edges.width
        brightness = float(grey_line[left:right].mean()) + 1e-3
        level = brightness / np.iinfo(pixels.dtype).max
        black = _BLACK * brightness
        uneven = _logarithms(line[:, left:right], black)
        planes = list(uneven)
        if inner := [x - left for x in seams if left + NARROWEST <= x <= right - NARROWEST]:
            # One dark camera among bright ones must not pass for cloth either.
            for start, stop in pairwise([left, *(x + left for x in inner), right]):
                trouble = trouble or exposure_trouble(pixels, start, stop, 0)
            planes = self._joints.smooth(planes, inner, left, edges.width, learn=not trouble)
        known = self._lamps is not None and self._lamps.shape == (len(planes), edges.width)
        before = self._lamps[:, left:right] if known and self._lamps is not None else [None] * 3
        usual = min(_USUAL_SELVEDGE, (right - left) // 6)
        selvedges = usual * edges.left_in_view, usual * edges.right_in_view
        lamps = np.array(
            [lamp_profile(*pair, selvedges) for pair in zip(planes, before, strict=False)]
        )
        if not trouble:
            self._lamps = np.pad(lamps, [(0, 0), (left, edges.width - right)], "edge")
            self._brightness = level
        levels = lamps + (uneven - planes)[:, 0]
        lamps[0] -= np.log(np.iinfo(pixels.dtype).max)
        details = detail(grey[:, left:right], black)
        rows, columns = -len(pixels) % CELL, (left - right) % CELL
        cut = cv2.copyMakeBorder(pixels[:, left:right], 0, rows, 0, columns, cv2.BORDER_REFLECT_101)
        padded = np.minimum(np.arange(cut.shape[1]), right - left - 1)
        lamps, levels = lamps[:, padded], levels[:, padded]
        place = strip.first_line, strip.count, strip.above, strip.halo, left, right - left
        return Tile(*place, edges, list(seams), lamps, trouble, details, cut, black, levels)
