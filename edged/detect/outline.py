"""Draws the outline of something that stands out."""

import cv2
import numpy as np

from edged.arrays import Floats, Mask
from edged.cloth.strips import CELL
from edged.detect.channels import CHANNELS, SOURCES

_SMEAR = [np.sqrt((0.6 + channel.across) * (0.6 + channel.along)) for channel in CHANNELS]
_SHARP = np.array([channel.across == channel.along == 1 for channel in CHANNELS])
# Shares of the peak. A misfit is patchy, since part of a fault always happens to fit.
_CUTS = np.array([0.36 if channel.source == "misfit" else 0.48 for channel in CHANNELS])
_FILL = np.ones((5, 5), np.uint8)
_TIGHT = 0.33
_THICK_PX = 9
_SMEAR_PX = 32


def outline(scores: Floats, shade: Floats) -> Mask:
    """From (channel, row, column) scores of cells, and the shade of the pixels under them."""
    inside = cv2.resize(_heights(scores), None, fx=CELL, fy=CELL) >= 1
    if inside.all() or not inside.any():
        return inside
    tight = _tightened(inside, shade)
    before, after = (max(cv2.boundingRect(mask.view(np.uint8))[2:]) for mask in (inside, tight))
    # Shade must account for the whole fault, and not only for a knot in it.
    partial = after < 2 * CELL or before - after > max(0.4 * before, _SMEAR_PX)
    if scores[SOURCES == "misfit"].any():  # Where a motif is wrong, only the motif is shaded.
        thick = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3).max() > _THICK_PX
        partial |= thick and tight.sum() < 0.55 * inside.sum()
    return inside if partial else tight


def _heights(scores: Floats) -> Floats:
    """A map that is 1 on the outline: about half the peak of the channels that see it sharpest."""
    peaks = scores.max(axis=(1, 2))
    clear = peaks >= min(max(1, 0.5 * peaks.max()), 0.85 * peaks.max())
    # The speck filter rings around anything larger than a speck.
    clear &= (SOURCES != "speck") | (peaks >= 0.8 * peaks.max())
    chosen = []
    for source in set(SOURCES[clear]):
        # Pooling smears, so the least pooled channel that sees the fault well is best.
        rivals = np.flatnonzero(clear & (source == SOURCES))
        chosen.append(min(rivals, key=lambda number: _SMEAR[number] / peaks[number]))
    cuts = np.clip(_CUTS[chosen] * peaks[chosen], 0.5, 3)
    outline = (scores[chosen] / cuts[:, None, None]).max(axis=0)
    if peaks[_SHARP].max() >= 1:
        # Pooling along a thread also runs on past the fault's ends.
        seen = scores[_SHARP].max(axis=0)
        outline = np.minimum(outline, seen / np.clip(0.25 * peaks[_SHARP].max(), 0.35, 1))
    # Within a fault, some threads happen to look as they should.
    return np.asarray(cv2.morphologyEx(np.pad(outline, 2), cv2.MORPH_CLOSE, _FILL)[2:-2, 2:-2])


def _tightened(inside: Mask, shade: Floats) -> Mask:
    """Follows the pixels where a fault is plainly lighter or darker, since cells are too coarse."""
    smooth = cv2.GaussianBlur(shade, (0, 0), 1.2)
    other, depth = sorted(np.quantile(smooth[inside], [0.08, 0.92]), key=abs)
    if other / (depth or 1) < -0.4 or abs(depth) <= 3 * smooth[~inside].std():
        return inside
    deep = (smooth / depth > _TIGHT).astype(np.uint8)
    return inside & (cv2.morphologyEx(deep, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)) > 0)
