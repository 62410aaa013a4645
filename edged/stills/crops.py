"""Cuts out the part of a picture that shows a mistake, and outlines the truth and the reports."""

import cv2
import numpy as np

from edged.arrays import Mask, Pixels
from edged.quality.tracker import Box
from edged.stills.overlay import as_bgr

SIDE = 256
TRUTH_RGB, REPORT_RGB = (0, 200, 255), (255, 110, 0)
# Any closer shows no weave to compare with. From any further the weave blurs.
_NEAREST, _FURTHEST = 128, 768


def window_on(mask: Mask, within: Box | None = None) -> Box:
    """Around the mask, or a piece of one that is long or scattered. The middle, if it is empty."""
    length, width = mask.shape
    within = within or Box(0, 0, width, length)
    part = mask[within.top : within.bottom, within.left : within.right]
    x, y, across, along = cv2.boundingRect(part.astype(np.uint8))
    side = int(np.clip(1.5 * max(across, along), _NEAREST, _FURTHEST))
    column, row = x + across // 2, y + along // 2
    if not across:
        column, row, side = within.width // 2, within.length // 2, _FURTHEST
    elif max(across, along) > side:
        # The middle of the box may be bare cloth.
        side = min(side, length, width)
        row = _middle(part.max(axis=1))
        column = _middle(part[row])
    across, along = min(side, width), min(side, length)
    left = int(np.clip(within.left + column - across // 2, 0, width - across))
    top = int(np.clip(within.top + row - along // 2, 0, length - along))
    return Box(left, top, left + across, top + along)


def _middle(marked: Mask) -> int:
    places = np.flatnonzero(marked)
    return int(places[len(places) // 2])


def outlined_png(pixels: Pixels, truth: Mask, reported: Mask, window: Box) -> bytes:
    return cv2.imencode(".png", outlined(pixels, truth, reported, window))[1].tobytes()


def outlined(pixels: Pixels, truth: Mask, reported: Mask, window: Box) -> Pixels:
    part = slice(window.top, window.bottom), slice(window.left, window.right)
    scale = SIDE / max(window.width, window.length)
    size = max(round(window.width * scale), 1), max(round(window.length * scale), 1)
    shown = cv2.resize(as_bgr(pixels[part]), size, interpolation=cv2.INTER_AREA)
    # Outlines stand off, so that they hide neither a faint defect nor each other.
    for mask, colour, gap in ((reported, REPORT_RGB, 3), (truth, TRUTH_RGB, 6)):
        small = cv2.resize(mask[part].astype(np.float32), size, interpolation=cv2.INTER_AREA)
        away = cv2.distanceTransform((small == 0).astype(np.uint8), cv2.DIST_L2, 5)
        shown[(away > gap) & (away <= gap + 2)] = colour[::-1]
        # A mask that fills the crop would otherwise have no outline.
        rim = away <= gap
        rim[2:-2, 2:-2] = False
        shown[rim] = colour[::-1]
    return shown
