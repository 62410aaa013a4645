"""Draws the outline of something that stands out."""

import cv2
import numpy as np

from edged.arrays import Floats, Mask
from edged.cloth.strips import CELL
from edged.detect.decide.channels import Channels
from edged.detect.params import Outline


def outline(scores: Floats, channels: Channels, shade: Floats) -> Mask:
    """From (channel, row, column) scores of cells, and the shade of the pixels under them."""
    inside = cv2.resize(_heights(scores, channels), None, fx=CELL, fy=CELL) >= 1
    if inside.all() or not inside.any():
        return inside
    tight = _tightened(inside, shade)
    before, after = (max(cv2.boundingRect(mask.view(np.uint8))[2:]) for mask in (inside, tight))
    # Shade must account for the whole fault, and not only for a knot in it.
    allowed = max(Outline.MOST_SHORTENING * before, Outline.MOST_SHORTENING_PX)
    partial = after < 2 * CELL or before - after > allowed
    if scores[channels.patchy].any():  # Where a motif is wrong, only the motif is shaded.
        depth = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3).max()
        partial |= depth > Outline.THICK_PX and tight.sum() < Outline.THICK_SHARE * inside.sum()
    return inside if partial else tight


def _heights(scores: Floats, channels: Channels) -> Floats:
    """A map that is 1 on the outline: about half the peak of the channels that see it sharpest."""
    peaks = scores.max(axis=(1, 2))
    best, (least, most) = peaks.max(), Outline.CLEAR_SHARES
    clear = peaks >= min(max(1, least * best), most * best)
    clear &= ~channels.rings | (peaks >= Outline.RINGING_SHARE * best)
    chosen = []
    for source in set(channels.sources[clear]):
        # Pooling smears, so the least pooled channel that sees the fault well is best.
        rivals = np.flatnonzero(clear & (source == channels.sources))
        chosen.append(min(rivals, key=lambda number: channels.smears[number] / peaks[number]))
    cuts = np.clip(channels.cuts[chosen] * peaks[chosen], *Outline.CUT_SCORES)
    heights = (scores[chosen] / cuts[:, None, None]).max(axis=0)
    if (sharpest := peaks[channels.sharp].max()) >= 1:
        # Pooling along a thread also runs on past the fault's ends.
        cut = np.clip(Outline.SHARP_SHARE * sharpest, *Outline.SHARP_SCORES)
        heights = np.minimum(heights, scores[channels.sharp].max(axis=0) / cut)
    # Within a fault, some threads happen to look as they should.
    rim, fill = Outline.FILL_CELLS // 2, np.ones((Outline.FILL_CELLS,) * 2, np.uint8)
    filled = cv2.morphologyEx(np.pad(heights, rim), cv2.MORPH_CLOSE, fill)
    return np.asarray(filled[rim:-rim, rim:-rim])


def _tightened(inside: Mask, shade: Floats) -> Mask:
    """Follows the pixels where a fault is plainly lighter or darker, since cells are too coarse."""
    smooth = cv2.GaussianBlur(shade, (0, 0), Outline.BLUR_PX)
    extremes = np.quantile(smooth[inside], [Outline.DEPTH_QUANTILE, 1 - Outline.DEPTH_QUANTILE])
    other, depth = sorted(extremes, key=abs)
    faint = abs(depth) <= Outline.LEAST_DEPTH_SDS * smooth[~inside].std()
    if faint or other / depth < -Outline.MIXED_SHARE:
        return inside
    deep = (smooth / depth > Outline.TIGHT_SHARE).astype(np.uint8)
    fill = np.ones((Outline.FILL_PX,) * 2, np.uint8)
    return inside & (cv2.morphologyEx(deep, cv2.MORPH_CLOSE, fill) > 0)
