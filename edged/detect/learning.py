"""Learns a style from cloth that may have defects in it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edged.arrays import Floats
from edged.cloth.tiles import Tile
from edged.detect.baseline import Sample, fit_dictionary, fit_norms, read_channels
from edged.detect.calibration import block_peaks, channel_thresholds, usual_thresholds
from edged.detect.channels import CHANNELS
from edged.detect.lanes import Lanes
from edged.detect.measure import Cells, clear_of_selvedges, learn_weave, measure
from edged.detect.profile import medians, zone_count
from edged.detect.scoring import channel_scores, draw_sample, good_sample, own_scores
from edged.detect.style import Style
from edged.features.network import Network
from edged.methods.options import Options

POOL_CELLS = 16384
FEWEST_CELLS = 256
_SELVEDGE_SCORE = 0.3
_SELVEDGE_SLACK = 3


def learn(
    tiles: Sequence[Tile],
    network: Network,
    pinhole_px: int,
    level: float,
    method: Options | None = None,
) -> tuple[Style, list[Cells]]:
    """The style, and the tiles' measurements, which would be costly to take again."""
    weave = learn_weave(tiles, network, method or Options())
    measured = [measure(tile, weave, network, pinhole_px) for tile in tiles]
    zones, share = zone_count(tiles[0].columns), -(-POOL_CELLS // len(tiles))

    def everything(values: Sequence[Floats]) -> Sample:
        return Sample.join(
            [
                draw_sample(cells, value, np.ones(value.shape[1:], bool), share)
                for cells, value in zip(measured, values, strict=True)
            ]
        )

    unread = [np.empty((0, *cells.pinholes.shape), np.float32) for cells in measured]
    dictionary = fit_dictionary(everything(unread), zones)
    values = [
        read_channels(cells, dictionary, Lanes().selvedges(cells.tile))[0] for cells in measured
    ]
    thresholds = usual_thresholds(weave)
    norms = fit_norms(everything(values), zones)
    style = settle(
        Style(weave, dictionary, norms, Lanes(), thresholds, level, pinhole_px), measured
    )
    scores = [own_scores(cells, style) for cells in measured]
    body = clear_of_selvedges(tiles[0])
    peaks = [block_peaks(score[..., body]) * thresholds * level for score in scores]
    lanes = _selvedges(scores, tiles[0], style)
    return replace(style, lanes=lanes, thresholds=channel_thresholds(thresholds, peaks)), measured


def settle(style: Style, measured: Sequence[Cells]) -> Style:
    """Refits to these tiles, leaving out whatever the style finds suspect in them."""
    zones, share = zone_count(measured[0].tile.columns), -(-POOL_CELLS // len(measured))

    def good_cells(style: Style) -> Sample:
        return Sample.join(
            [good_sample(cells, *channel_scores(cells, style), share) for cells in measured]
        )

    if len(sample := good_cells(style)) < FEWEST_CELLS:
        return style
    refitted = replace(style, dictionary=fit_dictionary(sample, zones, style.dictionary))
    # Saliency has changed with the dictionary, so its norms come from a second look.
    if len(sample := good_cells(refitted)) < FEWEST_CELLS:
        return style
    return replace(refitted, norms=fit_norms(sample, zones))


def with_selvedges(style: Style, measured: Sequence[Cells]) -> Style:
    """The style with the selvedges of these tiles, which may be cut or lie otherwise."""
    bare = replace(style, lanes=Lanes(marks=style.lanes.marks))
    scores = [own_scores(cells, bare) for cells in measured]
    return replace(style, lanes=_selvedges(scores, measured[0].tile, style))


def _selvedges(scores: Sequence[Floats], tile: Tile, style: Style) -> Lanes:
    """How far in from each edge the weave differs from the body's."""
    body = clear_of_selvedges(tile)
    widest = min(max(body.start, scores[0].shape[2] - body.stop), *(s.shape[2] for s in scores))
    slack = _SELVEDGE_SLACK * (2 if style.weave.pattern else 1)
    sharp = np.array([channel.across <= 1 for channel in CHANNELS])

    def width(inwards: int) -> int:
        rims = [score[sharp][..., ::inwards][..., :widest].max(axis=0) for score in scores]
        unlike = medians(np.concatenate(rims)) / _SELVEDGE_SCORE
        last = int(np.flatnonzero(unlike > 2).max(initial=0))
        # A faint lane further in is not the selvedge, and a running fault must be seen beside it.
        for column in np.flatnonzero(unlike > 1):
            last = int(column) if last < column <= last + slack + 1 else last
        return last + 1 + slack

    left, right = width(1) * tile.edges.left_in_view, width(-1) * tile.edges.right_in_view
    return Lanes(left, right, style.lanes.marks)
