"""What a published method must provide."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edged.arrays import Floats
from edged.features.network import Network
from edged.methods.options import Options

Look = Callable[[Floats, Options, Network], Floats]
"""From a grey picture, of any scale and at least 16 px each way, to a value for each pixel."""


@dataclass(frozen=True)
class Method:
    saliency: Look
    """Higher is stranger. The daemon compares it with good cloth's, and sets its own threshold."""
    c: float
    """The paper's threshold, in sds from the picture's mean."""
    scores: Look | None = None
    """With 1 at the paper's threshold, if there is more to that than `standardised`."""
    learn: Callable[[Floats, Options], Options] = lambda _, options: options
    """Fixes, from good cloth, whatever must not change from tile to tile."""
    threshold: float = 14
    """Where the daemon's threshold starts, in robust sds of good cloth."""


def standardised(saliency: Floats, c: float) -> Floats:
    """1 at the mean +- c sd."""
    return np.asarray(np.abs(saliency - saliency.mean()) / (c * saliency.std() + 1e-12), np.float32)
