"""Points of backlight, 2 to 3 px wide, where a sound weave happens to be open."""

import numpy as np

from edged.arrays import Floats
from edged.simulator.noise import dice

PER_PIXEL = 5e-6
_BAND = 64
_Y, _X = np.mgrid[-3:4, -3:4]


def prick(picture: Floats, first: int, seed: int) -> None:
    """Lights pinholes in (lines, columns, channels). None crosses from one band to the next."""
    width = picture.shape[1]
    for band in range(first // _BAND, -(-(first + len(picture)) // _BAND)):
        rng = dice(seed, f"pinholes {band}")
        for _ in range(rng.poisson(PER_PIXEL * _BAND * width)):
            y, x = band * _BAND - first + rng.integers(3, _BAND - 3), rng.integers(3, width - 3)
            glow = rng.uniform(0.8, 1) * np.exp(-(_X**2 + _Y**2) / (2 * rng.uniform(0.9, 1.2) ** 2))
            seen = (y + _Y >= 0) & (y + _Y < len(picture))
            spot = y + _Y[seen], x + _X[seen]
            picture[spot] += glow[seen, None] * np.maximum(340 - picture[spot], 0)
