"""Tsai and Hsieh's baseline: what repeats is in the strongest Fourier components."""

import numpy as np
from scipy import fft

from edged.arrays import Floats
from edged.features.network import Network
from edged.methods.method import Method, standardised
from edged.methods.options import Options

STRONGEST_SHARE = 0.01
# The best mean pixel F among 2 to 5, on samples of AITEX, TILDA and simulated patterns.
C = 4.0


def restored(picture: Floats) -> Floats:
    """The picture without its mean and its strongest components."""
    # In double precision, so that nothing is left of a flat picture.
    spectrum = fft.rfft2((picture - picture.mean(dtype=np.float64)).astype(np.float32))
    strength = np.abs(spectrum)
    # A little under, so that rounding cannot part a component from its mirror image.
    spectrum[strength >= 0.9999 * np.quantile(strength, 1 - STRONGEST_SHARE)] = 0
    return np.asarray(fft.irfft2(spectrum, picture.shape))


def _saliency(picture: Floats, _: Options, __: Network) -> Floats:
    return np.abs(restored(picture))


def _scores(picture: Floats, options: Options, _: Network) -> Floats:
    return standardised(restored(picture), options.c or C)


FOURIER = Method(_saliency, C, _scores, threshold=12)
