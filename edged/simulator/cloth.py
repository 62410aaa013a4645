"""What is being woven, and how it lies under the camera."""

from dataclasses import dataclass
from typing import Literal, get_args

Weave = Literal["plain", "twill", "box", "dot", "star", "stripe"]
Background = Literal["none", "backlight", "roller"]

WEAVES: tuple[Weave, ...] = get_args(Weave)
NARROWEST = 32


@dataclass(frozen=True)
class Cloth:
    """Sizes are in pixels. The seed also picks the yarn spacing, shade, dyes and selvedge."""

    weave: Weave = "plain"
    width: int = 1024
    """Of the picture, margins included."""
    seed: int = 0
    repeat: float = 32.0
    """Of the motif or stripe. Plain and twill have none."""
    colour: bool = False
    background: Background = "none"
    """With "none" the cloth fills the picture and the margins do not apply."""
    margins: tuple[int, int] = (64, 64)
    """Background left and right. At 0 the cloth runs out of view, with no selvedge."""
    distortion: float = 0.0
    """Standard deviation of a smooth random warping of weave and motif."""
    skew: float = 0.0
    """Slope of the picks, in lines per pixel across."""
    stretch: float = 0.0
    """Largest fraction by which changing tension lengthens or shortens the weave."""
    wander: float = 0.0
    """Furthest the cloth strays to either side, over thousands of lines."""
    pinholes: bool = True

    def __post_init__(self) -> None:
        if self.weave not in WEAVES:
            raise ValueError(f"weave must be one of {', '.join(WEAVES)}, not {self.weave!r}")
        if self.background not in get_args(Background):
            choices = ", ".join(get_args(Background))
            raise ValueError(f"background must be one of {choices}, not {self.background!r}")
        if min(self.seed, self.distortion, self.wander, *self.margins) < 0:
            raise ValueError("seed, margins, distortion and wander cannot be negative")
        if self.repeat < 4:
            raise ValueError(f"repeat must be at least 4 px, not {self.repeat}")
        if abs(self.skew) > 0.5 or not 0 <= self.stretch <= 0.5:
            raise ValueError("skew must be within -0.5 to 0.5, and stretch within 0 to 0.5")
        left, right = self.edges
        if right - left < NARROWEST:
            raise ValueError(f"width and margins must leave at least {NARROWEST} px of cloth")

    @property
    def edges(self) -> tuple[int, int]:
        """The first column of cloth and the one after the last, at zero wander."""
        left, right = (0, 0) if self.background == "none" else self.margins
        return left, self.width - right

    @property
    def has_selvedge(self) -> tuple[bool, bool]:
        """Whether the left and the right edge are in view."""
        left, right = self.edges
        return left > 0, right < self.width

    @property
    def patterned(self) -> bool:
        return self.weave not in ("plain", "twill")

    @property
    def dark_ground(self) -> bool:
        """Whether the motif is light on dark."""
        return self.weave in ("dot", "star")
