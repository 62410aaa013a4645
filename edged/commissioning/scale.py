"""Finds the scale from something of known width: the cloth itself, or a plain strip."""

import numpy as np

from edged.arrays import Pixels
from edged.cloth.edges import Edges
from edged.commissioning.check import Check, judged

TOLERANCE = 0.01
# One pixel's doubt at each edge must stay within the tolerance.
NARROWEST_TARGET = 200
_LEAST_CONTRAST = 0.15
_BACKGROUND_COLUMNS = 4


def plain_target(pixels: Pixels) -> Edges | None:
    """The one run of columns that is unlike the background at both ends of the line."""
    level = pixels.mean(axis=(0, 2) if pixels.ndim == 3 else 0) / np.iinfo(pixels.dtype).max
    width = len(level)
    ends = [level[:_BACKGROUND_COLUMNS].mean(), level[-_BACKGROUND_COLUMNS:].mean()]
    contrast = np.abs(level - np.interp(np.arange(width), [0, width - 1], ends))
    if contrast.max() < _LEAST_CONTRAST:
        return None
    # Halfway up the step is where an edge lies, however blurred it is.
    inside = np.flatnonzero(contrast > np.median(contrast[contrast > contrast.max() / 2]) / 2)
    left, right = int(inside[0]), int(inside[-1]) + 1
    # Uneven light also differs from the ends, but has no step.
    steps = [np.ptp(level[max(x - 8, 0) : x + 8]) for x in (left, right)]
    if min(steps) < contrast.max() / 3 or len(inside) < 0.9 * (right - left):
        return None
    return Edges(left, right, width)


def scale(target: Edges, target_mm: float, mm_per_pixel: float) -> Check:
    if not (target.left_in_view and target.right_in_view):
        remedy = (
            "Put the target alone in this camera's view, at the height of the cloth, with plain "
            "background on both sides that is much lighter or darker."
        )
        return judged("scale", "The target's two edges are not in view.", remedy)
    if (span := target.right - target.left) < NARROWEST_TARGET:
        remedy = f"Use a target that covers most of the view, or at least {NARROWEST_TARGET} px."
        return judged("scale", f"The target is only {span} pixels wide.", remedy)
    measured = target_mm / span
    message = (
        f"{target_mm:g} mm covers {span} pixels, so mm_per_pixel is {measured:.4g}. "
        f"The config has {mm_per_pixel:g}."
    )
    wrong = abs(mm_per_pixel / measured - 1) > TOLERANCE
    remedy = f"Set `mm_per_pixel: {measured:.4g}` for this camera." if wrong else ""
    return judged("scale", message, remedy, mm_per_pixel=measured)
