"""Pinholes: points of backlight through a sound weave. They are bright, and no defect."""

import cv2
import numpy as np

from edged.arrays import Floats, Mask
from edged.cloth.strips import CELL

# A pinhole outshines the brightest threads by this factor.
_GLARE = 1.2
_AROUND = np.pad(np.zeros((3, 3), np.uint8), 2, constant_values=1)


def highlight_sd(picture: Floats) -> float:
    """How bright the brightest threads are, in a picture whose sd is 1."""
    return float(np.clip(np.quantile(picture, 0.997), 1.7, 2.5))


def pinhole_light(shade: Floats, highlights: Floats, size: int) -> Floats:
    """The excess brightness of points that are shorter than `size` pixels both ways."""
    size |= 1
    across = cv2.morphologyEx(shade, cv2.MORPH_OPEN, np.ones((1, size), np.uint8))
    along = cv2.morphologyEx(shade, cv2.MORPH_OPEN, np.ones((size, 1), np.uint8))
    level = np.maximum(cv2.max(across, along), highlights)
    return np.asarray(np.maximum(shade - level, 0))


def lone_pinholes(shade: Floats, light: Floats, highlights: Floats) -> Mask:
    """The cells that a lone pinhole disturbs. One among its equals may be a missing thread."""
    peak, excess = cell_peaks(shade), cell_peaks(light)
    glare = _GLARE * highlights[::CELL]
    ordinary = np.maximum(np.minimum(0.85 * peak, 1.1 * glare), 0.5 * peak)
    lone = (peak > glare) & (excess > 0.15 * peak) & (cv2.dilate(peak, _AROUND) < ordinary)
    return np.asarray(cv2.dilate(lone.view(np.uint8), np.ones((3, 3), np.uint8)) > 0)


def cell_peaks(plane: Floats) -> Floats:
    spread = cv2.dilate(plane, np.ones((CELL, CELL), np.uint8))
    return np.ascontiguousarray(spread[CELL // 2 :: CELL, CELL // 2 :: CELL], np.float32)


def patch_over(cell_map: Floats, hidden: Mask) -> Floats:
    """Gives hidden cells the mean of those around them, which a real fault would have raised."""
    if not hidden.any():
        return cell_map
    seen = (~hidden).astype(np.float32)
    weight = cv2.blur(seen, (5, 5))
    around = cv2.blur(cell_map * seen, (5, 5)) / (weight + 1e-6)
    return np.where(hidden & (weight > 0.01), around, cell_map)
