"""Tells one line of cloth from another by the unevenness of its yarn."""

from functools import lru_cache

import numpy as np
from scipy import fft

from edged.arrays import Floats, Pixels

# In cycles a pixel. Below are folds and light.
_BAND = 0.015, 0.45
# Steps beyond this many times a line's mean step are edges or figures, which every repeat has.
_STRONGEST_STEP = 2.5
# The weakest frequencies show the sensor's noise, and the strongest the repeat.
_NOISE_RANK, _REPEAT_RANK = 0.1, 0.9
_LEAST_WEIGHT = 0.05


def spectra(sample: Floats) -> Pixels:
    """(line, frequency), complex. The lamp does not change them."""
    sample = _middle(sample)
    steps = np.zeros(sample.shape, np.float32)
    flat = steps.reshape(len(steps), -1)
    np.subtract(sample[..., 1:], sample[..., :-1], out=steps[..., 1:])
    flat *= 1 / (np.abs(flat).mean(axis=1, keepdims=True) + 1e-6)
    np.clip(flat, -_STRONGEST_STEP, _STRONGEST_STEP, out=flat)
    steps *= _taper(sample.shape[2])
    return np.asarray(fft.rfft(steps)[..., _bins(sample.shape[2])].reshape(len(steps), -1))


def frequencies(sample: Floats) -> Floats:
    """Of each column of `spectra`, in cycles a pixel."""
    _, blocks, width = _middle(sample).shape
    return np.tile(fft.rfftfreq(width)[_bins(width)], blocks)


class Fingerprints:
    """Leaves out what all lines share, and gives little weight to the repeat and to noise."""

    def __init__(self, usual: Pixels, frequencies: Floats) -> None:
        self.frequencies = frequencies
        self._mean = usual.mean(axis=0)
        changes = usual - self._mean
        power = (changes.real**2 + changes.imag**2).mean(axis=0) + 1e-9
        # As it was before steps were taken, when the noise was the same at every frequency.
        raw = power / np.sin(np.pi * frequencies) ** 2
        ranked = np.sort(raw)
        noise, repeat = (ranked[int(rank * len(raw))] for rank in (_NOISE_RANK, _REPEAT_RANK))
        above_noise = np.maximum(1 - noise / raw, 0) + _LEAST_WEIGHT
        weights = above_noise * np.sqrt(np.minimum(repeat / raw, 1) / power)
        self._weights = np.repeat(weights.astype(np.float32), 2)

    def of(self, spectra: Pixels) -> Floats:
        """Rows of length 1, so that their products are correlations."""
        prints = (spectra - self._mean).astype(np.complex64, copy=False).view(np.float32)
        prints *= self._weights
        prints *= 1 / np.sqrt(np.einsum("ij,ij->i", prints, prints) + 1e-9)[:, None]
        return np.asarray(prints)


def _middle(sample: Floats) -> Floats:
    """Two blocks are enough, and the inner ones are the least likely to hold an edge."""
    first = max(sample.shape[1] - 2, 0) // 2
    return sample[:, first : first + 2]


def _bins(width: int) -> slice:
    return slice(*(max(round(share * width), 1) for share in _BAND))


@lru_cache(8)
def _taper(width: int) -> Floats:
    return np.sqrt(np.hanning(width)).astype(np.float32)
