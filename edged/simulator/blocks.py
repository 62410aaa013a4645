"""Endless pictures, made in fixed blocks so that no pixel depends on how it was asked for."""

from collections import OrderedDict
from collections.abc import Callable

import numpy as np

from edged.arrays import Pixels

BLOCKS_KEPT = 4


def block_height(width: int) -> int:
    """Enough lines to spread the cost of a call, few enough to stay near the processor's cache."""
    return min(max(2**18 // width // 32 * 32, 64), 256)


class Blocks:
    """Serves any lines from `render(first, count)`, keeping the blocks used last."""

    def __init__(self, render: Callable[[int, int], Pixels], height: int) -> None:
        self._render = render
        self._height = height
        self._kept: OrderedDict[int, Pixels] = OrderedDict()

    def lines(self, first: int, count: int) -> Pixels:
        """A fresh array, which the caller may change."""
        starts = range(first - first % self._height, first + max(count, 1), self._height)
        return np.concatenate(
            [self._block(start)[max(first - start, 0) : first + count - start] for start in starts]
        )

    def _block(self, start: int) -> Pixels:
        block = self._kept.pop(start, None)
        if block is None:
            block = self._render(start, self._height)
        self._kept[start] = block
        if len(self._kept) > BLOCKS_KEPT:
            self._kept.popitem(last=False)
        return block
