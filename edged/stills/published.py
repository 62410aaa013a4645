"""Runs a published method on one picture, with its paper's own threshold."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage

from edged.arrays import Pixels
from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.detect.measure import clear_of_selvedges
from edged.detect.settings import Settings
from edged.features.network import Network
from edged.methods import published
from edged.methods.method import standardised
from edged.quality.kinds import classify
from edged.quality.tracker import Box
from edged.stills.result import Result, Spotted, result_of


def as_published(
    pixels: Pixels, tiles: Sequence[Tile], network: Network, settings: Settings
) -> Result:
    """The papers' pictures show neither background nor selvedge, so those are cut off."""
    tile, options = tiles[len(tiles) // 2], settings.method
    body = clear_of_selvedges(tile)
    left, right = tile.left + body.start * CELL, tile.left + min(body.stop * CELL, tile.columns)
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    cloth, method = grey[:, left:right].astype(np.float32), published(options.name)
    scores = np.zeros(grey.shape, np.float32)
    scores[:, left:right] = (
        method.scores(cloth, options, network)
        if method.scores
        else standardised(method.saliency(cloth, options, network), options.c or method.c)
    )
    over = scores >= 1
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(over.view(np.uint8))
    peaks = ndimage.maximum(scores[over], labels[over], range(count)) if count > 1 else [0]
    scale = np.array([settings.mm_per_pixel, settings.mm_per_line])
    kept = (boxes[:, 2:4] * scale).max(axis=1) >= settings.smallest_defect_mm
    kept[0] = False
    defects = []
    for label in np.flatnonzero(kept):
        x, y, width, height, area = boxes[label].tolist()
        kind = classify(width * scale[0], height * scale[1], area * scale.prod(), False)
        defects.append(Spotted(Box(x, y, x + width, y + height), float(peaks[label]), kind))
    # Some speck is always over the threshold, so a clean picture is ranked by its best run.
    runs = (
        np.ones(shape, np.uint8) for shape in ((1, settings.pinhole_px), (settings.pinhole_px, 1))
    )
    peak = max(float(cv2.erode(scores, run).max()) for run in runs)
    return result_of(defects, kept[labels], peak)
