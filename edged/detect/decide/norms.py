"""What good cloth measures, and how far each cell of a tile stands from it."""

from dataclasses import dataclass

import cv2
import numpy as np

from edged.detect import params
from edged.detect.decide.channels import TEXTURE, Channels, Trust
from edged.detect.prepare.tile import Prepared
from edged.detect.profile import MEDIAN_CELLS, SD_PER_MAD, Profile, fit_profile, medians
from edged.detect.sample import Sample
from edged.util.arrays import Floats, Mask


@dataclass(frozen=True)
class Norms:
    """Each channel's median and robust sd on good cloth."""

    centre: Profile
    spread: Profile

    @property
    def usual_saliency(self) -> float:
        return float(self.centre.values[:, TEXTURE].mean())


def fit_norms(sample: Sample, zones: int, channels: Channels) -> Norms:
    # A stain or a pick can fill much of a zone, so these have one norm for the whole width.
    broad, whole = channels.broad_shades, channels.broad_shades | channels.wide
    centre = fit_profile(sample.across, sample.channels, zones)
    if zones > 1:
        centre.values[:, whole] = medians(sample.channels[:, whole])
    deviations = SD_PER_MAD * np.abs(sample.channels - centre.spread_over(sample.across))
    spread = fit_profile(sample.across, deviations, zones)
    overall = medians(deviations) if zones > 1 else spread.values[0].copy()
    spread.values[:, whole] = overall[whole]
    spread.values[:, broad] = np.minimum(overall[broad], params.Norms.MOST_BROAD_SPREAD)
    least = np.maximum(params.Norms.CALMEST_SHARE * overall * ~broad, channels.least_spreads)
    # A very regular weave gives cells only a few distinct shades, and most may share one.
    tail = np.sort(deviations[::4].T)[:, len(deviations) // 4 * 9 // 10] / SD_PER_MAD
    least = np.maximum(least, channels.narrow_shades * tail / params.Norms.TAIL_SDS)
    return Norms(centre, Profile(spread.places, np.maximum(spread.values, least, dtype=np.float32)))


def deviations(
    values: Floats, trust: Trust, norms: Norms, channels: Channels, prepared: Prepared
) -> Floats:
    """How far each value lies from good cloth's, in robust sds."""
    tile = prepared.tile
    centres, spreads = (norm.at(tile.across()).T.copy() for norm in (norms.centre, norms.spread))
    scores, stride = np.zeros_like(values), 2 + values[0].size // MEDIAN_CELLS
    factors = _lane_factors(values, trust, centres, spreads, prepared.selvedges)
    factors *= trust[1][:, 0] / spreads
    for number in np.flatnonzero(trust[0][:, 0, 0]):  # A grey picture has no hues.
        channel, centre, spread = channels.all[number], centres[number], spreads[number]
        score = np.subtract(values[number], centre, out=scores[number])
        score *= factors[number]
        score *= trust[0][number]
        if (channels.textures[number] or channel.wide) and not tile.still:
            # Cloth whose contrast has drifted is more salient all over, and as much more varied.
            drift = min(max(medians(score[:, ::stride].ravel()), 0), params.Norms.MOST_DRIFT_SDS)
            score -= drift
            score /= 1 + drift * spread / (centre + spread)
        if channel.jerks:
            jerks = medians(score[:, :: 1 + stride // 8].T)
            score -= jerks.clip(0, params.Norms.MOST_JERK_SDS)[:, None]
        if channel.signed:
            np.abs(score, out=score)
    return scores


def _lane_factors(
    values: Floats, trust: Trust, centres: Floats, spreads: Floats, lanes: Mask
) -> Floats:
    """By channel and column: a lane is measured against its own roughness."""
    factors = np.ones_like(centres)
    if lanes.any():
        inside = np.abs(values[:, :, lanes] - centres[:, None, lanes]) * trust[0]
        usual = medians(inside.swapaxes(0, 1)).T * SD_PER_MAD
        usual *= trust[1][:, 0, lanes] / spreads[:, lanes]
        usual = np.maximum(cv2.blur(cv2.dilate(usual, np.ones((1, 3))), (5, 1)), 1)
        factors[:, lanes] = 1 / (params.Norms.LANE_MARGIN * usual)
    return factors
