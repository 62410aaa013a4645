"""Takes a woven or printed pattern out of cloth, by matching patches to a faultless swatch."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edged.arrays import Floats
from edged.detect.profile import medians
from edged.detect.specks import autocovariance

LONGEST_REPEAT = 224
PATCH = 24
_STRIDE = PATCH // 2
_SAMPLE_STEP = 3
# A swatch is repaired from patches this far off both ways, which no straight fault reaches.
_ELSEWHERE = 32
_REPAIR_MATCHES = 7
_MATCHES = 3
_QUERIES_AT_ONCE = 128

Corners = NDArray[np.intp]


def find_repeat(shade: Floats) -> float | None:
    """The distance in pixels at which a pattern repeats, if there is one coarser than the weave."""
    smooth = np.asarray(cv2.GaussianBlur(shade, (0, 0), 1.7))
    motifs = smooth - smooth.mean()
    if medians(np.abs(motifs).ravel()) < 0.4 * medians(np.abs(shade - shade.mean()).ravel()):
        return None
    limit = 2 * np.quantile(np.abs(motifs[::2, ::2]), 0.9)
    down, across = (min(LONGEST_REPEAT, side * 2 // 3) for side in shade.shape)
    lags = autocovariance([np.clip(motifs, -limit, limit)], down, across)
    y, x = np.ogrid[-down : down + 1, -across : across + 1]
    lags /= (1 - np.abs(y) / shade.shape[0]) * (1 - np.abs(x) / shade.shape[1])
    lags /= lags[down, across] + 1e-12
    # A true repeat is a peak that stands apart from the central one.
    _, peaks = cv2.connectedComponents((lags > 0.4).astype(np.uint8))
    apart = (peaks > 0) & (peaks != peaks[down, across])
    if not apart.any():
        return None
    near_best = apart & (lags > 0.8 * lags[apart].max())
    return float(np.hypot(y, x)[near_best].min())


@dataclass(frozen=True)
class Pattern:
    swatch: Floats
    corners: Corners
    """(2, n): the rows and columns at which the swatch's patches start."""
    sketches: Floats

    def expected(self, planes: Floats) -> Floats:
        """What these planes would be with no fault and no noise."""
        planes = planes[: len(self.swatch)]
        return _rebuild(planes, self, _MATCHES, 0)


def learn_pattern(planes: Floats, repeat: float) -> Pattern:
    count = int(np.clip(4 * repeat**2, 6144, 24576))
    raw = _catalogue(planes, 2 * count)
    elsewhere = min(_ELSEWHERE, min(planes.shape[1:]) // 6)
    repaired = _rebuild(planes, raw, _REPAIR_MATCHES, elsewhere)
    return _catalogue(repaired, count)


def _catalogue(swatch: Floats, count: int) -> Pattern:
    limits = np.array(swatch.shape[1:])[:, None] - PATCH + 1
    count -= count % (_MATCHES * _REPAIR_MATCHES)
    corners = np.random.default_rng(0).integers(0, limits, (2, count))
    return Pattern(swatch, corners, _sketch(swatch, corners))


def _sketch(planes: Floats, corners: Corners) -> Floats:
    """A patch's coarse shape, whatever its brightness, so that a stain does not spoil the match."""
    parts = []
    for number, plane in enumerate(planes):
        step = _SAMPLE_STEP * (2 if number else 1)
        patches = sliding_window_view(cv2.GaussianBlur(plane, (0, 0), step / 2), (PATCH, PATCH))
        samples = patches[:, :, step // 2 :: step, step // 2 :: step][*corners]
        samples = samples.reshape(corners.shape[1], -1)
        parts.append(samples - samples.mean(axis=1, keepdims=True))
    return np.hstack(parts)


def _rebuild(planes: Floats, pattern: Pattern, matches: int, elsewhere: int) -> Floats:
    """Blends, for overlapping patches, the median of their best match in each of several lots."""
    starts = [
        np.unique(np.r_[0 : side - PATCH : _STRIDE, side - PATCH]) for side in planes.shape[1:]
    ]
    corners = np.array(np.meshgrid(*starts, indexing="ij")).reshape(2, -1)
    sketches = _sketch(planes, corners)
    known = pattern.sketches[:, : sketches.shape[1]]
    known = np.column_stack([known, (known**2).sum(axis=1) / -2]).T
    sketches = np.column_stack([sketches, np.ones(len(sketches), np.float32)])
    best = np.empty((len(sketches), matches), np.intp)
    for start in range(0, len(best), _QUERIES_AT_ONCE):
        some = slice(start, start + _QUERIES_AT_ONCE)
        likeness = sketches[some] @ known
        if elsewhere:
            for here, there in zip(corners[:, some], pattern.corners, strict=True):
                near = np.abs(here.astype(np.int16)[:, None] - there.astype(np.int16)) < elsewhere
                likeness -= near * np.float32(1e4)
        best[some] = likeness.reshape(len(likeness), matches, -1).argmax(axis=2)
    best += np.arange(matches) * (known.shape[1] // matches)
    swatch = pattern.swatch[: len(planes)]
    found = sliding_window_view(swatch, (PATCH, PATCH), axis=(1, 2))[:, *pattern.corners[:, best.T]]
    patches = _middle(list(found.swapaxes(0, 1)))
    patches = patches.reshape(len(planes), len(starts[0]), len(starts[1]), PATCH, PATCH)
    rows = _blend(patches.transpose(2, 4, 0, 1, 3), starts[1])
    return np.ascontiguousarray(_blend(rows.transpose(2, 3, 1, 0), starts[0]).swapaxes(0, 1))


def _middle(arrays: list[Floats]) -> Floats:
    """The elementwise median of a few arrays."""
    for done in range(len(arrays) // 2 + 1):
        for i in range(len(arrays) - 1 - done):
            low, high = arrays[i], arrays[i + 1]
            arrays[i], arrays[i + 1] = np.minimum(low, high), np.maximum(low, high)
    return arrays[len(arrays) // 2]


def _blend(pieces: Floats, starts: Corners) -> Floats:
    """Overlaps (piece, PATCH, ...) along one axis, each piece fading towards its ends."""
    total = np.zeros((starts[-1] + PATCH, *pieces.shape[2:]), np.float32)
    weight = np.zeros((len(total), *[1] * (total.ndim - 1)), np.float32)
    fade = _fade().reshape(PATCH, *weight.shape[1:])
    for start, piece in zip(starts, pieces, strict=True):
        total[start : start + PATCH] += piece * fade
        weight[start : start + PATCH] += fade
    return total / weight


@cache
def _fade() -> Floats:
    return np.hanning(PATCH + 2)[1:-1].astype(np.float32)
