"""What each fault does to the look of the cloth inside its outline."""

import numpy as np

from edged.arrays import Floats
from edged.simulator.motifs import LUMINANCE
from edged.simulator.noise import Ripple, dice
from edged.simulator.outlines import Patch

DARK_GROUND = 90


def mark(view: Floats, patch: Patch, dye: Floats, picks: Floats, behind: float) -> None:
    """Change `view`, the (lines, columns, channels) pixels of a patch, in place.

    `dye` is the level of the ground, `picks` counts picks at each pixel, and `behind` is what
    shows through a hole.
    """
    fault, seed = patch.fault, patch.seed
    contrast = fault.contrast
    rng = dice(seed, "look")
    # Bare yarn and loose fibre can look lighter or darker, but on a dark ground only lighter.
    level = float((dye * LUMINANCE).sum())
    lighter = rng.random() < 0.5 or level < DARK_GROUND
    bare = max(1.5, 150 / level) if lighter else 0.53
    girth = min(fault.width, fault.length)
    match fault.type:
        case "broken_end" | "broken_pick":
            # With a yarn gone nothing interlaces: the yarns that crossed it float like rungs.
            along = patch.y if fault.type == "broken_end" else patch.x
            rungs = 0.09 * np.cos(along * 1.2) + 0.06 * Ripple(seed, "gap", 9).at(along)
            gap = bare + rungs
            _blend(view, gap[..., None] * (0.7 * dye + 0.3 * view), contrast * patch.cover())
        case "bar" | "start_mark":
            # Picks packed too closely or too loosely, each by its own amount.
            packing = 0.22 + 0.05 * Ripple(seed, "packing", 2).at(patch.y)
            _shade(view, (1 if lighter else -1) * contrast * packing * patch.cover(1.5))
        case "wrong_weft":
            # A coarser yarn of another lot stands out in ribs.
            _shade(view, contrast * (0.14 * np.cos(np.pi * picks) - 0.07) * patch.cover())
        case "hole" | "cut_selvedge":
            # Cut yarns curl back and thicken the rim.
            _shade(view, -0.25 * min(contrast, 1) * np.clip(1 + patch.depth / 2, 0, 1))
            strands = np.clip(Ripple(seed, "strands", 1.5).at(patch.x + 0.2 * patch.y) - 0.9, 0, 1)
            _blend(view, np.array(behind), contrast * patch.cover(1.5) * (1 - 0.5 * strands))
        case "stain":
            # Oil creeps along the yarns and dries darkest at its rim.
            tide = np.exp(-np.maximum(patch.depth, 0) / (1 + girth / 12))
            wicking = Ripple(seed, "ends", 3).at(patch.x) + Ripple(seed, "picks", 3).at(patch.y)
            soaked = 0.27 + 0.07 * tide + 0.015 * wicking
            _shade(view, -contrast * soaked * patch.cover(min(1 + girth / 10, 5)))
        case "hue_stain":
            tint = rng.standard_normal(3)
            tint -= tint @ LUMINANCE
            tint *= 0.22 * contrast / abs(tint).max()
            change = (patch.cover(min(1 + girth / 10, 5)) * (view @ LUMINANCE))[..., None] * tint
            view += change
        case "slub":
            # A soft lump of fibre hides the weave, and shows its own twist.
            twist = bare + 0.07 * np.cos(0.9 * (patch.x + patch.y))
            _blend(view, twist[..., None] * dye, 0.9 * contrast * patch.cover(1.5))
        case "speck":
            fluff = bare if level < DARK_GROUND else 0.4
            _blend(view, fluff * dye, 0.9 * contrast * patch.cover(2))
        case "misprint":
            pass  # Woven with the motif, before the cloth is dyed.


def _blend(view: Floats, target: Floats, amount: Floats) -> None:
    view += np.minimum(amount, 1)[..., None] * (target - view)


def _shade(view: Floats, change: Floats) -> None:
    view *= np.maximum(1 + change, 0)[..., None]
