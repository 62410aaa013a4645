"""What a scorer provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edged.arrays import Floats
from edged.detect.methods import Options
from edged.detect.prepare.tile import Maps, Prepared
from edged.detect.sample import Sample
from edged.features.network import Network

Learned = dict[str, Floats]
"""What a scorer knows about one cloth. A style stores it as it is."""
Published = Callable[[Floats, Options, Network], Floats]
"""Scores each pixel of one grey picture, with 1 at the threshold that a paper gives."""


@dataclass(frozen=True)
class Scorer:
    measure: Callable[[Prepared, Learned], Maps]
    """Maps by name. One for a channel is (row, column) of cells, and covers `rows` or the whole
    tile. One for a line along the warp is (part, band, place): see `evidence`."""
    learn: Callable[[Sequence[Prepared]], Learned] = lambda _: {}
    """From cloth that is mostly good."""
    refit: Callable[[Sample, int, Learned], Learned] | None = None
    """Follows running cloth, from a sample of good cells in so many zones across the width."""
    as_published: Published | None = None
