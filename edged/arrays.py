"""Names for the arrays that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Rows are lines and columns run across the cloth. uint8 or uint16; grey (h, w) or RGB (h, w, 3).
Pixels = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
