"""What the published methods share: each gives a value for every pixel of a grey picture."""

from collections.abc import Callable

import numpy as np

from edged.arrays import Floats
from edged.detect.prepare.tile import Maps, Prepared, cell_means


def standardised(saliency: Floats, c: float) -> Floats:
    """1 at the mean +- c sd."""
    return np.asarray(np.abs(saliency - saliency.mean()) / (c * saliency.std() + 1e-12), np.float32)


def cell_map(name: str, prepared: Prepared, saliency: Callable[[Floats], Floats]) -> Maps:
    picture = np.asarray(prepared.planes[0] / prepared.contrast, np.float32)
    return {name: prepared.patched(cell_means(saliency(picture)))}
