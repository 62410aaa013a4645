"""Finds bars too long for a tile to tell from a change of light: the light seems to change back."""

import numpy as np

from edged.arrays import Floats
from edged.cloth.lamp import LEAST_STEP
from edged.cloth.tiles import Tile
from edged.detect.decide.findings import Finding, across_the_width
from edged.detect.params import Findings

_SPAN, _LONGEST = Findings.BAR_EDGE_LINES, Findings.LONGEST_BAR_LINES


class BarFinder:
    def __init__(self) -> None:
        self._light: Floats = np.empty(0, np.float32)
        self._end = 0

    def add(self, tile: Tile, light: Floats) -> list[Finding]:
        """`light` is on the tile's own lines. Returns a bar that has just ended, if one has."""
        earlier = self._light if tile.first_line == self._end else self._light[:0]
        light = np.concatenate([earlier[-_LONGEST - 2 * _SPAN :], light])
        self._end, self._light = tile.first_line + tile.count, light
        steps = light[_SPAN:] - light[:-_SPAN]
        if not len(steps) or min(steps.max(), -steps.min()) < LEAST_STEP:
            return []
        rise, fall = (
            round(np.flatnonzero(way > 0.9 * way.max())[:_SPAN].mean()) for way in (steps, -steps)
        )
        start, stop = sorted((rise + _SPAN // 2, fall + _SPAN // 2))
        size = min(steps.max(), -steps.min())
        if not 0 < stop - start <= _LONGEST or size < Findings.BAR_LIKENESS * np.abs(steps).max():
            return []
        self._light = light[:0]
        first = self._end - len(light)
        return [across_the_width(tile, first + start, first + stop, float(size / LEAST_STEP))]
