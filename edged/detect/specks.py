"""The filter that best tells a small dark speck from this particular weave."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, linalg

from edged.arrays import Floats

RADIUS = 10
SPECK_SD_PX = 2.3
# Pretended white noise. It keeps the filter from relying on one exact thread spacing.
_NOISE_SHARE = 0.02


def autocovariance(pictures: Sequence[Floats], down: int, across: int) -> Floats:
    """At lags of -down..down lines and -across..across columns."""
    total = np.zeros((2 * down + 1, 2 * across + 1), np.float32)
    for picture in pictures:
        height, width = picture.shape
        shape = fft.next_fast_len(height + down, True), fft.next_fast_len(width + across, True)
        lags = fft.irfft2(np.abs(fft.rfft2(picture - picture.mean(), shape)) ** 2, shape)
        total += lags[np.ix_(np.arange(-down, down + 1), np.arange(-across, across + 1))]
    return total / sum(picture.size for picture in pictures)


def learn_speck_filter(pictures: Sequence[Floats]) -> Floats:
    """The matched filter for a dark blob in noise that is correlated as these pictures are."""
    lags = autocovariance([np.clip(picture, -4, 4) for picture in pictures], 2 * RADIUS, 2 * RADIUS)
    y, x = (axis.ravel() for axis in np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1])
    covariance = lags[y[:, None] - y + 2 * RADIUS, x[:, None] - x + 2 * RADIUS].astype(np.float64)
    covariance += _NOISE_SHARE * np.eye(len(y))
    # As if the local brightness were unknown: broad shade is the business of other channels.
    covariance += 1
    speck = -np.exp(-(x**2 + y**2) / (2 * SPECK_SD_PX**2))
    weights = linalg.solve(covariance, speck, assume_a="pos")
    weights /= np.sqrt(weights @ speck)
    return np.asarray(weights.reshape(2 * RADIUS + 1, -1), np.float32)
