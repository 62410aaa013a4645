"""A tile: some lines of the cloth, cropped to its edges, with the light on them."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from edged.cloth.blanks import Blank
from edged.cloth.edges import WIDEST_SELVEDGE, Edges
from edged.cloth.health import Trouble
from edged.cloth.lamp import stiff_curve
from edged.cloth.strips import CELL, STILL_HALO
from edged.util.arrays import Floats, Mask, Pixels, bands

# The ragged outermost threads, which are half background.
FRINGE = 16
NARROWEST = 32
USUAL_SELVEDGE = 64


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
    level: float
    """The cloth's, as a share of full scale."""
    blanks: list[Blank]
    """Within the edges. Their pixels have been replaced by cloth, and must not be judged."""
    outside: list[float | None]
    """The level just beyond the left and the right edge."""
    background: float | None
    """The level of what lies behind the cloth, if that has been in view."""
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

    @cached_property
    def body(self) -> slice:
        """The columns of cells that no selvedge reaches."""
        cells = self.width // CELL
        widest = min(round(WIDEST_SELVEDGE / self.zoom) // CELL, cells // 3)
        return slice(widest * self.edges.left_in_view, cells - widest * self.edges.right_in_view)

    @cached_property
    def body_px(self) -> slice:
        return slice(self.body.start * CELL, self.body.stop * CELL)

    def planes(self, rows: slice = slice(None), columns: slice = slice(None)) -> Floats:
        """Log brightness, then for colour cloth log red and log blue over green. 0 is usual."""
        pixels, levels = self.pixels[rows, columns], self.levels[:, None, columns]
        planes = np.empty((len(levels), *pixels.shape[:2]), np.float32)
        for band in bands(pixels):
            np.subtract(logarithms(pixels[band], self.black), levels, out=planes[:, band])
        return planes

    def hidden_cells(self, blank: Blank) -> slice:
        """The columns of cells that a blank and its fringes touch."""
        sides = blank.left - FRINGE, blank.right + FRINGE
        start, stop = ((x - self.left) / (CELL * self.zoom) for x in sides)
        return slice(max(math.floor(start), 0), max(math.ceil(stop), 0))

    def across(self) -> Floats:
        """Where each column of cells is in the camera's view, from 0 to 1."""
        return _across(self.left, self.width // CELL, CELL * self.zoom, self.edges.width)


@lru_cache(32)
def _across(left: int, cells: int, cell_px: float, view: int) -> Floats:
    return np.asarray((left + cell_px * (np.arange(cells) + 0.5)) / view, np.float32)


def logarithms(pixels: Pixels, black: float) -> Floats:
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


def patched(pixels: Pixels, hidden: Mask) -> Pixels:
    """With cloth from elsewhere on the same lines in place of the `hidden` (row, column) pixels.

    A large white or black patch would otherwise upset what is measured all around it.
    """
    clear = np.flatnonzero(~hidden.any(axis=0))
    if len(clear) < NARROWEST:
        return pixels
    width, levels = pixels.shape[1], np.log(as_grey(pixels).mean(axis=0)[clear] + 1)
    curve = stiff_curve(clear.astype(float), levels, 1, width)
    light = np.interp(np.arange(width), clear, curve[clear])
    body = clear[len(clear) // 6 : -(len(clear) // 6)]  # No selvedge.
    rows, columns = np.nonzero(hidden)
    sources = body[columns % len(body)]
    cloth = np.atleast_3d(pixels)[rows, sources] * np.exp(light[columns] - light[sources])[:, None]
    whole = pixels.copy()
    np.atleast_3d(whole)[rows, columns] = cloth.clip(0, np.iinfo(pixels.dtype).max)
    return whole


def body_columns(columns: int, edges: Edges) -> Mask:
    """Those that lie beyond a selvedge of the usual width."""
    usual, body = min(USUAL_SELVEDGE, columns // 6), np.zeros(columns, bool)
    body[usual * edges.left_in_view : columns - usual * edges.right_in_view] = True
    return body
