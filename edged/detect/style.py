"""A style: the memory of one good cloth."""

from dataclasses import dataclass

import numpy as np

from edged.arrays import Floats, Mask
from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.detect.baseline import Dictionary, Norms
from edged.detect.measure import Weave
from edged.detect.pattern import Pattern
from edged.detect.profile import Profile
from edged.lowrank.warm import Subspace


@dataclass(frozen=True)
class Lanes:
    """Parts of the width that differ from the rest all along the cloth, and are meant to."""

    left_selvedge: int = 0
    """In cells."""
    right_selvedge: int = 0

    def columns(self, tile: Tile) -> Mask:
        lanes = np.zeros(tile.packed.shape[2] // CELL, bool)
        if tile.edges.left_in_view:
            lanes[: self.left_selvedge] = True
        if tile.edges.right_in_view and self.right_selvedge:
            lanes[-self.right_selvedge :] = True
        return lanes


@dataclass(frozen=True)
class Style:
    weave: Weave
    dictionary: Dictionary
    norms: Norms
    lanes: Lanes
    thresholds: Floats
    """For each channel, the deviation that scores 1."""
    pinhole_px: int


STYLE_CLASSES = Style, Weave, Pattern, Profile, Dictionary, Subspace, Norms, Lanes
