"""Takes a woven or printed pattern out of cloth, by matching patches to a faultless swatch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edged.arrays import Floats
from edged.cloth.lamp import lamp_profile, line_light, stiff_curve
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
_QUERIES_AT_ONCE = 64
_LIGHT_PROBES = 96
_LEVEL_WEIGHT = 2
_WAYS = (1, 0), (0, 1)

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
    """(n, d): each patch's coarse shape, and last its brightness."""
    noise: float = 1
    """The sd of what is left of good cloth, away from the pattern's edges."""
    slip: float = 1
    """How many pixels out of place a match may be, which is more in a long repeat."""

    def remove(self, planes: Floats) -> tuple[Floats, Floats]:
        """What the pattern does not explain, and the light on each column of each plane."""
        planes = planes[: len(self.swatch)]
        expected = _rebuild(planes, self, _MATCHES)
        rest, lamps = _without_light(planes - expected)
        # At a sharp edge, a match that is a little out of place leaves a lot behind.
        across, along = (cv2.Sobel(expected[0], -1, *way, scale=self.slip / 8) for way in _WAYS)
        slope = across * across + along * along
        rest /= np.sqrt(1 + cv2.blur(slope, (3, 3)) / np.float32(self.noise**2))
        return rest, lamps


def learn_pattern(planes: Floats) -> Pattern | None:
    """From a piece of cloth that may have faults. None if it has no pattern."""
    if min(planes.shape[1:]) < 2 * PATCH:
        return None
    flat, _ = _without_light(planes)
    if (repeat := find_repeat(flat[0])) is None:
        return None
    count = int(np.clip(2 * repeat**2, 4096, 12288))
    # With too few repeats in sight, a patch's only likenesses are in its own row or column.
    elsewhere = [_ELSEWHERE * (side >= max(3 * repeat, 5 * _ELSEWHERE)) for side in flat.shape[1:]]
    swatch = planes - planes.mean(axis=(1, 2), keepdims=True)
    for _ in range(2):
        repaired = _rebuild(swatch, _catalogue(swatch, 2 * count), _REPAIR_MATCHES, elsewhere)
        rest, lamps = _without_light(swatch - repaired)
        along = np.array([line_light(plane, len(plane) // 4)[0] for plane in rest])
        swatch = swatch - lamps[:, None] - along[..., None]
    noise = 1.48 * float(medians(np.abs(rest[0, ::2, ::2]).ravel()))
    return replace(
        _catalogue(repaired, count), noise=max(noise, 0.004), slip=min(0.3 + repeat / 60, 2.5)
    )


def _without_light(planes: Floats) -> tuple[Floats, Floats]:
    lamps = np.array([lamp_profile(plane) for plane in planes])
    return planes - lamps[:, None], lamps


def _catalogue(swatch: Floats, count: int) -> Pattern:
    """With more of the busy patches, since one flat patch is much like another."""
    rng = np.random.default_rng(0)
    count -= count % (_MATCHES * _REPAIR_MATCHES)
    corners = rng.integers(0, np.array(swatch.shape[1:])[:, None] - PATCH + 1, (2, 4 * count))
    sketches = _sketch(swatch, corners)
    busy = np.linalg.norm(sketches[:, :-1], axis=1).astype(np.float64) + 1e-6
    busy += 0.7 * busy.mean()
    chosen = rng.permutation(rng.choice(len(busy), count, replace=False, p=busy / busy.sum()))
    return Pattern(swatch, corners[:, chosen], sketches[chosen])


def _sketch(planes: Floats, corners: Corners) -> Floats:
    """A patch's shape apart from its brightness, so that a stain does not spoil the match."""
    shapes, levels = [], []
    for number, plane in enumerate(planes):
        step = _SAMPLE_STEP * (2 if number else 1)
        patches = sliding_window_view(cv2.GaussianBlur(plane, (0, 0), step / 2), (PATCH, PATCH))
        samples = patches[:, :, step // 2 :: step, step // 2 :: step][*corners]
        samples = samples.reshape(corners.shape[1], -1)
        levels.append(samples.mean(axis=1, keepdims=True))
        shapes.append(samples - levels[-1])
    return np.hstack([*shapes, levels[0]])


def _match(
    sketches: Floats, corners: Corners, pattern: Pattern, lots: int, elsewhere: Sequence[int]
) -> Corners:
    """For each sketch, the nearest patch in each of several lots. Brightness only breaks ties."""
    known = np.column_stack([pattern.sketches[:, : sketches.shape[1] - 1], pattern.sketches[:, -1]])
    shapes = (known[:, :-1] ** 2).sum(axis=1) / -2

    def nearest(queries: Floats, at: Corners, columns: Floats, lots: int) -> Corners:
        best = np.empty((len(queries), lots), np.intp)
        queries = np.column_stack([queries, np.ones(len(queries), np.float32)])
        for start in range(0, len(best), _QUERIES_AT_ONCE):
            some = slice(start, start + _QUERIES_AT_ONCE)
            likeness = queries[some] @ columns.T
            for here, there, reach in zip(at[:, some], pattern.corners, elsewhere, strict=True):
                if reach:
                    near = np.abs(here.astype(np.int16)[:, None] - there.astype(np.int16)) < reach
                    likeness -= near * np.float32(1e4)
            best[some] = likeness.reshape(len(likeness), lots, -1).argmax(axis=2)
        return best + np.arange(lots) * (len(columns) // lots)

    # Busy patches match by shape alone, and so tell how the light differs from the swatch's.
    few = np.arange(0, len(sketches), max(len(sketches) // _LIGHT_PROBES, 1) | 1)
    found = nearest(sketches[few, :-1], corners[:, few], np.c_[known[:, :-1], shapes], 1)[:, 0]
    busy = (sketches[few, :-1] ** 2).sum(axis=1) + 1e-6
    offsets, columns = sketches[few, -1] - known[found, -1], corners[1]
    light = stiff_curve(columns[few], offsets, busy, columns.max() + 1)[columns]
    relit = np.column_stack([sketches[:, :-1], (sketches[:, -1] - light) * _LEVEL_WEIGHT])
    return nearest(
        relit, corners, np.c_[known, shapes - _LEVEL_WEIGHT / 2 * known[:, -1] ** 2], lots
    )


def _rebuild(
    planes: Floats, pattern: Pattern, lots: int, elsewhere: Sequence[int] = (0, 0)
) -> Floats:
    """Blends, for overlapping patches, the median of their matches."""
    starts = [
        np.unique(np.r_[0 : side - PATCH : _STRIDE, side - PATCH]) for side in planes.shape[1:]
    ]
    corners = np.array(np.meshgrid(*starts, indexing="ij")).reshape(2, -1)
    best = _match(_sketch(planes, corners), corners, pattern, lots, elsewhere)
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
