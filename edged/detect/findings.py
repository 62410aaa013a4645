"""Outlines what stands out in one tile."""

from dataclasses import dataclass

import cv2
import numpy as np

from edged.arrays import Floats, Mask
from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.detect.measure import Cells, cell_means
from edged.detect.outline import outline

# Too faint to be a defect, but enough to be more of one.
WEAK = 0.7
_JOIN_CELLS = 5
_MOST_FINDINGS = 64
# A hole is this much brighter than the cloth, as a logarithm, and nearly white or black.
_HOLE_SHADE = 0.4
_GLARE = 0.6
_WHITE, _BLACK = 0.8, 0.13


@dataclass(frozen=True)
class Finding:
    """`mask` starts at line `top` and at the camera's column `left`."""

    top: int
    left: int
    mask: Mask
    score: float
    see_through: bool
    """Whether the backlight, or a black backing, shows in it."""
    cloth_edge: int

    @property
    def bottom(self) -> int:
        return self.top + len(self.mask)

    @property
    def right(self) -> int:
        return self.left + int(self.mask.shape[1])


def find(scores: Floats, worst: Floats, cells: Cells) -> list[Finding]:
    """`scores` is (channel, row, column), with 1 at each threshold; `worst` is their highest."""
    weak = (worst >= WEAK).view(np.uint8)
    if not weak.any():
        return []
    joined = cv2.dilate(weak, np.ones((_JOIN_CELLS, _JOIN_CELLS), np.uint8))
    left, top, width, height = cv2.boundingRect(joined)  # Usually a small part of the tile.
    part = np.s_[top : top + height, left : left + width]
    joined, scores = joined[part], scores[:, *part]
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(joined)
    if count > _MOST_FINDINGS:
        count, labels, boxes = 2, joined, np.array([(0, 0, 0, 0), cv2.boundingRect(joined)])
    findings = []
    for label in range(1, count):
        x, y, width, height = (int(side) for side in boxes[label, :4])
        window = np.s_[y : y + height, x : x + width]
        local = scores[:, *window] * (labels[window] == label)
        if finding := _place(local, left + x, top + y + cells.rows.start, cells):
            findings.append(finding)
    return findings


def _in_pixels(window: tuple[slice, slice]) -> tuple[slice, ...]:
    return tuple(slice(side.start * CELL, side.stop * CELL) for side in window)


def _place(scores: Floats, column: int, row: int, cells: Cells) -> Finding | None:
    """The part of a patch of scores that lies on the tile's own lines."""
    tile = cells.tile
    window = np.s_[row : row + scores.shape[1], column : column + scores.shape[2]]
    inside = outline(scores, cells.shade[_in_pixels(window)])
    top = row * CELL - tile.above
    start = max(-top, 0)
    inside = inside[start : max(tile.count - top, 0), : tile.columns - column * CELL]
    if not inside.any():
        return None
    x, y, width, height = cv2.boundingRect(inside.astype(np.uint8))
    own = scores[:, start // CELL : -(-(start + len(inside)) // CELL)]
    return Finding(
        top=tile.first_line + top + start + y,
        left=tile.left + column * CELL + x,
        mask=inside[y : y + height, x : x + width],
        score=float(own.max()),
        see_through=_see_through(cells, window),
        cloth_edge=tile.edges.left,
    )


def _see_through(cells: Cells, window: tuple[slice, slice]) -> bool:
    shade = cells.maps["shade"][window]
    if shade.max() < _HOLE_SHADE / 2 and shade.min() > -2 * _HOLE_SHADE:
        return False
    rows, columns = _in_pixels(window)
    level = np.exp(cell_means(cells.tile.planes(rows, columns)[0] + cells.tile.lamps[0, columns]))
    # A dimmed backlight is not white. In a pattern, though, that much contrast is ordinary.
    glaring = shade >= (np.inf if "misfit" in cells.maps else _GLARE)
    white = (shade >= _HOLE_SHADE / 2) & (level > _WHITE) | glaring
    return bool((white | (shade <= -2 * _HOLE_SHADE) & (level < _BLACK)).any())


def whole_tile(tile: Tile, findings: list[Finding], score: float) -> Finding:
    """One finding across the width in place of these, which scores at least `score`."""
    score = max([score, *(each.score for each in findings)])
    wide = [each for each in findings if each.mask.shape[1] > tile.columns / 2]
    top = min((each.top for each in wide), default=tile.first_line)
    bottom = max((each.bottom for each in wide), default=tile.first_line + tile.count)
    return across_the_width(tile, top, bottom, score)


def across_the_width(tile: Tile, top: int, bottom: int, score: float) -> Finding:
    mask = np.ones((bottom - top, tile.columns), bool)
    return Finding(top, tile.left, mask, score, False, tile.edges.left)
