"""Cells of good cloth, from which a style is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from edged.detect.params import Learning
from edged.detect.prepare.tile import Prepared
from edged.util.arrays import Floats


@dataclass(frozen=True)
class Sample:
    """One cell a row."""

    across: Floats
    features: Floats
    channels: Floats

    def __len__(self) -> int:
        return len(self.across)

    @staticmethod
    def join(samples: Sequence["Sample"]) -> "Sample":
        if len(samples) == 1:
            return samples[0]
        return Sample(
            np.concatenate([sample.across for sample in samples]),
            np.concatenate([sample.features for sample in samples]),
            np.concatenate([sample.channels for sample in samples]),
        )


def share_of_pool(tiles: int) -> int:
    return -(-Learning.POOL_CELLS // tiles)


def draw_sample(
    prepared: Prepared, count: int, values: Floats | None = None, scores: Floats | None = None
) -> Sample:
    """Up to `count` cells of the tile's own lines, far from any high score. Always the same ones.

    `values` is (channel, row, column), and `scores` is (row, column).
    """
    tile, rows = prepared.tile, prepared.own_rows
    shape = prepared.features.raw.shape[:2]
    left = max(tile.body.start, 1)  # The outermost cells are copies.
    width = max(min(tile.body.stop, shape[1] - 1) - left, 1)
    cells = _chosen(tile.first_line, count, rows.start, rows.stop, left, width, shape[1])
    if scores is not None:
        reach = np.ones((2 * Learning.SUSPECT_REACH_CELLS + 1,) * 2, np.uint8)
        suspect = cv2.dilate((scores >= Learning.SUSPECT_SCORE).view(np.uint8), reach)
        cells = cells[suspect.take(cells) == 0]
    values = np.empty((0, *shape), np.float32) if values is None else values
    channels = values.reshape(len(values), shape[0] * shape[1]).take(cells, axis=1).T
    across = tile.across()[cells % shape[1]]
    return Sample(across, prepared.features.take(cells), channels)


@lru_cache(Learning.MOST_TILES)
def _chosen(
    seed: int, count: int, top: int, bottom: int, left: int, width: int, row_length: int
) -> np.ndarray:
    """Random cells of a window, numbered row by row through the whole grid."""
    rng, size = np.random.default_rng(seed), (bottom - top) * width
    row, column = np.divmod(rng.choice(size, min(count, size), replace=False, shuffle=False), width)
    return np.asarray((row + top) * row_length + column + left)
