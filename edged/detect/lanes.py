"""Parts of the cloth that differ from the rest, and are meant to."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from edged.arrays import Floats, Mask
from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile

# An accepted mark is scaled down to this score, so that a worse fault on top of it still shows.
ACCEPTED_SCORE = 0.45
_SEAM_CELLS = 2


@dataclass(frozen=True)
class Mark:
    """Something fixed that has been accepted: a lane, or a spot in an area camera's pictures."""

    left: int
    right: int
    """The camera's columns, when the cloth's edge was at `cloth_edge`."""
    cloth_edge: int
    lines: list[int] | None
    """The first and last line of a spot. A lane has neither."""
    peaks: Floats
    """What it scores in each channel."""


@dataclass(frozen=True)
class Lanes:
    left_selvedge: int = 0
    """In cells."""
    right_selvedge: int = 0
    marks: list[Mark] | tuple[()] = ()

    def selvedges(self, tile: Tile) -> Mask:
        columns = np.zeros(tile.width // CELL, bool)
        if tile.edges.left_in_view:
            columns[: self.left_selvedge] = True
        if tile.edges.right_in_view and self.right_selvedge:
            columns[-self.right_selvedge :] = True
        for seam in tile.seams:  # The weave never quite meets there.
            cell = (seam - tile.left) // CELL
            columns[max(cell - _SEAM_CELLS, 0) : max(cell + _SEAM_CELLS + 1, 0)] = True
        return columns

    def excuse(self, scores: Floats, tile: Tile, first_row: int) -> None:
        """Scales down the accepted marks in (channel, row, column) scores."""
        if not self.marks:
            return
        x = tile.left + CELL * np.arange(scores.shape[2])
        y = tile.first_line - tile.above + CELL * (first_row + np.arange(scores.shape[1]))
        allowance = np.ones_like(scores)
        for mark in self.marks:
            # A reed mark moves with the cloth and dirt on the lens does not. It may be either.
            moved = x - (tile.edges.left - mark.cloth_edge)
            inside = _between(x, mark.left, mark.right) | _between(moved, mark.left, mark.right)
            rows = _between(y, *mark.lines) if mark.lines else np.ones(len(y), bool)
            excused = np.outer(rows, inside) * (mark.peaks / ACCEPTED_SCORE)[:, None, None]
            np.maximum(allowance, excused, out=allowance)
        scores /= allowance

    def without_spots(self) -> Self:
        """For endless cloth, where a line number names no place on the sensor."""
        return replace(self, marks=[mark for mark in self.marks if mark.lines is None])


def _between(values: np.ndarray, start: int, stop: int) -> Mask:
    return (values >= start) & (values < stop)
