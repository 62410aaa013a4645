"""From a tile's pixels to what every scorer reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import cv2
import numpy as np

from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.detect.params import Swatch, Texture
from edged.detect.prepare.holes import find_holes, without_holes
from edged.detect.prepare.light import mean_along, negative, without_light
from edged.detect.prepare.pattern.mosaic import PATCH
from edged.detect.prepare.pinholes import brightness, dim_pinholes, patch_over
from edged.detect.prepare.scale import shrunk
from edged.detect.prepare.weave import Weave, middle, projected
from edged.features.graphs import STEPS_PER_SD, as_bytes
from edged.features.network import Features, Network
from edged.util.arrays import Floats, Mask, Pixels

# Cells above and below a tile's own lines that are measured too, for pooling.
CONTEXT = 2

Maps = dict[str, Floats]
T = TypeVar("T")


@dataclass(frozen=True)
class Prepared:
    tile: Tile
    """At the working scale."""
    weave: Weave
    network: Network
    rows: slice
    """The rows of cells that are scored: the tile's own, and `CONTEXT`."""
    planes: Floats
    """(plane, line, column): the shade, then any hues, with pattern, light and pinholes out."""
    contrast: Floats
    """(column): the sd of good cloth's shade."""
    picture: Pixels
    """The shade over the contrast, as the networks take it."""
    lit: Pixels
    """The `brightness` of the shade, before its pinholes were dimmed."""
    pinholes: Mask
    """(row, column): the cells of the whole tile that a pinhole disturbs."""
    lights: Floats
    """(plane, line): the light that was taken out, and for colour cloth its hue."""
    features: Features
    """(row, column, feature), for `rows`."""
    signature: Floats
    """The features of the tile as a whole."""
    selvedges: Mask
    """(column): the cells that are another weave."""
    holes: Mask | None
    """(line, column) at the camera's own scale. All else here has cloth in their place."""
    results: dict[str, tuple[Sequence[object], Any]] = field(default_factory=dict)
    """Of `once`, each with its inputs."""

    def once(self, name: str, work: Callable[[], T], *inputs: object) -> T:
        """Learning looks at a tile many times. The work is done again only for other inputs.

        Bytes are compared by value, and all else by identity.
        """
        if (known := self.results.get(name)) is None or not _same(known[0], inputs):
            known = self.results[name] = inputs, work()
        result: T = known[1]
        return result

    @property
    def own_rows(self) -> slice:
        """Among `rows`."""
        first = self.tile.above // CELL - self.rows.start
        return slice(first, first - (-self.tile.count // CELL))

    def body_picture(self) -> Floats:
        """Cloth to learn from, with an sd of 1."""
        body = self.tile.body_px
        return middle(self.planes[0, :, body]) / middle(self.contrast[None, body])

    def patched(self, cell_map: Floats) -> Floats:
        """A map of `rows`, or of the whole tile, with the pinholes left out."""
        whole = len(cell_map) == len(self.pinholes)
        return patch_over(cell_map, self.pinholes if whole else self.pinholes[self.rows])


def _same(some: Sequence[object], others: Sequence[object]) -> bool:
    return len(some) == len(others) and all(
        a == b if isinstance(a, bytes) else a is b for a, b in zip(some, others, strict=True)
    )


def prepare(tile: Tile, weave: Weave, network: Network, pinhole_px: int) -> Prepared:
    holes = find_holes(tile, weave.levels, weave.zoom)
    tile = shrunk(without_holes(tile, holes), weave.zoom)
    planes, lights = without_light(tile, weave.pattern)
    if weave.pattern and (tile.blanks or holes is not None):
        _hide_misplaced_motifs(planes, tile, holes)
    if weave.is_negative:
        planes[0] = negative(planes[0])
    contrast = np.maximum(weave.contrast.at(tile.across()), Swatch.LEAST_CONTRAST)
    contrast = np.repeat(contrast[:, 0], CELL)
    lit = brightness(planes[0], contrast)
    pinholes = dim_pinholes(
        planes[0], lit, contrast, weave.highlight_sd, round(pinhole_px / tile.zoom)
    )
    picture = as_bytes(planes[0], STEPS_PER_SD / contrast)

    height = len(picture) // CELL
    first, last = tile.above // CELL, -(-(tile.above + tile.count) // CELL)
    rows = slice(max(first - CONTEXT, 0), min(last + CONTEXT, height))
    features = network.features(picture, rows, weave.first_channels)
    if weave.derf_projection is not None:
        extra = projected(planes[0] / contrast, weave.derf_projection)[rows]
        fused = np.dstack([features[:], extra])
        features = Features(fused, np.ones(fused.shape[2], np.float32))
    _borrow_at_borders(features.raw, rows.start == 0, rows.stop == height)
    return Prepared(
        tile,
        weave,
        network,
        rows,
        planes,
        contrast,
        picture,
        lit,
        pinholes,
        lights,
        features,
        _signature(features.raw, tile) * features.steps,
        np.zeros(tile.width // CELL, bool),
        holes,
    )


def _hide_misplaced_motifs(planes: Floats, tile: Tile, holes: Mask | None) -> None:
    """Cloth that was moved into a blank or a hole has its motifs in the wrong places."""
    hidden = np.zeros(planes.shape[1:], bool) if holes is None else holes.copy()
    for blank in tile.blanks:
        cells = tile.hidden_cells(blank)
        hidden[:, CELL * cells.start : CELL * cells.stop] = True
    hidden = np.asarray(cv2.dilate(hidden.view(np.uint8), np.ones((PATCH, CELL)))).view(bool)
    if len(clear := np.flatnonzero(~hidden[:, tile.body_px].any(axis=0)) + tile.body_px.start):
        rows, columns = np.nonzero(hidden)
        planes[:, rows, columns] = planes[:, rows, clear[columns % len(clear)]]


def cell_means(plane: Floats) -> Floats:
    for _ in range(2):  # OpenCV halves four times as fast as it quarters.
        plane = np.asarray(cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return plane


def _signature(features: Floats, tile: Tile) -> Floats:
    """A median of medians, which no fault in under half of the width or the length moves."""
    blocks = np.array_split(features[:, tile.body], Texture.SIGNATURE_BLOCKS, axis=1)
    means = np.sort([mean_along(block) for block in blocks if block.size], axis=0)
    rows = np.sort(means[len(means) // 2], axis=0)
    return np.asarray(rows[len(rows) // 4 : len(rows) - len(rows) // 4].mean(axis=0))


def _borrow_at_borders(features: Floats, top: bool, bottom: bool) -> None:
    """Padding looks like a seam, so the cells that it reaches take their neighbours' features."""
    if top:
        features[0] = features[1]
    if bottom:
        features[-1] = features[-2]
    features[:, [0, -1]] = features[:, [1, -2]]
