"""What lies behind the cloth, and the edges at which it comes into view."""

import numpy as np

from edged.arrays import Floats
from edged.simulator.cloth import Cloth
from edged.simulator.noise import Positions, Ripple, Smooth, dice

# Bright enough to saturate the sensor even under tired lamps.
BACKLIGHT = 420.0
# What gets through a hole, past the loose fibres across it.
GLIMPSE = 290.0
EDGE_SOFTNESS = 2.0  # px
RAGGEDNESS = 4  # The most px an edge strays from its line.


class Backdrop:
    def __init__(self, cloth: Cloth) -> None:
        self._cloth = cloth
        seed = cloth.seed
        # A roller is chosen to stand out from the cloth.
        pale = cloth.dark_ground or dice(seed, "roller").random() < 0.5
        self._roller = 190.0 if pale else 48.0
        self._grooves = Ripple(seed, "grooves", 2.5)
        self._tufts = [Ripple(seed, f"tufts {side}", 4) for side in (0, 1)]
        self._waves = [Ripple(seed, f"waves {side}", 90) for side in (0, 1)]
        self.through_hole = self._roller if cloth.background == "roller" else GLIMPSE
        # Wear is drawn once for the whole width; margins show only their part of it.
        self._wear_step = 8
        coarse = np.arange(0, cloth.width + self._wear_step, self._wear_step)
        self._streaks = Smooth(seed, "streaks", (5, 120), coarse)
        self._smudges = Smooth(seed, "smudges", (60, 40), coarse)

    def level(self, lines: Positions, columns: slice) -> Floats:
        """The bare backlight, or else the roller."""
        across = np.arange(self._cloth.width)[columns]
        if self._cloth.background == "backlight":
            return np.full((len(lines), len(across)), BACKLIGHT, np.float32)
        wear = 0.06 * self._streaks.at(lines) + 0.05 * self._smudges.at(lines)
        wear += 0.035 * self._grooves.at(lines)[:, None]
        knots, part = np.divmod(across, self._wear_step)
        blend = (part / self._wear_step).astype(np.float32)
        wear = wear[:, knots] * (1 - blend) + wear[:, knots + 1] * blend
        return np.asarray(self._roller * np.exp(wear), np.float32)

    def inside(self, side: int, lines: Positions, across: Floats) -> Floats:
        """How many px within the left (0) or right (1) edge these columns of cloth lie."""
        ragged = 0.35 * self._tufts[side].at(lines) + self._waves[side].at(lines)
        edge = self._cloth.edges[side] - 0.5 + np.clip(ragged, -RAGGEDNESS, RAGGEDNESS)[:, None]
        return np.asarray(edge - across if side else across - edge, np.float32)

    def show_margins(self, picture: Floats, lines: Positions, wander: Floats) -> None:
        """Replace what lies beyond the edges of a (lines, columns, channels) picture."""
        left, right = self._cloth.edges
        slack = RAGGEDNESS + 24
        margins = (
            slice(0, max(left + int(wander.max()) + slack, 0)),
            slice(max(right + int(wander.min()) - slack, 0), None),
        )
        for side, columns in enumerate(margins):
            if not self._cloth.has_selvedge[side]:
                continue
            across = np.arange(self._cloth.width, dtype=np.float32)[columns] - wander[:, None]
            inside = self.inside(side, lines, across)
            behind = self.level(lines, columns)
            if self._cloth.background == "roller":
                shadow = np.clip(1.5 + inside / 8, 0, 1)
                behind *= 1 - 0.3 * shadow
            bare = np.clip(0.5 - inside / EDGE_SOFTNESS, 0, 1)[..., None]
            picture[:, columns] += bare * (behind[..., None] - picture[:, columns])
