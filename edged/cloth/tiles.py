"""Turns a strip into a tile: cropped to the cloth, in logarithms, with the light evened out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from edged.arrays import Floats, Pixels
from edged.cloth.edges import EdgeFollower, Edges
from edged.cloth.health import Trouble, detail, exposure_trouble
from edged.cloth.lamp import Joints, lamp_profile
from edged.cloth.strips import CELL, STILL_HALO, Strip

# The ragged outermost threads, which are half background.
FRINGE = 16
NARROWEST = 32
_USUAL_SELVEDGE = 64
_STEPS_PER_UNIT = 4096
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
    packed: NDArray[np.int16]

    @property
    def still(self) -> bool:
        """Whether it is part of one picture, and not of running cloth."""
        return self.halo == STILL_HALO

    def planes(self) -> Floats:
        """Log brightness, then for colour cloth log red and log blue over green. 0 is usual."""
        return self.packed * np.float32(1 / _STEPS_PER_UNIT)

    def across(self) -> Floats:
        """Where each column of cells is in the camera's view, from 0 to 1."""
        centres = self.left + CELL * (np.arange(self.packed.shape[2] // CELL) + 0.5)
        return (centres / self.edges.width).astype(np.float32)


class Flattener:
    def __init__(self) -> None:
        self._follower = EdgeFollower()
        self._last_seen: Edges | None = None
        self._lamps: Floats | None = None
        self._brightness = 0.0
        self._joints = Joints()

    def flatten(self, strip: Strip, seams: Sequence[int] = ()) -> Tile:
        pixels: Pixels = strip.pixels.astype(np.float32)
        grey: Pixels = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        edges = self._follower.follow(grey)
        # Without cloth there are no edges to find, so look where it was last seen.
        seen = (
            self._last_seen if self._last_seen and self._last_seen.width == edges.width else edges
        )
        if trouble := exposure_trouble(strip.pixels, seen.left, seen.right, self._brightness):
            self._follower = EdgeFollower()
        if not trouble or not exposure_trouble(strip.pixels, edges.left, edges.right, 0):
            self._last_seen = edges
        left = edges.left + FRINGE * edges.left_in_view
        right = edges.right - FRINGE * edges.right_in_view
        if right - left < NARROWEST:
            edges, left, right = Edges(0, edges.width, edges.width), 0, edges.width
        brightness = float(grey[:, left:right].mean()) + 1e-3
        level = brightness / np.iinfo(strip.pixels.dtype).max
        black = np.float32(_BLACK * brightness)
        planes = [np.log(grey[:, left:right] + black)]
        if pixels.ndim == 3:
            red, green, blue = (
                np.log(colour[:, left:right] + black) for colour in cv2.split(pixels)
            )
            planes += [red - green, blue - green]
        if inner := [x - left for x in seams if left + NARROWEST <= x <= right - NARROWEST]:
            # One dark camera among bright ones must not pass for cloth either.
            for start, stop in pairwise([left, *(x + left for x in inner), right]):
                trouble = trouble or exposure_trouble(strip.pixels, start, stop, 0)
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
        flat = np.stack(planes) - lamps[:, None]
        lamps[0] -= np.log(np.iinfo(strip.pixels.dtype).max)
        details = detail(flat[0])
        packed = (np.clip(flat, -7, 7, out=flat) * _STEPS_PER_UNIT).astype(np.int16)
        rows, columns = (0, -packed.shape[1] % CELL), (0, -packed.shape[2] % CELL)
        if rows[1] or columns[1]:
            packed = np.pad(packed, [(0, 0), rows, columns], "reflect")
            lamps = np.pad(lamps, [(0, 0), columns], "edge")
        place = strip.first_line, strip.count, strip.above, strip.halo, left, right - left
        return Tile(*place, edges, list(seams), lamps, trouble, details, packed)
