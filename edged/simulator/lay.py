"""Which point of the flat, regular cloth each pixel shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edged.arrays import Floats
from edged.simulator.cloth import Cloth
from edged.simulator.faults import Fault
from edged.simulator.noise import Positions, Ripple, Smooth, Sway

# Warping is smooth, so it is worked out on a grid this many pixels apart.
GRID = 8
# Yarns never lie quite straight or evenly spaced: standard deviations in pixels.
YARN_WOBBLE = 0.28
END_SPACING = 0.2
PICK_SPACING = 0.16
WRONG_WEFT_PICKS_LOST = 0.2


@dataclass(frozen=True)
class Places:
    """Cloth coordinates of a block's pixels.

    `along` counts from `origin`, which keeps float32 exact however long the roll.
    """

    across: Floats
    along: Floats
    origin: int


class Lay:
    """Wander, skew, stretch and distortion."""

    def __init__(self, cloth: Cloth, faults: Sequence[Fault]) -> None:
        self._cloth = cloth
        self._wrong_wefts = [fault for fault in faults if fault.type == "wrong_weft"]
        seed, columns = cloth.seed, np.arange(cloth.width)
        self._wander = Sway(seed, "wander", max(8000, 80 * cloth.wander))
        self._tension = Sway(seed, "tension", 2500)
        self._pick_spacing = Ripple(seed, "pick spacing", 5)
        end_spacing = END_SPACING * Ripple(seed, "end spacing", 6).at(columns)
        self._across = (columns + end_spacing).astype(np.float32)
        self._slant = (cloth.skew * (cloth.width / 2 - columns)).astype(np.float32)

        grid = np.arange(-GRID, cloth.width + 2 * GRID, GRID)
        # Larger distortions are broader too, or the cloth would fold over itself.
        scales = {"wobble": (YARN_WOBBLE, 20.0)}
        if cloth.distortion:
            scales["distortion"] = (cloth.distortion, max(64.0, 24 * cloth.distortion))
        self._warpings = {
            axis: [
                (size, Smooth(seed, f"{name} {axis}", (cell, cell), grid))
                for name, (size, cell) in scales.items()
            ]
            for axis in ("across", "along")
        }
        self.reach = math.ceil(cloth.wander + 6 * cloth.distortion) + 16
        """How much cloth beyond each side of the picture can come into view."""

    def wander(self, lines: Positions) -> Floats:
        """How far to the right the cloth has moved."""
        return (self._cloth.wander * self._wander.at(lines)).astype(np.float32)

    def places(self, first: int, count: int) -> Places:
        lines = np.arange(first, first + count)
        woven = lines + self._cloth.stretch / self._tension.steepest * self._tension.at(lines)
        woven += PICK_SPACING * self._pick_spacing.at(lines)
        for fault in self._wrong_wefts:
            lost = min(WRONG_WEFT_PICKS_LOST * fault.contrast, 0.6)
            woven -= lost * np.clip(lines - fault.y, 0, fault.length)
        origin = math.floor(woven[0])

        across = self._warping("across", first, count) + self._across
        if self._cloth.wander:
            across -= self.wander(lines)[:, None]
        along = self._warping("along", first, count) + (woven - origin).astype(np.float32)[:, None]
        if self._cloth.skew:
            along += self._slant
        return Places(across, along, origin)

    def _warping(self, axis: str, first: int, count: int) -> Floats:
        grid = np.arange(first - GRID, first + count + GRID, GRID)
        coarse = np.sum([size * field.at(grid) for size, field in self._warpings[axis]], axis=0)
        fine = np.asarray(cv2.resize(coarse, None, fx=GRID, fy=GRID), np.float32)
        return fine[GRID : GRID + count, GRID : GRID + self._cloth.width]
