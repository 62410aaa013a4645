"""Recovers the depth of data stored in 16 bits, which files do not record."""

from collections.abc import Iterator

import numpy as np

from edged.arrays import Pixels

_LEVELS = 1 << 16


def canonical_depth(pixels: Pixels) -> Pixels:
    """uint8 if the uint16 `pixels` are really 8-bit, else stretched to the full uint16 range."""
    used = np.zeros(_LEVELS, bool)
    used[pixels] = True
    for stored, meant in _encodings():
        if np.count_nonzero(used[stored]) == np.count_nonzero(used):
            table = np.zeros(_LEVELS, meant.dtype)
            table[stored] = meant
            return np.asarray(table[pixels])
    return pixels


def _encodings() -> Iterator[tuple[Pixels, Pixels]]:
    """Pairs of the values that a way of storing can produce and what they mean, likeliest first."""
    byte = np.arange(256)
    meant = byte.astype(np.uint8)
    yield byte, meant
    for bits in (16, 12, 14, 10):
        top, spare = (1 << bits) - 1, bits - 8
        yield byte << spare, meant
        yield (byte * top + 127) // 255, meant
        yield byte * top // 255, meant
        yield byte << spare | byte >> (8 - spare), meant
    for bits in (10, 12, 14):
        level = np.arange(1 << bits)
        stretched = np.rint(level * ((_LEVELS - 1) / level[-1])).astype(np.uint16)
        yield level, stretched
        yield level << (16 - bits), stretched
