"""Pinholes: points of backlight through a sound weave. They are bright, and no defect."""

import cv2
import numpy as np

from edged.arrays import Floats, Mask
from edged.cloth.strips import CELL

# A pinhole outshines the brightest threads by this share.
_GLARE = 0.28
# One pinhole touches at most four cells. More than that in this square may be a missing thread.
_NEIGHBOURHOOD = np.ones((9, 9), np.float32)
_CELLS_OF_ONE = 4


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


def lone_pinholes(light: Floats, highlights: Floats) -> Mask:
    """The cells whose measurements a lone pinhole disturbs."""
    glaring = (light > _GLARE * highlights).view(np.uint8)
    cells = cv2.dilate(glaring, np.ones((CELL, CELL), np.uint8))[
        CELL // 2 :: CELL, CELL // 2 :: CELL
    ]
    nearby = cv2.filter2D(cells, -1, _NEIGHBOURHOOD, borderType=cv2.BORDER_CONSTANT)
    lone = np.where(nearby <= _CELLS_OF_ONE, cells, 0)
    return np.asarray(cv2.dilate(lone, np.ones((3, 3), np.uint8)) > 0)


def patch_over(cell_map: Floats, hidden: Mask) -> Floats:
    """Gives hidden cells the mean of those around them, which a real fault would have raised."""
    if not hidden.any():
        return cell_map
    seen = (~hidden).astype(np.float32)
    weight = cv2.blur(seen, (5, 5))
    around = cv2.blur(cell_map * seen, (5, 5)) / (weight + 1e-6)
    return np.where(hidden & (weight > 0.01), around, cell_map)
