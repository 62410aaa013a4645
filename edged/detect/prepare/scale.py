"""Measures the weave's period, and shrinks coarse cloth to the scale that the scorers expect."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.detect.params import Scale
from edged.detect.prepare.spectrum import frequencies, peaks, power_spectrum
from edged.detect.profile import medians
from edged.util.arrays import Floats


def weave_period(shade: Floats) -> float:
    """In pixels. Irregular cloth has no peak in its spectrum, but still a size of its grain."""
    power = power_spectrum([shade], Scale.PATCH_PX)
    band, radii, corners = _rings(len(power))
    above_noise = np.maximum(power.take(band) - medians(power.take(corners)), 0)
    total = np.cumsum(above_noise * radii)
    frequency = radii[np.searchsorted(total, total[-1] / 2)]
    found, strengths = peaks(power, Scale.PEAK_OVER_BACKGROUND, Scale.LONGEST_WEAVE_PX)
    if len(found):  # A print has the stronger peaks, and the weave under it the sharper edges.
        radii = np.hypot(*found.T)
        frequency = max(frequency, radii[np.argmax(strengths * radii**2)])
    return float(1 / frequency)


@lru_cache(4)
def _rings(side: int) -> tuple[np.ndarray, Floats, np.ndarray]:
    """The bins that a weave may be in, from the coarsest; their frequencies; and the finer bins."""
    radius = np.hypot(*frequencies(side)).ravel()
    band = np.flatnonzero((radius > 1 / Scale.LONGEST_WEAVE_PX) & (radius <= 0.5))
    band = band[np.argsort(radius[band])]
    return band, radius[band], np.flatnonzero(radius > 0.5)


def has_finer_weave(shade: Floats) -> bool:
    """Whether what repeats most strongly lies on a weave that shrinking would lose."""
    power = power_spectrum([shade], Scale.PATCH_PX)
    found, strengths = peaks(power, Scale.PEAK_OVER_BACKGROUND, Scale.LONGEST_WEAVE_PX)
    radii = np.hypot(*found.T)
    # The harmonics of a coarse weave are fine too, but they fade faster than this weight grows.
    weighted = strengths * radii**3
    fine = weighted[radii > 1 / Scale.FINE_PERIOD_PX]
    return bool(len(fine) and fine.max() > Scale.LEAST_FINE_SHARE * weighted.max())


def zoom_for(period: float, shortest_side: int) -> float:
    """How many of the camera's pixels make one working pixel."""
    if period <= Scale.LONGEST_PERIOD_PX:
        return 1
    zooms = [z for z in Scale.ZOOMS if z == 1 or shortest_side / z >= Scale.NARROWEST_PX]
    return min(zooms, key=lambda zoom: abs(np.log(period / zoom / Scale.AIM_PX)))


def shrunk(tile: Tile, zoom: float) -> Tile:
    if zoom == 1:
        return tile
    above = int(tile.above / zoom + 1e-6) // CELL * CELL
    columns, count = (max(round(side / zoom), 1) for side in (tile.columns, tile.count))
    pixels = tile.pixels[tile.above - round(above * zoom) :, : tile.columns]
    lines = max(round(len(pixels) / zoom), above + count)
    pixels = cv2.resize(pixels, (columns, lines), interpolation=cv2.INTER_AREA)
    # Features at a border are borrowed from the next cell, so there must be one.
    below, beside = max(-lines % CELL, 2 * CELL - lines), max(-columns % CELL, 2 * CELL - columns)
    sources = np.minimum((np.arange(columns + beside) + 0.5) * zoom, tile.columns - 1).astype(int)
    return replace(
        tile,
        count=count,
        above=above,
        halo=round(tile.halo / zoom),
        columns=columns,
        lamps=tile.lamps[:, sources],
        levels=tile.levels[:, sources],
        pixels=cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REFLECT_101),
        zoom=zoom,
    )
