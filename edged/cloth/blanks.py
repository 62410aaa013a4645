"""Finds the parts of the width in which no cloth shows, and tells what shows there instead."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edged.cloth.edges import Edges
from edged.cloth.health import DARK, WHITE
from edged.util.arrays import Floats, Mask, Pixels

BLOCK = 8
_LINES_PER_SAMPLE = 4
# A blank has at most this share of the cloth's contrast from one pixel to the next.
_MOST_CONTRAST_SHARE = 0.18
_QUICK_LINES, _QUICK_CONTRAST_SHARE = 7, 0.36
_NARROWEST_BLOCKS, _NARROWEST_PART_BLOCKS = 2, 4
# A cover has straight sides. A stain or a hole fills less of the box around it.
_STRAIGHT_SHARE = 0.87
_SAME_SHARE, _CLOTH_SHARE = 0.1, 0.7
_OUTSIDE_PX = 4, 20
# An edge that moves further than this at once has been covered or torn.
SUDDEN_PX = 32
_ALIKE_SHADE, _NOISE_LEVEL = 0.2, 0.02
# Glare brightens the cloth beside it by this factor. A hole does not.
GLARE_FACTOR = 1.15
# Whatever a dead camera shows is no hole, so it is given a level that no background has.
DEAD = 9.0


@dataclass(frozen=True)
class Blank:
    """The camera's columns `left` to `right`, on rows `top` to `bottom` of a strip."""

    left: int
    right: int
    top: int
    bottom: int
    level: float
    """As a share of full scale."""


def find_blanks(grey: Pixels, edges: Edges) -> list[Blank]:
    """Columns with no weave on any line, and black or white ones that begin or end in the strip."""
    if not _may_have_blanks(grey, edges):
        return []
    count = (edges.right - edges.left - 1) // BLOCK
    rows = np.linspace(0, len(grey) - 1, len(grey) // _LINES_PER_SAMPLE + 1).round().astype(int)
    levels, contrasts = _blocks(grey, rows, edges)
    flat = _is_flat(np.sort(contrasts, axis=0)[len(rows) * 9 // 10], _MOST_CONTRAST_SHARE)
    black, white = levels < DARK, levels >= WHITE
    through = flat | black.all(axis=0) | white.all(axis=0)
    boxes = [
        (x, 0, width, len(rows))
        for x, _, width, _, _ in _parts(through[None])
        if width >= _NARROWEST_BLOCKS and not _is_within_a_hole(levels, x, x + width)
    ]
    for mask in (black & ~through, white & ~through):
        for x, y, width, height, area in _parts(mask):
            ends = y == 0 or y + height == len(rows)
            straight = width >= _NARROWEST_PART_BLOCKS and area >= _STRAIGHT_SHARE * width * height
            at_a_side = min(x, count - x - width) * BLOCK < SUDDEN_PX
            # White that starts within the cloth is a hole. All the way across, it is a crack.
            if ends and straight and (at_a_side or black[y, x : x + width].any()):
                boxes += [(x, y, width, height)] * (width < count - 2)
    lines = np.r_[0, rows[1:-1] + 1, len(grey)]
    return [
        Blank(
            edges.left + x * BLOCK,
            edges.left + (x + width) * BLOCK,
            int(lines[max(y - 1, 0)]),
            int(lines[min(y + height, len(lines) - 1)]),
            float(np.median(levels[y : y + height, x : x + width])),
        )
        for x, y, width, height in sorted(boxes)
    ]


def _may_have_blanks(grey: Pixels, edges: Edges) -> bool:
    """A quick look at a few lines, which errs towards yes."""
    rows = np.linspace(0, len(grey) - 1, _QUICK_LINES).round().astype(int)
    levels, contrasts = _blocks(grey, rows, edges)
    ends = levels[[0, -1]]
    # The two lines with most contrast are left out, since a thread may cross a blank.
    flat = _is_flat(np.sort(contrasts, axis=0)[-3], _QUICK_CONTRAST_SHARE)
    return bool(ends.min() < DARK or ends.max() >= WHITE or (flat[1:] & flat[:-1]).any())


def _blocks(grey: Pixels, rows: np.ndarray, edges: Edges) -> tuple[Floats, Floats]:
    """(row, block): the level, as a share of full scale, and the contrast from pixel to pixel."""
    stop = edges.left + (edges.right - edges.left - 1) // BLOCK * BLOCK + 1
    sample = grey[rows, edges.left : stop].astype(np.float32)
    levels = _block_means(sample[:, :-1]) / np.iinfo(grey.dtype).max
    return levels, _block_means(np.abs(np.diff(sample)))


def _is_flat(contrast: Floats, share: float) -> Mask:
    return np.asarray(contrast < share * np.sort(contrast)[len(contrast) * 3 // 4])


def _is_within_a_hole(levels: Floats, left: int, right: int) -> bool:
    """Whether the blocks on both sides show the same on some lines, and plain cloth on others."""
    if left < 2 or right + 2 > levels.shape[1]:
        return False
    inside, cloth = (
        np.median(levels[:, left:right]),
        np.median(np.delete(levels, np.s_[left:right], 1)),
    )
    # 0 is the level inside, and 1 the cloth's.
    shares = (levels[:, [left - 2, right + 1]] - inside) / (cloth - inside + 1e-6)
    return bool(
        inside >= DARK
        and (np.abs(shares).min(0) < _SAME_SHARE).all()
        and (shares.max(0) > _CLOTH_SHARE).all()
    )


def _block_means(rows: Floats) -> Floats:
    return np.asarray(rows.reshape(len(rows), -1, BLOCK) @ np.full(BLOCK, 1 / BLOCK, np.float32))


def _parts(mask: Mask) -> list[list[int]]:
    """Each one's left, top, width, height and area."""
    return list(cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:].tolist())


def outside_levels(grey: Pixels, edges: Edges) -> list[float | None]:
    """Of what lies just beyond the left and the right edge, as shares of full scale."""
    near, far = _OUTSIDE_PX
    left = slice(max(edges.left - far, 0), max(edges.left - near, min(edges.left, 1)))
    right = slice(min(edges.right + near, max(edges.width - 1, edges.right)), edges.right + far)
    sides = (np.sort(grey[::_LINES_PER_SAMPLE, side], axis=None) for side in (left, right))
    return [float(s[len(s) // 2]) / np.iinfo(grey.dtype).max if len(s) else None for s in sides]


def shade_between(level: float, other: float) -> float:
    """Two levels near black differ by noise alone, and so by little."""
    return math.log((level + _NOISE_LEVEL) / (other + _NOISE_LEVEL))


def alike(level: float | None, other: float | None) -> bool:
    return None not in (level, other) and abs(shade_between(level or 0, other or 0)) < _ALIKE_SHADE


def is_clipped(level: float) -> bool:
    """Many things give the same black or the same white."""
    return not DARK <= level < WHITE


class Background:
    """Follows the level of what lies behind the cloth, and is not misled by a cover."""

    def __init__(self) -> None:
        self.level: float | None = None
        self._places: list[int] = []

    def update(self, edges: Edges, outside: list[float | None]) -> None:
        places = [edges.left, edges.right]
        self._places = self._places or places
        trusted = []
        for side, level in enumerate(outside):
            stayed = abs(places[side] - self._places[side]) <= SUDDEN_PX
            if stayed or alike(level, self.level):
                self._places[side] = places[side]
                trusted += [] if level is None else [level]
        if trusted:
            self.level = min(trusted, key=lambda level: abs(level - (self.level or 1)))
