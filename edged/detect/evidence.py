"""Evidence of a faint line, and how it adds up along the line.

A picture is cut into bands at right angles to the line. Evidence is (part, band, place): a few
numbers for each place along each band, which on good cloth have mean 0 and about the same sd. A
line gives the same numbers in band after band, so its sum grows faster than the cloth's own.
"""

from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edged.cloth.strips import CELL, HALO
from edged.cloth.tiles import Tile
from edged.detect.params import Lines, Streaks
from edged.detect.prepare.tile import Prepared
from edged.detect.profile import medians, robust_sd
from edged.util.arrays import Floats

SLOPES = np.linspace(-Lines.STEEPEST_SLOPE, Lines.STEEPEST_SLOPE, Lines.SLOPES)
_CACHED_VALUES = 32_768


def warp_bands(tile: Tile) -> tuple[int, int, int]:
    """The first and last row of a tile's own lines, and how many bands they make."""
    bands = max(round(tile.count * tile.zoom / Lines.BAND_LINES), 1)
    return tile.above, tile.above + tile.count, bands


def body_places(tile: Tile) -> slice:
    return slice(tile.body_px.start // Lines.STEP_PX, tile.body_px.stop // Lines.STEP_PX)


def weft_lines(tile: Tile) -> slice:
    """The lines that a leaning pick may reach from the tile's own."""
    return slice(max(tile.above - HALO, 0), CELL * -(-(tile.above + tile.count) // CELL) + HALO)


def at_places(rows: Floats) -> Floats:
    """Means of `Lines.STEP_PX` columns."""
    size = rows.shape[1] // Lines.STEP_PX, len(rows)
    return np.asarray(cv2.resize(rows, size, interpolation=cv2.INTER_AREA))


def warp_evidence(cells: Floats, tile: Tile) -> Floats:
    """Of a line along which a map is high. The map is positive, and has the tile's own rows."""
    size = cells.shape[1], warp_bands(tile)[2]
    means = cv2.resize(cells, size, interpolation=cv2.INTER_AREA)
    rises = cv2.GaussianBlur(means, (3, 1), 0) - cv2.blur(means, (Lines.TREND_CELLS | 1, 1))
    usual = robust_sd(rises[:, tile.body].ravel()) + Lines.LEAST_SD_SHARE * means.mean() + 1e-6
    evidence = np.clip(rises / usual, -1, Streaks.MOST_SDS)
    return np.repeat(evidence, CELL // Lines.STEP_PX, axis=1)[None]


@lru_cache(64)
def shifts(bands: int, band_px: float) -> np.ndarray:
    """(slope, band): how many places a line lies from where it is in the middle band."""
    distances = (np.arange(bands) - (bands - 1) / 2) * band_px / Lines.STEP_PX
    return np.rint(np.outer(SLOPES, distances)).astype(int)


def line_strengths(evidence: Floats, band_px: float) -> Floats:
    """(slope, ..., place) from (part, ..., band, place). Good cloth has a few units."""
    bands, places = evidence.shape[-2:]
    offsets = shifts(bands, band_px)
    reach = int(np.abs(offsets).max())
    padded = np.zeros((bands + 1, *evidence.shape[:-2], places + 2 * reach), np.float32)
    padded[:-1, ..., reach : reach + places] = np.moveaxis(evidence, -2, 0)
    # Laid end to end, a shifted band is one run of memory, which is far quicker to add.
    flat, size = padded.ravel(), padded[0].size
    starts = (offsets + reach + size * np.arange(bands)).tolist()
    borders = [(2 * bands * third + 2) // 6 for third in range(4)]
    products = np.empty((3, len(offsets), *padded.shape[2:]), np.float32)
    # As many slopes at once as stay in the processor's cache.
    step = max(_CACHED_VALUES // size, 1)
    for slopes in (slice(first, first + step) for first in range(0, len(starts), step)):
        thirds = np.empty((3, len(starts[slopes]), size), np.float32)
        for third, (top, bottom) in zip(thirds, pairwise(borders), strict=True):
            for sums, path in zip(third, starts[slopes], strict=True):
                sums[:] = flat[path[top] : path[top] + size]
                for start in path[top + 1 : bottom]:
                    sums += flat[start : start + size]
        thirds = thirds.reshape(3, -1, *padded.shape[1:])
        total = thirds[1]
        total += thirds[0]
        total += thirds[2]
        np.einsum("tsp...,sp...->ts...", thirds, total, out=products[:, slopes])
    first, whole, last = products
    # A knot or a slub is strong, but only in one place. A line shows at both ends.
    length = np.sqrt(whole) + np.float32(1e-6)
    ends = np.minimum(first, last) * (np.float32(Lines.ENDS_FACTOR) / length)
    return np.asarray(np.minimum(length, ends) * np.float32(bands**-0.5))[..., :places]


def principal_axes(parts: Floats) -> tuple[Floats, Floats]:
    """The variances and axes of (part, n), without the few that are far larger than the rest."""
    squares = np.einsum("pn,pn->n", parts, parts)
    ordinary = squares <= Lines.MOST_MEDIANS**2 * medians(squares)
    return np.linalg.eigh((parts * ordinary @ parts.T) / np.float64(np.count_nonzero(ordinary)))


def weft_map(evidence: Floats, prepared: Prepared) -> Floats:
    """The strength of a line along the weft at each cell of `prepared.rows`."""
    tile, length = prepared.tile, min(Lines.WEFT_BANDS, evidence.shape[1])
    cell_map = np.zeros((prepared.rows.stop - prepared.rows.start, tile.width // CELL), np.float32)
    if length < Lines.FEWEST_BANDS:
        return cell_map
    margin = Lines.MARGIN_PX // Lines.STEP_PX
    evidence[..., :margin] = evidence[..., -margin:] = 0  # A filter needs cloth on both sides.
    last = evidence.shape[1] - length
    starts = np.linspace(0, last, -(-3 * last // length) + 1).round().astype(int)
    windows = sliding_window_view(evidence, length, axis=1)[:, starts].swapaxes(2, 3)
    strengths = line_strengths(windows, Lines.BAND_LINES).max(axis=0)
    strengths *= (length / Lines.WEFT_BANDS) ** Lines.SHORTNESS_POWER
    cells = strengths.reshape(len(starts), -1, CELL // Lines.STEP_PX).max(axis=2)
    first = prepared.rows.start - weft_lines(tile).start // CELL
    middles = (tile.body_px.start + (starts + length / 2) * Lines.BAND_LINES) / CELL
    nearest = np.interp(np.arange(cell_map.shape[1]), middles, np.arange(len(starts))).round()
    return np.ascontiguousarray(cells[nearest.astype(int), first : first + len(cell_map)].T)
