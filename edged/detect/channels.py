"""The ways of looking at a tile. Each suits one shape of fault."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from edged.arrays import Floats


@dataclass(frozen=True)
class Channel:
    name: str
    source: str
    """The map of cells that is pooled."""
    across: float
    along: float
    """The pooling's sd, in cells."""
    thresholds: tuple[float, float]
    """In robust sds of good cloth, before any calibration: on plain cloth, and on patterned."""
    signed: bool = False
    """Whether values below the usual count too."""
    least_spread: float = 1e-3
    """However even the cloth, changes below this times the threshold are no defect."""
    jerks: bool = False
    """Whether a jerk of the cloth, which stretches whole lines a little, shows in it."""


CHANNELS = (
    Channel("texture", "saliency", 1, 1, (14, 17), least_spread=0.012),
    Channel("texture along weft", "saliency", 10, 0.5, (7.8, 8.5), least_spread=0.006, jerks=True),
    Channel("texture along warp", "saliency", 0.6, 4, (11.5, 13), least_spread=0.008),
    Channel("speck", "speck", 0, 0, (7.6, 9), least_spread=0.3),
    Channel("misfit", "misfit", 1, 1, (12, 12)),
    Channel("broad misfit", "misfit", 2.5, 2.5, (11, 11)),
    Channel("misfit along weft", "misfit", 8, 0.5, (11, 11)),
    Channel("misfit along warp", "misfit", 0.5, 5, (11, 11)),
    Channel("shade along weft", "shade", 10, 0, (8, 8), True, 0.005),
    Channel("shade along warp", "shade", 0, 5, (10, 8), True, 0.005),
    Channel("small shade", "shade", 1, 1, (8, 8), True, 0.005),
    Channel("medium shade", "shade", 2.5, 2.5, (7, 7), True, 0.005),
    Channel("large shade", "shade", 5, 5, (8, 7), True, 0.006),
    Channel("red", "red", 1.5, 1.5, (8, 8), True, 0.003),
    Channel("blue", "blue", 1.5, 1.5, (8, 8), True, 0.003),
)
TEXTURE = 0
# A published method takes the place of the misfit in this channel, and only that one counts.
PUBLISHED = [channel.name for channel in CHANNELS].index("misfit")
SOURCES = np.array([channel.source for channel in CHANNELS])
SIGNED = np.array([channel.signed for channel in CHANNELS])
TEXTURES = np.flatnonzero(SOURCES == "saliency")


def pool(cells: Floats, channel: Channel, rows: slice, out: Floats) -> tuple[Floats, Floats]:
    """Puts the local means of `rows` in `out`. Returns how much of each window is in the tile."""
    down, across = _window_rows(channel.along, len(cells)), _covered(channel.across, cells.shape[1])
    pooled: Any = down[rows] @ cells if channel.along else cells[rows]
    if channel.across:
        kernels = _kernel(channel.across), _kernel(0)
        pooled = cv2.sepFilter2D(pooled, -1, *kernels, borderType=cv2.BORDER_CONSTANT)
    np.divide(pooled, across, out=out)
    return _covered(channel.along, len(cells))[rows], across


@lru_cache(maxsize=64)
def _window_rows(sd: float, length: int) -> Floats:
    """The matrix that takes local means along the cloth, which works out only the rows wanted."""
    identity, kernel = np.eye(length, dtype=np.float32), _kernel(sd)
    windows = cv2.filter2D(identity, -1, kernel, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(windows / windows.sum(axis=1, keepdims=True))


@lru_cache
def _kernel(sd: float) -> Floats:
    return np.asarray(cv2.getGaussianKernel(2 * round(2.2 * sd) + 1, sd, cv2.CV_32F))


@lru_cache(maxsize=256)
def _covered(sd: float, length: int) -> Floats:
    kernel = _kernel(sd).ravel()
    return np.convolve(np.ones(length, np.float32), kernel)[len(kernel) // 2 :][:length]
