"""Pinholes: points of backlight through a sound weave. They are bright, and no defect."""

from collections.abc import Sequence

import cv2
import numpy as np

from edged.cloth.strips import CELL
from edged.detect.params import Pinholes
from edged.features.graphs import as_bytes
from edged.util.arrays import Floats, Mask, Pixels, ranked

# They are sought in bytes that start at the cloth's mean, to leave room for the brightest.
BRIGHT_STEPS_PER_SD = 8
_AROUND = np.pad(np.zeros((3, 3), np.uint8), 2, constant_values=1)


def highlight_sd(picture: Floats) -> float:
    """How bright the brightest threads are, in a picture whose sd is 1."""
    rank = round(Pinholes.HIGHLIGHT_QUANTILE * (picture.size - 1))
    return float(np.clip(ranked(picture, rank), *Pinholes.HIGHLIGHT_SDS))


def has_dark_pinholes(shades: Sequence[Floats]) -> bool:
    """Whether the points that stand out most are dark, as with a black backing under a lamp."""
    ratios = []
    for shade in shades:
        light = np.exp(shade)
        points = light - cv2.GaussianBlur(light, (0, 0), Pinholes.SURROUND_PX)
        # By blocks, so that one dark fault does not decide it.
        for block in np.array_split(points, max(points.size // Pinholes.BLOCK_PIXELS, 1), axis=1):
            rank = round((1 - Pinholes.POINT_QUANTILE) * (block.size - 1))
            dark, bright = ranked(block, rank), ranked(block, -1 - rank)
            ratios.append(-dark / (bright + 1e-6))
    return bool(np.median(ratios) > Pinholes.NEGATIVE_RATIO)


def brightness(shade: Floats, contrast: Floats) -> Pixels:
    """Above the cloth's mean, in BRIGHT_STEPS_PER_SD. `contrast` is the sd of each column."""
    return as_bytes(shade, BRIGHT_STEPS_PER_SD / contrast, signed=False)


def dim_pinholes(
    shade: Floats, lit: Pixels, contrast: Floats, highlights: float, size: int
) -> Mask:
    """Changes `shade`, whose `brightness` is `lit`. Gives the cells to disregard."""
    picture = without_pinholes(lit, highlights, size)
    dimmed = np.flatnonzero(picture != lit)
    shade.put(dimmed, picture.take(dimmed) * contrast[dimmed % len(contrast)] / BRIGHT_STEPS_PER_SD)
    return _lone_pinholes(lit, lit - picture, highlights)


def without_pinholes(picture: Pixels, highlights: float, size: int) -> Pixels:
    """Dims the points that are shorter than `size` pixels both ways to `highlights`, in sds."""
    size |= 1
    across = cv2.morphologyEx(picture, cv2.MORPH_OPEN, np.ones((1, size), np.uint8))
    along = cv2.morphologyEx(picture, cv2.MORPH_OPEN, np.ones((size, 1), np.uint8))
    np.maximum(across, along, out=across)
    floor = np.full(picture.shape[1], round(BRIGHT_STEPS_PER_SD * highlights), np.uint8)
    np.maximum(across, floor, out=across)
    return np.asarray(np.minimum(picture, across, out=across))


def _lone_pinholes(picture: Pixels, light: Pixels, highlights: float) -> Mask:
    """The cells that a lone pinhole disturbs. One among its equals may be a missing thread."""
    peaks, glare = _cell_peaks(picture), Pinholes.GLARE * BRIGHT_STEPS_PER_SD * highlights
    bright = np.flatnonzero(peaks > int(glare))
    peak = peaks.take(bright)
    around = cv2.dilate(peaks, _AROUND).take(bright)
    ordinary = np.clip(Pinholes.NEIGHBOUR_GLARE * glare, *np.outer(Pinholes.NEIGHBOUR_SHARES, peak))
    lone = np.zeros_like(peaks)
    dimmed = _cell_peaks(light).take(bright) > Pinholes.LEAST_DIMMING * peak
    lone.put(bright, dimmed & (around < ordinary))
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
