"""What good cloth measures, and how far each cell of a tile stands from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edged.arrays import Floats, Mask
from edged.cloth.tiles import Tile
from edged.detect.channels import CHANNELS, TEXTURE, pool
from edged.detect.measure import Cells, clear_of_selvedges
from edged.detect.pinholes import patch_over
from edged.detect.profile import Profile, fit_profile, medians
from edged.lowrank.warm import Subspace, fit_subspace

# Lambda goes with the number of samples and their scale, so both are fixed.
FIT_SAMPLES = 4096
SPARSITY = 0.008
_SD_PER_MAD = 1.4826
# A lane is judged against one tile of itself, which is a noisier yardstick.
_LANE_MARGIN = 1.3
_BROAD = np.array([c.signed and min(c.across, c.along) > 1 for c in CHANNELS])
# However blotchy the cloth, a broad patch that is a quarter darker is a defect.
_MOST_BROAD_SPREAD = 0.04
_NARROW_SHADES = np.array([c.signed and min(c.across, c.along) == 0 for c in CHANNELS])
_JERK_SD = 4
# Plenty for a median.
_MEDIAN_CELLS = 8192
_DRIFT_SD = 15
_LEAST_SPREAD = np.array([channel.least_spread for channel in CHANNELS], np.float32)


Trust = tuple[Floats, Floats]
"""Factors by row and by column, which are under 1 where the border cuts a window."""


@dataclass(frozen=True)
class Sample:
    """Cells of good cloth, one a row."""

    across: Floats
    features: Floats
    channels: Floats

    def __len__(self) -> int:
        return len(self.across)

    def take(self, rows: Mask | slice | np.ndarray) -> "Sample":
        return Sample(self.across[rows], self.features[rows], self.channels[rows])

    @staticmethod
    def join(samples: Sequence["Sample"]) -> "Sample":
        return Sample(
            np.concatenate([sample.across for sample in samples]),
            np.concatenate([sample.features for sample in samples]),
            np.concatenate([sample.channels for sample in samples]),
        )


@dataclass(frozen=True)
class Dictionary:
    """The low-rank model of the features."""

    trend: Profile
    scale: float
    subspace: Subspace

    def signature(self, tile: Tile) -> Floats:
        """The one that this tile would have if it were the cloth that was fitted."""
        return np.asarray(self.trend.at(tile.across())[clear_of_selvedges(tile)].mean(axis=0))


@dataclass(frozen=True)
class Norms:
    """Each channel's median and robust sd on good cloth."""

    centre: Profile
    spread: Profile

    @property
    def usual_saliency(self) -> float:
        return float(self.centre.values[:, TEXTURE].mean())


def fit_dictionary(sample: Sample, zones: int, warm: Dictionary | None = None) -> Dictionary:
    trend = fit_profile(sample.across, sample.features, zones, lambda rows: rows.mean(axis=0))
    chosen = sample.take(np.linspace(0, len(sample) - 1, FIT_SAMPLES).astype(np.intp))
    centred = chosen.features - trend.spread_over(chosen.across)
    scale = float(np.sqrt((centred**2).sum(axis=1).mean()))
    if scale < 1e-4:  # A drawing, not cloth: any difference at all is a defect.
        centred, scale = np.resize(np.eye(centred.shape[1], dtype=np.float32), centred.shape), 1
    subspace = fit_subspace(centred / scale, SPARSITY, warm.subspace if warm else None)
    return Dictionary(trend, scale, subspace)


def fit_norms(sample: Sample, zones: int) -> Norms:
    centre = fit_profile(sample.across, sample.channels, zones)
    # A stain can fill much of a zone, so broad channels have one norm for the whole width.
    centre.values[:, _BROAD] = medians(sample.channels[:, _BROAD])
    deviations = _SD_PER_MAD * np.abs(sample.channels - centre.spread_over(sample.across))
    spread, overall = fit_profile(sample.across, deviations, zones), medians(deviations)
    spread.values[:, _BROAD] = np.minimum(overall[_BROAD], _MOST_BROAD_SPREAD)
    # A zone may look calm by chance.
    least = np.maximum(0.85 * overall * ~_BROAD, _LEAST_SPREAD)
    # A very regular weave gives cells only a few distinct shades, and most may share one.
    tail = np.sort(deviations[::4].T)[:, len(deviations) // 4 * 9 // 10] / _SD_PER_MAD
    least = np.maximum(least, _NARROW_SHADES * tail / 2.5)
    return Norms(centre, Profile(spread.places, np.maximum(spread.values, least, dtype=np.float32)))


def read_channels(cells: Cells, dictionary: Dictionary, lanes: Mask) -> tuple[Floats, Trust]:
    """Every channel's value at every cell, as (channel, row, column), and the trust in it."""
    usual = dictionary.trend.at(cells.tile.across())
    if not cells.tile.still:  # The style follows a drift of the whole cloth only some tiles later.
        usual = usual + (cells.signature - dictionary.signature(cells.tile))
    features = cells.features
    if lanes.any():
        usual = usual.copy()
        usual[lanes] = features[:, lanes].mean(axis=0)
    tangents = dictionary.subspace.tangents(dictionary.scale)
    saliency = cells.network.saliency(features, usual, *tangents)
    maps = cells.maps | {"saliency": patch_over(saliency, cells.pinholes)}
    calmed = maps
    if lanes.any():
        levelled = {name: _level_lanes(cell_map, lanes) for name, cell_map in maps.items()}
        maps, calmed = ({name: pair[n] for name, pair in levelled.items()} for n in (0, 1))
    values = np.zeros((len(CHANNELS), *saliency.shape), np.float32)
    down, across = (np.zeros((len(CHANNELS), side), np.float32) for side in values.shape[1:])
    for number, channel in enumerate(CHANNELS):
        if (source := (calmed if channel.across > 1 else maps).get(channel.source)) is not None:
            rows = slice(None) if len(source) == len(saliency) else cells.rows
            down[number], across[number] = pool(source, channel, rows, values[number])
    return values, (down[:, :, None] ** 0.8, across[:, None] ** 0.8)


def deviations(
    values: Floats, trust: Trust, norms: Norms, tile: Tile, lanes: Mask, units: Floats
) -> Floats:
    """How far each value lies from good cloth's, in its channel's `units` of robust sds."""
    centres, spreads = (norm.at(tile.across()).T.copy() for norm in (norms.centre, norms.spread))
    scores, stride = np.zeros_like(values), 2 + values[0].size // _MEDIAN_CELLS
    in_lanes = _lane_factors(values, trust, centres, spreads, lanes)
    for number in np.flatnonzero(trust[0][:, 0, 0]):  # Some have no source on this cloth.
        channel, centre, spread = CHANNELS[number], centres[number], spreads[number]
        score = np.subtract(values[number], centre, out=scores[number])
        score *= in_lanes[number] * trust[1][number] / spread
        score *= trust[0][number]
        if channel.source == "saliency" and not tile.still:
            # Cloth whose contrast has drifted is more salient all over, and as much more varied.
            drift = min(max(medians(score[:, ::stride].ravel()), 0), _DRIFT_SD)
            score -= drift
            score /= 1 + drift * spread / (centre + spread)
        if channel.jerks:
            score -= medians(score[:, :: 1 + stride // 8].T).clip(0, _JERK_SD)[:, None]
        if channel.signed:
            np.abs(score, out=score)
        score *= 1 / units[number]
    return scores


def _lane_factors(
    values: Floats, trust: Trust, centres: Floats, spreads: Floats, lanes: Mask
) -> Floats:
    """By channel and column: a lane is measured against its own roughness."""
    factors = np.ones_like(centres)
    if lanes.any():
        inside = np.abs(values[:, :, lanes] - centres[:, None, lanes]) * trust[0]
        usual = medians(inside.swapaxes(0, 1)).T * _SD_PER_MAD
        usual *= trust[1][:, 0, lanes] / spreads[:, lanes]
        usual = np.maximum(cv2.blur(cv2.dilate(usual, np.ones((1, 3))), (5, 1)), 1)
        factors[:, lanes] = 1 / (_LANE_MARGIN * usual)
    return factors


def _level_lanes(cell_map: Floats, lanes: Mask) -> tuple[Floats, Floats]:
    """Takes out what runs the length of a lane, so that only what interrupts it is left.

    The second map is for wide pooling, which would carry a lane's roughness into the body.
    """
    columns = np.flatnonzero(lanes.all() | ~lanes)[:: 2 + cell_map.size // _MEDIAN_CELLS]
    body = np.sort(cell_map[::2].take(columns, axis=1), axis=None)
    low, usual, high = body[[len(body) // 50, len(body) // 2, -1 - len(body) // 50]]
    levelled = cell_map.copy()
    levelled[:, lanes] += usual - medians(cell_map[:, lanes])
    calmed = levelled.copy()
    calmed[:, lanes] = np.clip(levelled[:, lanes], low, high)
    return levelled, calmed
