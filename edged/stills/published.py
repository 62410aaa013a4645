"""Runs a published method on one picture, with its paper's own threshold."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage

from edged.arrays import Pixels
from edged.cloth.tiles import Tile
from edged.detect.scorers.interface import Published
from edged.detect.settings import Settings
from edged.features.network import Network
from edged.quality.kinds import classify
from edged.quality.tracker import Box
from edged.stills.result import Result, Spotted, result_of


def inspect_as_published(
    pixels: Pixels, tiles: Sequence[Tile], look: Published, network: Network, settings: Settings
) -> Result:
    """The papers' pictures show neither background nor selvedge, so those are cut off."""
    tile = tiles[len(tiles) // 2]
    body = slice(tile.left + tile.body_px.start, tile.left + min(tile.body_px.stop, tile.columns))
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    scores = np.zeros(grey.shape, np.float32)
    scores[:, body] = look(grey[:, body].astype(np.float32), settings.method, network)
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
