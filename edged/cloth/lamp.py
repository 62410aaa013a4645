"""Tells the light from the cloth: across the width, and from line to line."""

import cv2
import numpy as np
from scipy import ndimage

from edged.arrays import Floats

_COLUMNS_PER_BEND = 512
_MOST_FLICKER = 0.12


def lamp_profile(plane: Floats) -> Floats:
    """The light on each column."""
    width = plane.shape[1]
    means = cv2.resize(plane.mean(axis=0)[None], (width // 8, 1), interpolation=cv2.INTER_AREA)[0]
    return stiff_curve((np.arange(len(means)) + 0.5) * width / len(means), means, 1, width)


def stiff_curve(columns: Floats, levels: Floats, trust: Floats | float, width: int) -> Floats:
    """A curve through the levels, too stiff to follow a stain, a stripe or a running fault."""
    degree = min(2 + width // _COLUMNS_PER_BEND, 12, len(levels) // 8)
    basis = _basis(columns / width, degree)
    weights = np.ones(len(levels))
    for _ in range(4):
        weighted = basis.T * (weights * trust)
        gram = weighted @ basis
        terms = np.linalg.solve(gram + 1e-7 * gram[0, 0] * np.eye(degree + 1), weighted @ levels)
        misfit = np.abs(levels - basis @ terms)
        weights = 1 / (1 + (misfit / (3 * np.sort(misfit)[len(misfit) // 2] + 1e-4)) ** 2)
    knots = np.linspace(0, 1, width // 16 + 2)
    curve = np.interp(np.arange(width) / width, knots, _basis(knots, degree) @ terms)
    return curve.astype(np.float32)


def _basis(places: Floats, degree: int) -> Floats:
    """Chebyshev polynomials over 0 to 1."""
    return np.cos(np.outer(np.arccos(2 * places - 1), np.arange(degree + 1)))


def line_light(plane: Floats, reach: int) -> tuple[Floats, Floats]:
    """The light on each line, as a steady part and a flicker. A pick or a bar is in neither."""
    parts = np.sort(cv2.resize(plane, (16, len(plane)), interpolation=cv2.INTER_AREA), axis=1)
    level = parts[:, 4:12].mean(axis=1)
    # A running median follows a step exactly, and ignores whatever is shorter than its reach.
    steady = ndimage.median_filter(level, 2 * reach + 1, mode="mirror")
    flicker = level - ndimage.median_filter(level, 9, mode="mirror")
    usual = min(3.5 * np.sort(np.abs(np.diff(level)))[len(level) // 2 - 1], _MOST_FLICKER)
    return steady, np.clip(flicker, -usual, usual)
