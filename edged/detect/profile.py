"""Quantities that change slowly across the camera's view, as focus does."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edged.detect.params import Norms
from edged.util.arrays import Floats, Pixels

# More cells than this add nothing to a median.
MEDIAN_CELLS = 8192
SD_PER_MAD, SD_PER_MEAN_DEVIATION = 1.4826, 1.25


@dataclass(frozen=True)
class Profile:
    """A row of `values` at each of `places`, which run from 0 to 1 across the view."""

    places: Floats
    values: Floats

    def at(self, across: Floats) -> Floats:
        """Do not write to the result. Tiles in a row ask with one array, and share the answer."""
        asked, answer = vars(self).get("_last", (None, None))
        if asked is not across:
            answer = self.spread_over(across)
            vars(self)["_last"] = across, answer
        return np.asarray(answer)

    def spread_over(self, across: Floats) -> Floats:
        if len(self.places) == 1:
            return self.values.repeat(len(across), axis=0)
        position = np.interp(across, self.places, np.arange(len(self.places)))
        distances = np.arange(len(self.places), dtype=np.float32)[:, None] - position.astype("f4")
        return np.asarray(np.maximum(1 - np.abs(distances), 0).T @ self.values)


def zone_count(columns: int) -> int:
    return min(max(columns // Norms.ZONE_PX, 1), Norms.MOST_ZONES)


def medians(rows: Floats) -> Floats:
    """Of each column. This is several times faster than np.median."""
    columns = rows.T.copy()
    columns.partition(len(rows) // 2)
    return columns[..., len(rows) // 2]


def robust_sd(values: Floats) -> Floats:
    """Over the last axis, of values whose middle is 0."""
    return np.asarray(SD_PER_MAD * medians(np.abs(values).T))


def _coarse(across: Floats) -> Pixels:
    """numpy sorts 16 bits in linear time."""
    return np.asarray(across * np.float32(2**14), np.int16)


def fit_profile(
    across: Floats, rows: Floats, zones: int, summary: Callable[[Floats], Floats] = medians
) -> Profile:
    """Summarises the rows in zones that hold equal numbers of them."""
    if zones == 1:
        return Profile(across.mean(keepdims=True), summary(rows)[None].astype(np.float32))
    members = np.array_split(np.argsort(_coarse(across), kind="stable"), min(zones, len(across)))
    places = np.array([across[zone].mean() for zone in members], np.float32)
    values = np.array([summary(rows.take(zone, axis=0)) for zone in members], np.float32)
    if len(values) < 3:
        return Profile(places, values)
    # Zones borrow from their neighbours, since each has few independent samples.
    values[1:-1] = (values[:-2] + 2 * values[1:-1] + values[2:]) / 4
    # Focus falls off fastest at the sides, beyond the middle of the outer zones.
    ends = [value + (value - inner) / 2 for value, inner in (values[:2], values[:-3:-1])]
    places = np.r_[across.min(), places, across.max()].astype(np.float32)
    return Profile(places, np.vstack([ends[0], values, ends[1]]))
