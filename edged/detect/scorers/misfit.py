"""Wrong motifs: how much is left in each cell once the pattern has been taken out."""

import cv2
import numpy as np

from edged.cloth.strips import CELL
from edged.detect.prepare.tile import Maps, Prepared, cell_means
from edged.detect.scorers.interface import Learned, Scorer


def measure(prepared: Prepared, _: Learned) -> Maps:
    if prepared.weave.pattern is None:
        return {}
    rows, top = prepared.rows, max(prepared.rows.start - 1, 0)
    near = cv2.GaussianBlur(prepared.planes[0, top * CELL : (rows.stop + 1) * CELL], (0, 0), 1)
    energy = cell_means(np.square(near))[rows.start - top : rows.stop - top]
    return {"misfit": prepared.patched(np.sqrt(energy) / prepared.contrast[::CELL])}


SCORER = Scorer(measure)
