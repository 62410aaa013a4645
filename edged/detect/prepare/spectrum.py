"""What repeats in a piece of cloth: its spectrum, the peaks in it, and its autocovariance."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from edged.detect.profile import medians
from edged.util.arrays import Floats, Mask

_MOST_PATCHES = 96
_BACKGROUND_BINS = 9


def power_spectrum(pictures: Sequence[Floats], side: int) -> Floats:
    """(side, side), with frequency 0 first. It is the median over patches, which faults leave."""
    side = min(side, *(min(picture.shape) for picture in pictures))
    grids = [sliding_window_view(p, (side, side))[:: side // 2, :: side // 2] for p in pictures]
    patches = [patch for grid in grids for row in grid for patch in row]
    chosen = np.array(patches[:: -(-len(patches) // _MOST_PATCHES)])
    taper = np.hanning(side).astype(np.float32)
    chosen -= chosen.mean(axis=(1, 2), keepdims=True)
    chosen *= np.outer(taper, taper)
    spectra = fft.rfft2(chosen)
    half = medians(spectra.real**2 + spectra.imag**2).T
    mirrored = np.roll(half[::-1, (side - 1) // 2 : 0 : -1], 1, axis=0)
    return np.hstack([half, mirrored])


@lru_cache(8)
def frequencies(side: int) -> Floats:
    """(2, side, side): each bin's cycles a pixel, along the cloth and across it."""
    return np.array(np.meshgrid(*[fft.fftfreq(side)] * 2, indexing="ij"))


def peaks(power: Floats, over_background: float, longest_period: float) -> tuple[Floats, Floats]:
    """The frequencies (n, 2) of the weave's peaks, and their power. The strongest is first."""
    reach = _BACKGROUND_BINS // 2
    rim = reach + 1
    wrapped = cv2.copyMakeBorder(power, rim, rim, rim, rim, cv2.BORDER_WRAP)
    wrapped = np.asarray(cv2.GaussianBlur(wrapped, (3, 3), 0.6))[1:-1, 1:-1]
    smooth = wrapped[reach:-reach, reach:-reach]
    along, across = frequencies(len(power))
    found = smooth == cv2.dilate(wrapped, np.ones((5, 5), np.uint8))[reach:-reach, reach:-reach]
    found &= _searched_bins(len(power), longest_period)
    around = sliding_window_view(wrapped, (_BACKGROUND_BINS,) * 2)[found]
    background = medians(around.reshape(-1, _BACKGROUND_BINS**2).T)
    found[found.copy()] = smooth[found] > over_background * background
    order = np.argsort(-smooth[found])
    return np.column_stack([along[found], across[found]])[order], smooth[found][order]


@lru_cache(8)
def _searched_bins(side: int, longest_period: float) -> Mask:
    """Half of the spectrum, since each peak has a mirror image."""
    along, across = frequencies(side)
    half = (along > 0) | (along == -0.5) | (along == 0) & ((across > 0) | (across == -0.5))
    return np.asarray(half & (np.hypot(along, across) > 1 / longest_period))


def autocovariance(pictures: Sequence[Floats], down: int, across: int) -> Floats:
    """At lags of -down..down lines and -across..across columns."""
    total = np.zeros((2 * down + 1, 2 * across + 1), np.float32)
    for picture in pictures:
        height, width = picture.shape
        shape = fft.next_fast_len(height + down, True), fft.next_fast_len(width + across, True)
        power = np.abs(fft.rfft2(picture - picture.mean(), shape)) ** 2
        # Only the rows that are wanted are transformed across.
        rows = fft.ifft(power, axis=0)[np.arange(-down, down + 1)]
        total += fft.irfft(rows, shape[1])[:, np.arange(-across, across + 1)]
    return total / sum(picture.size for picture in pictures)
