"""Where a picture's square blocks lie, and how to visit them a piece at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Piece:
    """Some blocks along one axis, and the pixels needed to describe them."""

    blocks: slice
    pixels: slice
    starts: NDArray[np.intp]
    """Each block's first pixel, counted from the first of `pixels`."""
    block_px: int


def block_starts(side: int, block_px: int) -> NDArray[np.intp]:
    """Blocks overlap evenly if they do not divide the side, so that none is part padding."""
    count = -(-side // block_px)
    return np.linspace(0, max(side - block_px, 0), count).round().astype(np.intp)


def pieces(side: int, block_px: int, piece_px: int, halo: int, stride: int = 1) -> Iterator[Piece]:
    """Each has `halo` px or more of real neighbours, and begins at a multiple of `stride`."""
    starts, count = block_starts(side, block_px), max(piece_px // block_px, 1)
    block_px = min(block_px, side)
    for first in range(0, len(starts), count):
        own = starts[first : first + count]
        begin = max(own[0] - halo, 0) // stride * stride
        end = min(own[-1] + block_px + halo, side)
        yield Piece(slice(first, first + len(own)), slice(begin, end), own - begin, block_px)


def mean_weights(piece: Piece, cells: int, stride: int) -> NDArray[np.float32]:
    """(blocks, cells): a block's mean of a map of `stride` px cells, once enlarged bilinearly."""
    pixels = piece.starts[:, None] + np.arange(piece.block_px)
    places = np.clip((pixels + 0.5) / stride - 0.5, 0, cells - 1)
    shares = np.maximum(1 - np.abs(places[..., None] - np.arange(cells)), 0)
    return np.asarray(shares.mean(axis=1), np.float32)
