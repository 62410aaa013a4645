"""Adds DERF to the default detector's features, as the paper fuses them."""

import numpy as np

from edged.arrays import Floats
from edged.cloth.strips import CELL
from edged.detect.params import Texture
from edged.features.derf import derf


def learn_projection(picture: Floats, deep: Floats) -> Floats:
    """DERF's principal directions, scaled so that it varies as much as the deep features do."""
    cells = derf(picture, CELL)
    variances, directions = np.linalg.eigh(np.cov(cells.reshape(-1, cells.shape[2]).T))
    share = deep.var(axis=(0, 1)).sum() / (variances[-Texture.DERF_DIMENSIONS :].sum() + 1e-12)
    return np.asarray(directions[:, -Texture.DERF_DIMENSIONS :] * np.sqrt(share), np.float32)


def projected(picture: Floats, projection: Floats) -> Floats:
    return np.asarray(derf(picture, CELL) @ projection)
