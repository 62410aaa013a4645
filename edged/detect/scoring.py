"""Scores one tile against a style. This is all that an inspector does."""

from dataclasses import dataclass

import cv2
import numpy as np

from edged.arrays import Floats, Mask, Pixels
from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.detect.baseline import Sample, deviations, read_channels
from edged.detect.channels import TEXTURE
from edged.detect.findings import Finding, find
from edged.detect.measure import Cells, clear_of_selvedges, measure
from edged.detect.profile import medians
from edged.detect.style import Style
from edged.features.network import Network

SAMPLES_PER_TILE = 512
# Cloth this near to being flagged, or this many cells from such cloth, is never learned from.
_SUSPECT = 0.85
_SUSPECT_REACH = 4
_CUT_MOTIFS = 3
_AT_THE_SIDE = 0.75
_UNLIKE_HUE = 0.12


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    peak: float
    """The highest score on the tile's own lines, as it would be at a level of 1."""
    strangeness: float
    """Over 1 if most of the tile, by its texture or its hue, is not the style's cloth."""
    signature: Floats
    light: Floats
    """The log brightness of the lamp on each of its lines."""
    sample: Sample
    """Some of its good cells."""
    heat: Pixels
    """The score of each cell of its own lines, in hundredths, as far as a byte goes."""


def inspect_tile(tile: Tile, style: Style, network: Network) -> Verdict:
    return score_cells(measure(tile, style.weave, network, style.pinhole_px), style)


def score_cells(cells: Cells, style: Style, samples: int = SAMPLES_PER_TILE) -> Verdict:
    values, scores = channel_scores(cells, style)
    worst = scores.max(axis=0)
    highest = worst[own_rows(cells)]
    return Verdict(
        find(scores, worst, cells),
        float(highest.max()) * style.level,
        _strangeness(cells, values, style),
        cells.signature,
        cells.lights[0, cells.tile.above :][: cells.tile.count],
        good_sample(cells, values, worst[None], samples),
        np.clip(100 * highest, 0, 255).astype(np.uint8),
    )


def channel_scores(cells: Cells, style: Style) -> tuple[Floats, Floats]:
    """Each channel's values, and their scores, at which 1 is the threshold."""
    selvedges = style.lanes.selvedges(cells.tile)
    values, trust = read_channels(cells, style.dictionary, selvedges)
    units = style.thresholds * np.float32(style.level)
    scores = deviations(values, trust, style.norms, cells.tile, selvedges, units)
    if style.weave.pattern:  # A selvedge cuts through motifs, in ways that no swatch holds.
        scores[..., selvedges] /= _CUT_MOTIFS
        scores[..., [0, -1]] *= _AT_THE_SIDE
    if cells.tile.columns % CELL:  # The last cells are part padding.
        scores[..., -1] *= _AT_THE_SIDE
    style.lanes.excuse(scores, cells.tile, cells.rows.start)
    return values, scores


def own_scores(cells: Cells, style: Style) -> Floats:
    """Each channel's scores on the tile's own lines."""
    return channel_scores(cells, style)[1][:, own_rows(cells)]


def good_sample(cells: Cells, values: Floats, scores: Floats, count: int) -> Sample:
    suspect = (scores.max(axis=0) >= _SUSPECT).astype(np.uint8)
    good = cv2.dilate(suspect, np.ones((2 * _SUSPECT_REACH + 1,) * 2, np.uint8)) == 0
    return draw_sample(cells, values, good, count)


def _strangeness(cells: Cells, values: Floats, style: Style) -> float:
    body = clear_of_selvedges(cells.tile)
    across, norms = cells.tile.across(), style.norms
    body = slice(body.start, body.stop, 1 + values[0].size // 8192)
    centre, spread = (norm.at(across)[body, TEXTURE] for norm in (norms.centre, norms.spread))
    texture = medians(((values[TEXTURE, own_rows(cells), body] - centre) / spread).ravel())
    hues = zip(medians(cells.lights[1:].T), style.weave.tint, strict=False)
    return float(
        max([abs(texture) / style.unlike_sd, *(abs(a - b) / _UNLIKE_HUE for a, b in hues)])
    )


def own_rows(cells: Cells) -> slice:
    first = cells.tile.above // CELL - cells.rows.start
    return slice(first, first - (-cells.tile.count // CELL))


def draw_sample(cells: Cells, values: Floats, good: Mask, count: int) -> Sample:
    """Up to `count` good cells of the tile's own lines; the same ones every time."""
    body = clear_of_selvedges(cells.tile)
    rows, left = own_rows(cells), max(body.start, 1)  # The outermost cells are copies.
    width = min(body.stop, good.shape[1] - 1) - left
    rng, size = np.random.default_rng(cells.tile.first_line), (rows.stop - rows.start) * width
    row, column = np.divmod(rng.choice(size, min(count, size), replace=False, shuffle=False), width)
    kept = good[row + rows.start, column + left]
    row, column = row[kept] + rows.start, column[kept] + left
    return Sample(
        cells.tile.across()[column], cells.features[row, column], values[:, row, column].T
    )
