"""From a tile's pixels to what every scorer reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar

import cv2
import numpy as np

from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.detect.params import Swatch, Texture
from edged.detect.prepare.evened import Evened, even
from edged.detect.prepare.light import negative
from edged.detect.prepare.pinholes import brightness, dim_pinholes, patch_over
from edged.detect.prepare.weave import Weave, middle, projected
from edged.detect.profile import medians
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
    return finish(even(tile, weave.levels, weave.zoom, weave.pattern), weave, network, pinhole_px)


def finish(evened: Evened, weave: Weave, network: Network, pinhole_px: int) -> Prepared:
    """Overwrites the planes."""
    tile, planes = evened.tile, evened.planes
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
        evened.lights,
        features,
        _signature(features.raw, tile) * features.steps,
        np.zeros(tile.width // CELL, bool),
        evened.holes,
    )


def cell_means(plane: Floats) -> Floats:
    for _ in range(2):  # OpenCV halves four times as fast as it quarters.
        plane = np.asarray(cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return plane


def _signature(features: Floats, tile: Tile) -> Floats:
    """A median of medians, which no fault in under half of the width or the length moves."""
    body = features[:, tile.body].astype(np.float32)
    rows = np.sort(medians((_block_means(body.shape[1]) @ body).transpose(1, 2, 0)), axis=0)
    return np.asarray(rows[len(rows) // 4 : len(rows) - len(rows) // 4].mean(axis=0))


@lru_cache(8)
def _block_means(columns: int) -> Floats:
    """(block, column): the matrix that takes them."""
    count = min(Texture.SIGNATURE_BLOCKS, columns)
    inside = np.arange(columns) * count // columns == np.arange(count)[:, None]
    return np.asarray(inside / inside.sum(axis=1, keepdims=True), np.float32)


def _borrow_at_borders(features: Floats, top: bool, bottom: bool) -> None:
    """Padding looks like a seam, so the cells that it reaches take their neighbours' features."""
    if top:
        features[0] = features[1]
    if bottom:
        features[-1] = features[-2]
    features[:, [0, -1]] = features[:, [1, -2]]
