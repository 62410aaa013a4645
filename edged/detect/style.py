"""A style: the memory of one good cloth."""

from dataclasses import dataclass, replace

from edged.arrays import Floats
from edged.detect.baseline import Dictionary, Norms
from edged.detect.lanes import Lanes, Mark
from edged.detect.measure import Weave
from edged.detect.pattern import Pattern
from edged.detect.profile import Profile
from edged.lowrank.warm import Subspace
from edged.methods.options import Options


@dataclass(frozen=True)
class Style:
    weave: Weave
    dictionary: Dictionary
    norms: Norms
    lanes: Lanes
    thresholds: Floats
    """For each channel, the deviation that scores 1 at a `level` of 1."""
    level: float
    """Scales every threshold to the false-alarm budget."""
    pinhole_px: int
    unlike_sd: float = 1.5
    """A tile whose middling cell is this far from the norm is some other cloth."""

    def accepting(self, mark: Mark) -> "Style":
        return replace(self, lanes=replace(self.lanes, marks=[*self.lanes.marks, mark]))


STYLE_CLASSES = Style, Weave, Pattern, Profile, Dictionary, Subspace, Norms, Lanes, Mark, Options
