"""Scores one tile against a style. This is all that an inspector does."""

from dataclasses import dataclass

import cv2
import numpy as np

from edged.arrays import Floats, Mask
from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.detect.baseline import Sample, deviations, read_channels
from edged.detect.findings import Finding, find
from edged.detect.measure import Cells, clear_of_selvedges, measure
from edged.detect.style import Style
from edged.features.network import Network
from edged.features.store import DEPTHS

SAMPLES_PER_TILE = 512
# Cloth this near to being flagged, or this many cells from such cloth, is never learned from.
_SUSPECT = 0.85
_SUSPECT_REACH = 4


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    peaks: Floats
    """Each channel's highest score on the tile's own lines."""
    sample: Sample
    """Some of its good cells."""


def inspect_tile(tile: Tile, style: Style, network: Network) -> Verdict:
    return score_cells(measure(tile, style.weave, network, style.pinhole_px), style)


def score_cells(cells: Cells, style: Style, samples: int = SAMPLES_PER_TILE) -> Verdict:
    values, scores = channel_scores(cells, style)
    suspect = (scores.max(axis=0) >= _SUSPECT).astype(np.uint8)
    good = cv2.dilate(suspect, np.ones((2 * _SUSPECT_REACH + 1,) * 2, np.uint8)) == 0
    sample = draw_sample(cells, values, good, samples, style.weave.depth)
    return Verdict(find(scores, cells), scores[:, own_rows(cells)].max(axis=(1, 2)), sample)


def channel_scores(cells: Cells, style: Style) -> tuple[Floats, Floats]:
    """Each channel's values, and their scores, at which 1 is the threshold."""
    lanes = style.lanes.columns(cells.tile)
    values, trust = read_channels(cells, style.dictionary, lanes)
    scores = deviations(values, trust, style.norms, cells.tile.across(), lanes)
    return values, scores / style.thresholds[:, None, None]


def own_rows(cells: Cells) -> slice:
    first = cells.tile.above // CELL - cells.rows.start
    return slice(first, first - (-cells.tile.count // CELL))


def draw_sample(cells: Cells, values: Floats, good: Mask, count: int, depth: str) -> Sample:
    """Up to `count` good cells of the tile's own lines; the same ones every time."""
    body, border = clear_of_selvedges(cells.tile), DEPTHS[depth].padded_cells
    eligible = np.zeros_like(good)
    eligible[own_rows(cells), max(body.start, border) : min(body.stop, good.shape[1] - border)] = 1
    rng = np.random.default_rng(cells.tile.first_line)
    places = np.flatnonzero(eligible)
    places = rng.choice(places, min(count, len(places)), replace=False, shuffle=False)
    row, column = np.divmod(places[good.ravel()[places]], good.shape[1])
    return Sample(
        cells.tile.across()[column], cells.features[row, column], values[:, row, column].T
    )
