"""Takes a woven or printed pattern out of cloth, by matching patches to a faultless swatch."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edged.arrays import Floats
from edged.cloth.lamp import lamp_profile, line_light
from edged.detect.pattern_mosaic import PATCH as PATCH
from edged.detect.pattern_mosaic import Corners, Mosaic
from edged.detect.pattern_search import Search, blurred, busyness, sketch
from edged.detect.profile import medians
from edged.detect.specks import autocovariance

LONGEST_REPEAT = 224
# A swatch is repaired from patches this far off both ways, which no straight fault reaches.
_ELSEWHERE = 32
_REPAIR_MATCHES = 7
_MATCHES = 3
_WAYS = (1, 0), (0, 1)
_THIRDS = np.full(3, 1 / 3, np.float32)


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
        if len(planes) not in self._searches:
            self._searches[len(planes)] = Search(self.corners, self.sketches, len(planes), _MATCHES)
        expected = self._mosaic.lay(self._searches[len(planes)].nearby(planes), planes.shape)
        doubt = self._doubt(expected[0])
        rest, lamps = _without_light(np.subtract(planes, expected, out=expected))
        rest /= doubt
        return rest, lamps

    def _doubt(self, expected: Floats) -> Floats:
        """At a sharp edge, a match that is a little out of place leaves a lot behind."""
        scale = self.slip / (8 * self.noise)
        across, along = (np.asarray(cv2.Sobel(expected, -1, *way, scale=scale)) for way in _WAYS)
        np.square(across, out=across)
        cv2.accumulateSquare(along, across)
        cv2.sepFilter2D(across, -1, _THIRDS, _THIRDS, dst=along, delta=1)
        return np.asarray(np.sqrt(along, out=along))

    @cached_property
    def _mosaic(self) -> Mosaic:
        return Mosaic(self.swatch)

    @cached_property
    def _searches(self) -> dict[int, Search]:
        """By the number of planes, since a colour style may meet a grey picture."""
        return {}


def learn_pattern(planes: Floats) -> Pattern | None:
    """From a piece of cloth that may have faults. None if it has no pattern."""
    if min(planes.shape[1:]) < 2 * PATCH:
        return None
    flat, _ = _without_light(planes[:1].copy())
    if (repeat := find_repeat(flat[0])) is None:
        return None
    count = int(np.clip(2 * repeat**2, 4096, 12288))
    # With too few repeats in sight, a patch's only likenesses are in its own row or column.
    elsewhere = [_ELSEWHERE * (side >= max(3 * repeat, 5 * _ELSEWHERE)) for side in flat.shape[1:]]
    swatch = planes - planes.mean(axis=(1, 2), keepdims=True)
    # A rough repair is enough to tell the light from the pattern.
    rest, lamps = _without_light(swatch - _repair(swatch, count // 2, _MATCHES, elsewhere))
    along = np.array([line_light(plane, len(plane) // 4)[0] for plane in rest])
    swatch = swatch - lamps[:, None] - along[..., None]
    repaired = _repair(swatch, 2 * count, _REPAIR_MATCHES, elsewhere)
    rest, _ = _without_light(swatch[:1] - repaired[:1])
    noise = 1.48 * float(medians(np.abs(rest[0, ::2, ::2]).ravel()))
    slip = min(0.3 + repeat / 60, 2.5)
    return Pattern(repaired, *_catalogue(repaired, count), max(noise, 0.004), slip)


def _without_light(planes: Floats) -> tuple[Floats, Floats]:
    """Overwrites the planes."""
    lamps = np.array([lamp_profile(plane) for plane in planes])
    planes -= lamps[:, None]
    return planes, lamps


def _repair(swatch: Floats, count: int, lots: int, elsewhere: list[int]) -> Floats:
    search = Search(*_catalogue(swatch, count), len(swatch), lots)
    return Mosaic(swatch).lay(search.elsewhere(swatch, elsewhere), swatch.shape)


def _catalogue(swatch: Floats, count: int) -> tuple[Corners, Floats]:
    """Corners and sketches, with more of the busy patches: one flat patch is much like another."""
    rng = np.random.default_rng(0)
    count -= count % (_MATCHES * _REPAIR_MATCHES)
    corners = rng.integers(0, np.array(swatch.shape[1:])[:, None] - PATCH + 1, (2, 4 * count))
    smooth = blurred(swatch)
    busy = busyness(smooth, corners) + 1e-6
    busy += 0.7 * busy.mean()
    # The first to arrive, each at its own rate, are a weighted draw without replacement.
    arrivals = rng.standard_exponential(len(busy)) / busy
    corners = corners[:, rng.permutation(np.sort(np.argpartition(arrivals, count)[:count]))]
    return corners, sketch(smooth, corners)
