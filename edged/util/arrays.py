"""The arrays that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Rows are lines and columns run across the cloth. uint8 or uint16; grey (h, w) or RGB (h, w, 3).
Pixels = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

_BAND_PIXELS = 65_536


def bands(picture: Pixels, most: int = _BAND_PIXELS) -> list[slice]:
    """Runs of rows that stay in the processor's cache through several operations."""
    step = max(most // max(picture.shape[1], 1), 1)
    return [slice(top, top + step) for top in range(0, len(picture), step)]


def ranked(values: NDArray[Any], rank: int) -> float:
    """The value at that place in rising order. It is several times faster than np.quantile."""
    return float(np.partition(values, rank, axis=None)[rank])
