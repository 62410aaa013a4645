"""Ends where the weave is out of step, such as a misdrawn one. They may have no shade at all.

Each strong peak of the cloth's spectrum is a wave. Its phase on one side of a line is compared
with its phase on the other. On good cloth the difference is the same everywhere.
"""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from edged.detect.evidence import (
    at_places,
    body_places,
    principal_axes,
    warp_bands,
)
from edged.detect.params import Lines, Phase, Swatch
from edged.detect.prepare.light import mean_along
from edged.detect.prepare.spectrum import peaks, power_spectrum
from edged.detect.prepare.tile import Maps, Prepared
from edged.detect.scorers.interface import Learned, Scorer
from edged.util.arrays import Floats

_TAPS = 2 * Phase.STRIP_PX + 1
_ONE = np.ones(1, np.float32)


def learn(examples: Sequence[Prepared]) -> Learned:
    some = examples[:: -(-len(examples) // (2 * Swatch.TILES_SAMPLED))]
    power = power_spectrum([each.body_picture() for each in some], Phase.PATCH_PX)
    waves = peaks(power, Phase.PEAK_OVER_BACKGROUND, Phase.LONGEST_PERIOD_PX)[0]
    # Ends that differ in shade make waves straight across, which are no part of the weave.
    waves = waves[np.abs(waves[:, 0]) > 1 / Phase.PATCH_PX][: Phase.PEAKS]
    if not len(waves) or some[0].weave.pattern is not None:
        return {}
    bodies = [_changes(each, waves)[..., body_places(each.tile)] for each in some]
    return {"waves": waves, "whitening": _whitening(bodies)}


def measure(prepared: Prepared, learned: Learned) -> Maps:
    if not learned:
        return {}
    return {"warp phase": _evidence(_changes(prepared, learned["waves"]), learned["whitening"])}


def _changes(prepared: Prepared, waves: Floats) -> Floats:
    return prepared.once("phase changes", lambda: _compare_sides(prepared, waves), waves)


def _compare_sides(prepared: Prepared, waves: Floats) -> Floats:
    """(part, band, place). Each wave gives two parts."""
    picture, (start, stop, bands) = prepared.planes[0], warp_bands(prepared.tile)
    if len(picture) < _TAPS:
        return np.zeros((2 * len(waves), bands, picture.shape[1] // Lines.STEP_PX), np.float32)
    strips = bands * max(round((stop - start) / bands / Phase.STRIP_PX), 1)
    middles = start + (np.arange(strips) + 0.5) * (stop - start) / strips
    tops = np.clip(middles.astype(int) - _TAPS // 2, 0, len(picture) - _TAPS)
    carriers = [_carriers(along, across, picture.shape[1]) for along, across in waves.tolist()]
    taps = np.concatenate([weights for weights, _ in carriers])
    sums = np.empty((len(taps), strips, picture.shape[1]), np.float32)
    for strip, top in enumerate(tops):
        np.matmul(taps, picture[top : top + _TAPS], out=sums[:, strip])
    parts = []
    for number, (along, across) in enumerate(waves.tolist()):
        period = 1 / np.hypot(along, across)
        wave = cv2.merge(list(sums[2 * number : 2 * number + 2])).view(np.complex64)[..., 0]
        wave *= carriers[number][1]
        blur = max(Phase.BLUR_PERIODS * period, Phase.LEAST_BLUR_PX)
        kernel = cv2.getGaussianKernel(2 * round(2.5 * blur) + 1, blur, cv2.CV_32F)
        pairs = cv2.sepFilter2D(wave[..., None].view(np.float32), -1, kernel, _ONE)
        wave = np.asarray(pairs).view(np.complex64)[..., 0]
        lag = round(max(Phase.LAG_PERIODS * period, Phase.LEAST_LAG_PX))
        change = wave[:, 2 * lag :] * wave[:, : -2 * lag].conj()
        pairs = mean_along(change.view(np.float32).reshape(bands, strips // bands, -1))
        change = pairs.view(np.complex64)
        # A small turn is uneven spacing. It must not also count as a weaker wave.
        size = np.abs(change) + 2 * np.minimum(change.real, 0)
        for part in size, change.imag:
            parts.append(cv2.copyMakeBorder(part, 0, 0, lag, lag, cv2.BORDER_REFLECT))
    rows = at_places(np.concatenate(parts))
    rows -= cv2.blur(rows, (Phase.TREND_PX // Lines.STEP_PX, 1))
    return rows.reshape(len(parts), bands, -1) / prepared.contrast[:: Lines.STEP_PX] ** 2


@lru_cache(64)
def _carriers(along: float, across: float, columns: int) -> tuple[Floats, np.ndarray]:
    """Weights (real or imaginary, line) for one strip, and the turn that stops the wave across."""
    lines = np.arange(_TAPS) - _TAPS // 2
    taps = np.exp(-0.5 * (2 * lines / Phase.STRIP_PX) ** 2 - 2j * np.pi * along * lines)
    turn = np.exp(-2j * np.pi * across * np.arange(columns)).astype(np.complex64)
    return np.array([taps.real, taps.imag], np.float32), turn


def _whitening(changes: Sequence[Floats]) -> Floats:
    """The matrix that leaves the parts of good cloth unrelated, each with an sd of about 1."""
    parts = np.concatenate([each.reshape(len(each), -1) for each in changes], axis=1)
    variances, axes = principal_axes(parts)
    variances += Phase.NOISE_SHARE * variances.mean() + Phase.LEAST_VARIANCE
    return np.asarray((axes / np.sqrt(variances)).T, np.float32)


def _evidence(changes: Floats, whitening: Floats) -> Floats:
    evidence = np.tensordot(whitening, changes, 1)
    most = np.float32(Lines.MOST_MEDIANS * len(evidence) ** 0.5)
    sizes = np.sqrt(np.einsum("p...,p...->...", evidence, evidence))
    return np.asarray(evidence * (most / np.maximum(sizes, most)))


SCORER = Scorer(measure, learn)
