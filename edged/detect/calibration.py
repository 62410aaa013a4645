"""Turns a budget of false alarms into thresholds.

The highest scores of good cloth have an exponential tail: each fixed step up makes them rarer by
the same factor. So common peaks, which defects cannot outnumber, tell how high the rare ones go.
"""

import math
from collections.abc import Sequence

import numpy as np

from edged.arrays import Floats
from edged.cloth.strips import CELL, TILE_LINES
from edged.detect.channels import CHANNELS, PUBLISHED, SIGNED, TEXTURE, TEXTURES
from edged.detect.measure import Weave
from edged.methods import published
from edged.methods.options import DEFAULT

# The channels' own thresholds flag about 2% of good pictures of this size.
CLEAN_PICTURES_FLAGGED = 0.02
_REFERENCE_PIXELS = 850_000
# The rise in score that makes a peak e times rarer, until the cloth has shown its own.
_USUAL_STEP = 0.085
_BLOCK_CELLS = 64
_FEWEST_BLOCKS = 24
_INDEPENDENT_CHANNELS = 3
# Slubby cloth has a longer tail than its common peaks let on.
_MARGIN = 1.3
_NEVER = 1e9


def usual_thresholds(weave: Weave) -> Floats:
    if weave.method.name == DEFAULT:
        return np.array([c.thresholds[weave.pattern is not None] for c in CHANNELS], np.float32)
    thresholds = np.full(len(CHANNELS), _NEVER, np.float32)
    thresholds[PUBLISHED] = published(weave.method.name).threshold
    return thresholds


def level_for(false_alarms: float, pixels: float) -> float:
    """The level at which ordinary good cloth gives this many false alarms in this many pixels."""
    rarer = (CLEAN_PICTURES_FLAGGED / _REFERENCE_PIXELS) / (false_alarms / pixels)
    return max(1 + _USUAL_STEP * math.log(rarer), 0.85)


def block_peaks(deviations: Floats) -> Floats:
    """(block, channel) from one tile's (channel, row, column)."""
    if deviations.shape[1] * CELL < TILE_LINES:
        return np.empty((0, len(deviations)), np.float32)
    bands = np.array_split(deviations, deviations.shape[1] * CELL // TILE_LINES, 1)
    count = max(deviations.shape[2] // _BLOCK_CELLS, 1)
    blocks = [block for band in bands for block in np.array_split(band.max(axis=1), count, 1)]
    return np.array([block.max(axis=1) for block in blocks])


def channel_thresholds(thresholds: Floats, peaks: Sequence[Floats]) -> Floats:
    """The thresholds, raised where this cloth's peaks say that they are too low."""
    blocks = np.concatenate(peaks)
    if len(blocks) < _FEWEST_BLOCKS:
        return thresholds
    # Among few blocks, a bar or a running fault could fill enough to set its own threshold.
    low, high = (
        (0.25, 0.6) if len(blocks) < 120 else (0.5, 0.85) if len(blocks) < 300 else (0.7, 0.96)
    )
    lower, upper = np.quantile(blocks, [low, high], axis=0)
    step = (upper - lower) / (_rarity(1 - high) - _rarity(1 - low))
    step *= 1 - 2 / math.sqrt(len(blocks))  # Few blocks are weak grounds for being less sensitive.
    share = _BLOCK_CELLS * CELL * TILE_LINES / _REFERENCE_PIXELS / _INDEPENDENT_CHANNELS
    predicted = upper + step * (_rarity(CLEAN_PICTURES_FLAGGED * share) - _rarity(1 - high))
    rise = predicted / thresholds
    rise *= np.where(SIGNED, 1, np.clip(rise * rise, 1, _MARGIN))
    # Slubs lie whichever way the cloth does, so what raises one texture channel raises all.
    if rise[TEXTURE] > _MARGIN:
        rise[TEXTURES] = np.maximum(rise[TEXTURES], rise[TEXTURE])
    return np.asarray(thresholds * np.clip(rise, 1, np.where(SIGNED, 1.3, 5)), np.float32)


def _rarity(chance: float) -> float:
    return -math.log(-math.log1p(-chance))


class Calibrator:
    """Keeps the level at which running cloth gives a set chance of a false alarm a tile."""

    _TOP = 40
    _FEWEST_TILES = 300
    _MOST_TILES = 200_000
    # Well above the threshold is a real defect, and says nothing about good cloth.
    _REAL = 1.35
    # However the cloth behaves, the level stays this near to where it started.
    _BOUNDS = 0.6, 1.6
    # Errors are two-sided, and too many false alarms cost more than too few.
    _AIM = 0.9
    # Until the cloth has shown its own tail.
    _CAUTION = 1.07

    def __init__(self, chance: float, tile_pixels: int) -> None:
        self._tile_pixels = tile_pixels
        self._peaks = np.zeros(0)
        self._count = 0
        self._recent = [0.0, 0.0]
        self.aim_at(chance)

    def aim_at(self, chance: float) -> None:
        """Changes the budget, and keeps what the cloth has shown."""
        size = min(round(100 / chance) + self._FEWEST_TILES, self._MOST_TILES)
        known = np.roll(self._peaks[: self._count], -self._count)[-size:]
        self._peaks, self._count = np.pad(known, (0, size - len(known))), len(known)
        self._chance = chance
        self.level = self.level_at(chance)

    def add(self, peak: float) -> None:
        """Takes a tile's highest score, as it would be at a level of 1."""
        before, this = self._recent
        self._recent = [this, peak]
        if max(before, this, peak) > self._REAL * self.level or min(before, this) > self.level:
            return
        # Something on the border of two tiles is one alarm, so only local maxima count.
        self._peaks[self._count % len(self._peaks)] = this if before <= this > peak else 0
        self._count += 1

    def update(self) -> float:
        self.level = self.level_at(self._chance)
        return self.level

    def level_at(self, chance: float) -> float:
        start = self._CAUTION * level_for(chance, self._tile_pixels)
        peaks = self._peaks[: self._count]
        if len(peaks) < self._FEWEST_TILES:
            return start
        allowed = self._AIM * chance * len(peaks)
        count = min(max(self._TOP, round(3 * allowed)), len(peaks) // 5)
        base, *top = np.partition(peaks, -count - 1)[-count - 1 :]
        level = base + (np.mean(top) - base) * math.log(count / allowed)
        return start * float(np.clip(level / start, *self._BOUNDS))
