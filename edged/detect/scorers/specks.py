"""Small dark and light specks, by the filter that best tells them from this particular weave."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

from edged.detect.params import Specks, Swatch
from edged.detect.prepare.spectrum import autocovariance
from edged.detect.prepare.tile import Maps, Prepared
from edged.detect.scorers.interface import Learned, Scorer


def learn(examples: Sequence[Prepared]) -> Learned:
    """The matched filter for a dark blob, in noise that is correlated as this cloth is."""
    some, radius = examples[:: -(-len(examples) // Swatch.TILES_SAMPLED)], Specks.RADIUS_PX
    pictures = [np.clip(each.body_picture(), -Specks.CLIP_SDS, Specks.CLIP_SDS) for each in some]
    lags = autocovariance(pictures, 2 * radius, 2 * radius)
    side = 2 * radius + 1
    # The filter is the same when turned half round, so only half of it is unknown.
    half = side**2 // 2 + 1
    direct, turned = _lags_between(side, half)
    # As if the local brightness were unknown: broad shade is the business of other channels.
    folded = np.add(lags.take(direct), lags.take(turned) + 2, dtype=np.float64)
    folded[np.diag_indices(half)] += Specks.NOISE_SHARE
    folded[-1, -1] += Specks.NOISE_SHARE  # The middle tap is its own opposite.
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    speck = -np.exp(-(x**2 + y**2) / (2 * Specks.SD_PX**2))
    weights = np.pad(
        linalg.cho_solve(linalg.cho_factor(folded.T, overwrite_a=True), speck[:half]), (0, half - 1)
    )
    weights = weights + weights[::-1]
    weights /= np.sqrt(weights @ speck)
    return {"filter": weights.reshape(side, side).astype(np.float32)}


@cache
def _lags_between(side: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where in the lags each of the first taps meets each other one, and that one's opposite."""
    places = np.arange((2 * side - 1) ** 2).reshape(2 * side - 1, -1)
    pairs = sliding_window_view(places, (side, side))[::-1, ::-1].reshape(side**2, -1)[:count]
    return pairs[:, :count].copy(), pairs[:, ::-1][:, :count].copy()


def measure(prepared: Prepared, learned: Learned) -> Maps:
    lasting = not prepared.tile.still
    peaks = prepared.network.peaks(prepared.picture, learned["filter"], prepared.rows, lasting)
    for inward, trust in enumerate(Specks.RIM_TRUST):
        peaks[..., [inward, -1 - inward]] *= trust
        if prepared.rows.start == 0:
            peaks[:, inward] *= trust
        if prepared.rows.stop == len(prepared.pinholes):
            peaks[:, -1 - inward] *= trust
    dark, light = peaks
    return {"speck": prepared.patched(dark), "light speck": prepared.patched(light)}


SCORER = Scorer(measure, learn)
