"""Tells the light from the cloth: across the width, and from line to line."""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from edged.util.arrays import Floats, Mask

# The least change of light, as a logarithm, that counts as switching.
LEAST_STEP = 0.08
_COLUMNS_PER_BEND = 512
_MOST_FLICKER = 0.2
_SELVEDGE_TRUST = 0.02
_EIGHTHS = np.full(8, 1 / 8, np.float32)
_RIB = 0.015
_JOINT_TILES = 64


def lamp_profile(
    plane: Floats, before: Floats | None = None, trusted: Mask | None = None
) -> Floats:
    """The light on each column. Knowing it from `before` keeps a wide stain from bending it."""
    width = plane.shape[1]

    def coarse(row: Floats) -> Floats:
        return np.asarray(row[spare // 2 :][: width - spare].reshape(-1, 8) @ _EIGHTHS)

    spare = width % 8
    means = coarse(plane.mean(axis=0))
    columns = (np.arange(len(means)) + 0.5) * 8 + spare // 2
    # A selvedge has a shade of its own, which would bend the curve far into the body.
    trust = 1 if trusted is None else np.where(trusted[columns.astype(int)], 1, _SELVEDGE_TRUST)
    return stiff_curve(columns, means, trust, width, None if before is None else coarse(before))


def stiff_curve(
    columns: Floats, levels: Floats, trust: Floats | float, width: int, guess: Floats | None = None
) -> Floats:
    """A curve through the levels, too stiff to follow a stain, a stripe or a running fault."""
    degree = min(2 + width // _COLUMNS_PER_BEND, 12, len(levels) // 8)
    basis, ridge = _basis(columns / width, degree), 1e-7 * np.eye(degree + 1)
    weights: Floats = np.ones(len(levels))
    if guess is not None:
        weights = _weights(levels - guess - np.sort(levels - guess)[len(levels) // 2])
    for _ in range(4):
        weighted = basis.T * (weights * trust)
        gram = weighted @ basis
        terms = np.linalg.solve(gram + gram[0, 0] * ridge, weighted @ levels)
        weights = _weights(levels - basis @ terms)
    knots = np.linspace(0, 1, width // 16 + 2)
    curve = np.interp(np.arange(width) / width, knots, _basis(knots, degree) @ terms)
    return curve.astype(np.float32)


def _weights(misfit: Floats) -> Floats:
    usual = np.sort(np.abs(misfit))[len(misfit) // 2]
    return np.asarray(1 / (1 + (misfit / (4 * usual + 1e-4)) ** 2) ** 2)


def _basis(places: Floats, degree: int) -> Floats:
    """Chebyshev polynomials over 0 to 1."""
    angles = np.arccos(2 * places - 1).astype(np.float32)
    return np.asarray(np.cos(np.arange(degree + 1, dtype=np.float32)[:, None] * angles).T, float)


def line_light(plane: Floats, reach: int, still: bool = False) -> tuple[Floats, Floats]:
    """The light on each line, as a steady part and a flicker. A pick or a bar is in neither."""
    part = max(plane.shape[1] // 16, 1)
    parts = plane[:, : 16 * part].reshape(len(plane), -1, part) @ np.full(part, 1 / part, "f4")
    level = np.sort(parts, axis=1)[:, parts.shape[1] * 3 // 8 : parts.shape[1] * 5 // 8].mean(
        axis=1
    )
    ripple = np.sort(np.abs(np.diff(level)))[len(level) // 2 - 1]
    usual = min(5 * ripple, _MOST_FLICKER)
    # The median of a strong rib would hop between its few levels.
    calm = ndimage.gaussian_filter1d(level, 3, mode="mirror") if ripple > _RIB else level
    # A running median follows a step exactly, and ignores whatever is shorter than its reach.
    # A mirror would double a bar at a picture's border, where the light is known not to switch.
    padded = np.pad(calm, reach, "reflect")
    if still:
        padded[:reach], padded[-reach:] = _beyond(calm, reach), _beyond(calm[::-1], reach)
    steady = ndimage.median_filter(padded, 2 * reach + 1)[reach : reach + len(calm)]
    local = ndimage.median_filter(calm, 9, mode="mirror")
    return steady, np.clip(level - local, -usual, usual) + np.clip(
        local - steady, -usual / 4, usual / 4
    )


def _beyond(level: Floats, reach: int) -> float:
    """The light before a picture's first line. A bar has a sharp edge; fading light has none."""
    first, usual = level[:reach], float(np.sort(level)[len(level) // 2])
    if len(first) < reach:
        return usual
    curve = _parabola_fit(reach) @ first
    # How much of the variance a smooth curve explains, and how much the best single step does.
    before = np.arange(1, reach)
    by_step = np.cumsum(first - first.mean())[:-1] ** 2 / (before * (reach - before))
    fades = curve.var() > by_step.max() and np.ptp(curve) > abs(curve[0] - usual) / 2
    return float(curve[0]) if fades else usual


@lru_cache(8)
def _parabola_fit(length: int) -> Floats:
    basis = _basis(np.linspace(0, 1, length), 2)
    return np.asarray(basis @ np.linalg.pinv(basis))


class Joints:
    """Evens out what a stiff curve cannot: each camera's own gain and the fall-off of its lens."""

    def __init__(self) -> None:
        self._correction: Floats | None = None
        self._tiles = 0

    def smooth(
        self, planes: list[Floats], seams: list[int], left: int, width: int, learn: bool
    ) -> list[Floats]:
        """`seams` count from `left`, which is where the planes start in a view of `width`."""
        if self._correction is None or self._correction.shape != (len(planes), width):
            self._correction, self._tiles = np.zeros((len(planes), width), np.float32), 0
        right = left + planes[0].shape[1]
        if learn:
            each = [
                np.concatenate([lamp_profile(p) for p in np.hsplit(one, seams)]) for one in planes
            ]
            seen = np.pad(
                [lamp - lamp.mean() for lamp in each], [(0, 0), (left, width - right)], "edge"
            )
            self._tiles = min(self._tiles + 1, _JOINT_TILES)
            self._correction += (seen - self._correction) / self._tiles
        return [
            plane - row[left:right] for plane, row in zip(planes, self._correction, strict=True)
        ]
