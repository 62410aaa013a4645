"""Turns a strip into a tile: cropped to the cloth, in logarithms, with the light evened out."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edged.arrays import Floats, Pixels
from edged.cloth.edges import EdgeFollower, Edges
from edged.cloth.strips import CELL, Strip

# The ragged outermost threads, which are half background.
FRINGE = 16
NARROWEST = 32
_STEPS_PER_UNIT = 4096
# Keeps the logarithm of black finite, as a share of the cloth's brightness.
_BLACK = 0.08
_COLUMNS_PER_BEND = 512


@dataclass(frozen=True)
class Tile:
    """`count` lines from `first_line`, which is row `above`. Column 0 is the camera's `left`."""

    first_line: int
    count: int
    above: int
    left: int
    columns: int
    """How many columns are cloth. Rows and columns are padded to whole cells."""
    edges: Edges
    light: float
    """The logarithm of the brightness that was taken out, with full scale at 0."""
    packed: NDArray[np.int16]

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

    def flatten(self, strip: Strip) -> Tile:
        pixels: Pixels = strip.pixels.astype(np.float32)
        grey: Pixels = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        edges = self._follower.follow(grey)
        left = edges.left + FRINGE * edges.left_in_view
        right = edges.right - FRINGE * edges.right_in_view
        if right - left < NARROWEST:
            edges, left, right = Edges(0, edges.width, edges.width), 0, edges.width
        brightness = float(grey[:, left:right].mean()) + 1e-3
        black = np.float32(_BLACK * brightness)
        planes = [np.log(grey[:, left:right] + black)]
        if pixels.ndim == 3:
            red, green, blue = (
                np.log(colour[:, left:right] + black) for colour in cv2.split(pixels)
            )
            planes += [red - green, blue - green]
        lamps = [_lamp_profile(plane) for plane in planes]
        flat = np.stack([plane - lamp for plane, lamp in zip(planes, lamps, strict=True)])
        packed = (np.clip(flat, -7, 7, out=flat) * _STEPS_PER_UNIT).astype(np.int16)
        padding = [(0, 0), (0, -packed.shape[1] % CELL), (0, -packed.shape[2] % CELL)]
        if padding != [(0, 0)] * 3:
            packed = np.pad(packed, padding, "reflect")
        light = float(lamps[0].mean() - np.log(np.iinfo(strip.pixels.dtype).max))
        return Tile(
            strip.first_line, strip.count, strip.above, left, right - left, edges, light, packed
        )


def _lamp_profile(plane: Floats) -> Floats:
    """A curve across the width, too stiff to follow a stain, a stripe or a running fault."""
    width = plane.shape[1]
    means = cv2.resize(plane.mean(axis=0)[None], (width // 8, 1), interpolation=cv2.INTER_AREA)[0]
    degree = min(2 + width // _COLUMNS_PER_BEND, 12, len(means) // 8)
    basis = np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, len(means)), degree)
    weights = np.ones(len(means))
    for _ in range(4):
        weighted = basis.T * weights
        curve = basis @ np.linalg.solve(weighted @ basis, weighted @ means)
        misfit = np.abs(means - curve)
        weights = 1 / (1 + (misfit / (3 * np.median(misfit) + 1e-4)) ** 2)
    return np.asarray(cv2.resize(curve[None].astype(np.float32), (width, 1))[0])
