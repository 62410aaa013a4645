"""Faint light or dark lines, such as a missing end or a double pick.

The weave is averaged away along each band. Then matched filters, learned from the cloth, find
what is left that is shaped like a ridge or like a step.
"""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

from edged.cloth.strips import CELL
from edged.detect.evidence import (
    at_places,
    body_places,
    warp_bands,
    weft_lines,
    weft_map,
)
from edged.detect.params import Lines, Specks, Streaks
from edged.detect.prepare.spectrum import autocovariance
from edged.detect.prepare.tile import Maps, Prepared
from edged.detect.profile import robust_sd
from edged.detect.scorers.interface import Learned, Scorer
from edged.util.arrays import Floats

_RADIUS = Streaks.RADIUS_PX // Lines.STEP_PX
_EDGE = 6
_SOFT = Lines.BAND_LINES + 2 * _EDGE
_ONE = np.ones(1, np.float32)


def learn(examples: Sequence[Prepared]) -> Learned:
    profiles = [_profiles(each) for each in examples]
    bodies = [it[0][:, body_places(each.tile)] for each, it in zip(examples, profiles, strict=True)]
    return {"warp": _filters(bodies), "weft": _filters([weft for _, weft in profiles])}


def measure(prepared: Prepared, learned: Learned) -> Maps:
    warp, weft = map(_evidence, _profiles(prepared), (learned["warp"], learned["weft"]))
    maps = {}
    for number, width in enumerate(Streaks.SDS_PX):
        maps[f"{width}warp streak"] = warp[number]
        maps[f"{width}weft streak"] = weft_map(weft[number], prepared)
    return maps


def _profiles(prepared: Prepared) -> tuple[Floats, Floats]:
    return prepared.once("profiles", lambda: (_warp_profiles(prepared), _weft_profiles(prepared)))


def _warp_profiles(prepared: Prepared) -> Floats:
    shade = prepared.planes[0]
    return _smoothed(
        _band_weights(len(shade), *warp_bands(prepared.tile)) @ shade / prepared.contrast
    )


def _weft_profiles(prepared: Prepared) -> Floats:
    shade = prepared.planes[0, weft_lines(prepared.tile)]
    start, stop = prepared.tile.body_px.start, prepared.tile.body_px.stop
    pieces = sliding_window_view(shade[:, start:stop], min(_SOFT, stop - start), axis=1)[
        :, :: Lines.BAND_LINES
    ]
    weights = _band_weights(pieces.shape[2], _EDGE, pieces.shape[2] - _EDGE, 1)[0]
    means = np.einsum("lbx,x->bl", pieces, weights)
    return _smoothed(means / prepared.contrast[start:stop][:: Lines.BAND_LINES][: len(means), None])


def _smoothed(profiles: Floats) -> Floats:
    kernel = np.array([0.25, 0.5, 0.25], np.float32)
    return at_places(np.asarray(cv2.sepFilter2D(profiles, -1, kernel, _ONE)))


@lru_cache(16)
def _band_weights(length: int, start: int, stop: int, bands: int) -> Floats:
    """(band, line). The edges are soft, or part of the weave would be left in each mean."""
    edges, lines = np.linspace(start, stop, bands + 1), np.arange(length) + 0.5
    passed = np.clip((lines - edges[:, None]) / (2 * _EDGE) + 0.5, 0, 1)
    weights = (passed[:-1] - passed[1:]) * np.clip(
        np.minimum(lines, length - lines) / (2 * CELL), 0, 1
    )
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _filters(profiles: Sequence[Floats]) -> Floats:
    """(width, ridge or step, place), scaled so that good cloth gives an sd of 1."""
    usual = robust_sd(np.concatenate([each.ravel() for each in profiles])) + 1e-6
    clipped = [np.clip(each / usual, -Specks.CLIP_SDS, Specks.CLIP_SDS) for each in profiles]
    lags = autocovariance(clipped, 0, 2 * _RADIUS)[0, 2 * _RADIUS :]
    x = np.arange(-_RADIUS, _RADIUS + 1)
    # As if the local level, slope and bend were unknown, so that a soft fold gives nothing.
    trends = np.vander(x / _RADIUS, 3)
    covariance = (
        linalg.toeplitz(lags) + Specks.NOISE_SHARE * np.eye(len(x)) + 1e3 * trends @ trends.T
    )
    ridges = [np.exp(-0.5 * (x * Lines.STEP_PX / sd) ** 2) for sd in Streaks.SDS_PX.values()]
    shapes = np.array([(ridge, x * ridge) for ridge in ridges])
    filters = np.asarray(shapes @ np.linalg.inv(covariance), np.float32)
    responses = np.concatenate(
        [_respond(each, filters).reshape(*shapes.shape[:2], -1) for each in profiles], axis=2
    )
    # However even the cloth, a sensor has noise.
    least = Streaks.LEAST_SD * np.linalg.norm(filters, axis=2)
    return np.asarray(filters / np.maximum(robust_sd(responses), least)[..., None], np.float32)


def _respond(profiles: Floats, filters: Floats) -> Floats:
    return np.array([[cv2.sepFilter2D(profiles, -1, f, _ONE) for f in pair] for pair in filters])


def _evidence(profiles: Floats, filters: Floats) -> Floats:
    """(width, part, band, place)"""
    return np.clip(_respond(profiles, filters), -Streaks.MOST_SDS, Streaks.MOST_SDS)


SCORER = Scorer(measure, learn)
