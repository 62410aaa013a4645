"""The first step with a tile, which needs only a little of a style."""

from dataclasses import dataclass

import cv2
import numpy as np

from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.detect.prepare.holes import Levels, find_holes, without_holes
from edged.detect.prepare.light import without_light
from edged.detect.prepare.pattern.mosaic import PATCH
from edged.detect.prepare.pattern.removal import Pattern
from edged.detect.prepare.scale import shrunk
from edged.util.arrays import Floats, Mask


@dataclass(frozen=True)
class Evened:
    """A tile with its holes, its pattern and its light taken out. See `Prepared`."""

    unshrunk: Tile
    tile: Tile
    holes: Mask | None
    planes: Floats
    lights: Floats


def even(tile: Tile, levels: Levels | None, zoom: float, pattern: Pattern | None) -> Evened:
    holes = find_holes(tile, levels, zoom)
    whole = without_holes(tile, holes)
    planes, lights = without_light(working := shrunk(whole, zoom), pattern)
    if pattern and (tile.blanks or holes is not None):
        _hide_misplaced_motifs(planes, working, holes)
    return Evened(whole, working, holes, planes, lights)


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
