"""Pinholes: points of backlight through a sound weave. They are bright, and no defect."""

import cv2
import numpy as np

from edged.arrays import Floats, Mask, Pixels
from edged.cloth.strips import CELL
from edged.features.graphs import as_bytes

# A pinhole outshines the brightest threads by this factor.
_GLARE = 1.2
# They are sought in bytes that start at the cloth's mean, to leave room for the brightest.
_STEPS_PER_SD = 8
_AROUND = np.pad(np.zeros((3, 3), np.uint8), 2, constant_values=1)


def highlight_sd(picture: Floats) -> float:
    """How bright the brightest threads are, in a picture whose sd is 1."""
    return float(np.clip(np.quantile(picture, 0.997), 1.7, 2.5))


def dim_pinholes(shade: Floats, contrast: Floats, highlights: float, size: int) -> Mask:
    """Changes `shade`, whose columns have the sds `contrast`. Gives the cells to disregard."""
    lit = as_bytes(shade, _STEPS_PER_SD / contrast, 0)
    picture = without_pinholes(lit, highlights, size)
    dimmed = np.flatnonzero(picture != lit)
    shade.put(dimmed, picture.take(dimmed) * contrast[dimmed % len(contrast)] / _STEPS_PER_SD)
    return _lone_pinholes(lit, lit - picture, highlights)


def without_pinholes(picture: Pixels, highlights: float, size: int) -> Pixels:
    """Dims the points that are shorter than `size` pixels both ways to `highlights`, in sds."""
    size |= 1
    across = cv2.morphologyEx(picture, cv2.MORPH_OPEN, np.ones((1, size), np.uint8))
    along = cv2.morphologyEx(picture, cv2.MORPH_OPEN, np.ones((size, 1), np.uint8))
    np.maximum(across, along, out=across)
    floor = np.full(picture.shape[1], round(_STEPS_PER_SD * highlights), np.uint8)
    np.maximum(across, floor, out=across)
    return np.asarray(np.minimum(picture, across, out=across))


def _lone_pinholes(picture: Pixels, light: Pixels, highlights: float) -> Mask:
    """The cells that a lone pinhole disturbs. One among its equals may be a missing thread."""
    peaks, glare = _cell_peaks(picture), _GLARE * _STEPS_PER_SD * highlights
    bright = np.flatnonzero(peaks > int(glare))
    peak = peaks.take(bright)
    around = cv2.dilate(peaks, _AROUND).take(bright)
    ordinary = np.maximum(np.minimum(0.85 * peak, 1.1 * glare), 0.5 * peak)
    lone = np.zeros_like(peaks)
    lone.put(bright, (_cell_peaks(light).take(bright) > 0.15 * peak) & (around < ordinary))
    return np.asarray(cv2.dilate(lone, np.ones((3, 3), np.uint8))).view(bool)


def _cell_peaks(picture: Pixels) -> Pixels:
    rows = picture.reshape(-1, CELL, picture.shape[1]).max(axis=1)
    spread = cv2.dilate(rows, np.ones((1, CELL), np.uint8))
    return np.ascontiguousarray(spread[:, CELL // 2 :: CELL])


def patch_over(cell_map: Floats, hidden: Mask) -> Floats:
    """Gives hidden cells the mean of those around them, which a real fault would have raised."""
    if not hidden.any():
        return cell_map
    places, seen = np.flatnonzero(hidden), (~hidden).astype(np.float32)
    weight, around = (cv2.blur(each, (5, 5)).take(places) for each in (seen, cell_map * seen))
    patched, known = cell_map.copy(), weight > 0.01
    patched.put(places[known], around[known] / weight[known])
    return patched
