"""Cloth that does not lie flat: soft folds, and a slow change of the light that reaches it."""

import math

import numpy as np

from edged.arrays import Floats
from edged.simulator.cloth import Cloth
from edged.simulator.noise import Positions, Smooth, Sway, dice

# Sizes are in px, and shading is a fraction of the light at roughness 1.
FOLDS_PER_PIXEL = 2.5e-6
WIDTHS = (10.0, 60.0)  # Standard deviation of a fold's profile.
HALF_LENGTHS = (250.0, 1000.0)
SHADINGS = (0.005, 0.03)
SHIFT = 3.0  # How far a fold moves the threads, for each unit of its width times its shading.
SLOPE = 0.04  # Standard deviation, against the warp.
OBLIQUE_SHARE, OBLIQUE_SLOPE = 0.25, 0.7
CURVE = 0.06  # Standard deviation of the sideways bend at a fold's tips, in half lengths.
# Broad waves along the warp, which are everywhere.
WAVES, WAVE_SIZE = 0.005, (500.0, 90.0)
# The light falls and rises again along the cloth.
FALLOFF, FALLOFF_LINES = 0.15, 5000

_BAND = math.ceil(HALF_LENGTHS[1])


class Folds:
    def __init__(self, cloth: Cloth, columns: Positions) -> None:
        self._cloth = cloth
        self._columns = columns
        self._waves = Smooth(cloth.seed, "waves", WAVE_SIZE, columns)
        self._falloff = Sway(cloth.seed, "falloff", FALLOFF_LINES)

    def at(self, lines: Positions, wander: Floats) -> tuple[Floats, Floats]:
        """The share of the light that each point gets, and how many px its threads move."""
        shading = WAVES * self._waves.at(lines) + FALLOFF * self._falloff.at(lines)[:, None]
        shift = np.zeros_like(shading)
        across = self._columns - wander[:, None]
        for band in range(int(lines[0]) // _BAND - 1, int(lines[-1]) // _BAND + 2):
            rng = dice(self._cloth.seed, f"folds {band}")
            for _ in range(rng.poisson(FOLDS_PER_PIXEL * _BAND * self._cloth.width)):
                self._add_fold(rng, lines - band * _BAND, across, shading, shift)
        roughness = self._cloth.roughness
        return np.exp(roughness * shading), roughness * shift

    def _add_fold(
        self,
        rng: np.random.Generator,
        lines: Positions,
        across: Floats,
        shading: Floats,
        shift: Floats,
    ) -> None:
        x, y = rng.uniform(0, self._cloth.width), rng.uniform(0, _BAND)
        width = math.exp(rng.uniform(*np.log(WIDTHS)))
        half_length, strength = rng.uniform(*HALF_LENGTHS), rng.uniform(*SHADINGS)
        oblique = rng.random() < OBLIQUE_SHARE
        slope = rng.uniform(-OBLIQUE_SLOPE, OBLIQUE_SLOPE) if oblique else rng.normal(0, SLOPE)
        curve, lamp_angle = rng.normal(0, CURVE), rng.uniform(0, 2 * math.pi)

        along = (lines[:, None] - y) / half_length
        taper = np.maximum(1 - along**2, 0) ** 2
        if not taper.any():
            return
        aside = (across - x - half_length * along * (slope + curve * along)) / width
        ridge = strength * taper * np.exp(-0.5 * np.minimum(aside**2, 60))
        # Lit from above, a fold is one band. Lit from the side, it has a light and a dark half.
        shading += ridge * (math.cos(lamp_angle) + math.sin(lamp_angle) * 1.65 * aside)
        shift += SHIFT * width * ridge * aside
