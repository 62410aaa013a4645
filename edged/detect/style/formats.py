"""The names under which a style and its parts are stored.

They are written down here, apart from the classes, so that renaming a class or a field needs no
migration: write `stored=attribute` for a field that has a new name. A new field needs a default.
"""

from edged.cloth.edges import Edges
from edged.cloth.width import Layout
from edged.detect.decide.lanes import Lanes, Mark
from edged.detect.decide.norms import Norms
from edged.detect.methods import Options
from edged.detect.model import Style
from edged.detect.prepare.holes import Levels
from edged.detect.prepare.pattern.removal import Pattern
from edged.detect.prepare.weave import Weave
from edged.detect.profile import Profile
from edged.detect.style.adaptation import Adapted
from edged.lowrank.warm import Subspace
from edged.util.codec import Record

# In every format.
PARTS = (
    Record.named("Pattern", Pattern, "swatch corners sketches noise slip"),
    Record.named("Profile", Profile, "places values"),
    Record.named("Norms", Norms, "centre spread"),
    Record.named("Lanes", Lanes, "left_selvedge right_selvedge marks ridges"),
    Record.named("Mark", Mark, "left right cloth_edge lines peaks"),
    Record.named(
        "Options", Options, "name fuse_derf layer features block_px dimensions sparsity c k"
    ),
)
# Only in formats 1 and 2.
SUBSPACE = Record.named("Subspace", Subspace, "weights directions slack sparsity usual")
# Format 3.
STYLE = (
    Record.named(
        "Style",
        Style,
        "weave learned channel_names norms lanes thresholds level pinhole_px unlike_sd line_rises "
        "layout",
    ),
    Record.named(
        "Weave",
        Weave,
        "pattern contrast highlight_sd tint detail model method derf_projection zoom is_negative "
        "swatch levels first_channels",
    ),
    Record.named("Levels", Levels, "mean darkest brightest"),
    Record.named("Layout", Layout, "edges spaces"),
    Record.named("Edges", Edges, "left right width"),
    *PARTS,
)
# NAME.adapted, format 1.
ADAPTED = Record.named("Adapted", Adapted, "taught learned norms ridges peaks"), *PARTS
