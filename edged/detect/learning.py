"""Learns a style from cloth that may have defects in it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edged.cloth.tiles import Tile
from edged.detect.baseline import Sample, fit_dictionary, fit_norms, read_channels
from edged.detect.channels import CHANNELS
from edged.detect.measure import Cells, clear_of_selvedges, learn_weave, measure
from edged.detect.profile import medians, zone_count
from edged.detect.scoring import channel_scores, draw_sample, own_rows, score_cells
from edged.detect.settings import Settings
from edged.detect.style import Lanes, Style
from edged.features.network import Network

POOL_CELLS = 16384
FEWEST_CELLS = 256
_SELVEDGE_SCORE = 0.3
_SELVEDGE_SLACK = 3


def learn(tiles: Sequence[Tile], network: Network, settings: Settings) -> tuple[Style, list[Cells]]:
    """The style, and the tiles' measurements, which would be costly to take again."""
    weave, pinhole_px = learn_weave(tiles), settings.pinhole_px
    measured = [measure(tile, weave, network, pinhole_px) for tile in tiles]
    zones, share = zone_count(tiles[0].columns), -(-POOL_CELLS // len(tiles))

    def everything(values: Sequence[np.ndarray]) -> Sample:
        return Sample.join(
            [
                draw_sample(cells, value, np.ones(value.shape[1:], bool), share, weave.depth)
                for cells, value in zip(measured, values, strict=True)
            ]
        )

    dictionary = fit_dictionary(everything([c.features[None, ..., 0] for c in measured]), zones)
    values = [read_channels(c, dictionary, Lanes().columns(c.tile))[0] for c in measured]
    thresholds = np.array([channel.threshold for channel in CHANNELS], np.float32)
    norms = fit_norms(everything(values), zones)
    style = Style(weave, dictionary, norms, Lanes(), thresholds, pinhole_px)
    style = settle(style, measured)
    return replace(style, lanes=_selvedges(measured, style)), measured


def settle(style: Style, measured: Sequence[Cells]) -> Style:
    """Refits to these tiles, leaving out whatever the style finds suspect in them."""
    zones, share = zone_count(measured[0].tile.columns), -(-POOL_CELLS // len(measured))

    def good_cells(style: Style) -> Sample:
        return Sample.join([score_cells(cells, style, share).sample for cells in measured])

    if len(sample := good_cells(style)) < FEWEST_CELLS:
        return style
    refitted = replace(style, dictionary=fit_dictionary(sample, zones, style.dictionary))
    # Saliency has changed with the dictionary, so its norms come from a second look.
    if len(sample := good_cells(refitted)) < FEWEST_CELLS:
        return style
    return replace(refitted, norms=fit_norms(sample, zones))


def _selvedges(measured: Sequence[Cells], style: Style) -> Lanes:
    """How far in from each edge the weave differs from the body's."""
    body = clear_of_selvedges(measured[0].tile)
    edges = measured[0].tile.edges
    widest = max(body.start, measured[0].features.shape[1] - body.stop)
    if not widest:
        return Lanes()
    scores = [channel_scores(cells, style)[1][:, own_rows(cells)] for cells in measured[:8]]
    sharp = np.array([channel.across <= 1 for channel in CHANNELS])
    widths = []
    for in_view, inwards in ((edges.left_in_view, 1), (edges.right_in_view, -1)):
        rim = np.concatenate(
            [score[sharp].max(axis=0)[:, ::inwards][:, :widest] for score in scores]
        )
        unlike = np.flatnonzero(medians(rim) > _SELVEDGE_SCORE)
        widths.append(int(unlike.max(initial=0)) + 1 + _SELVEDGE_SLACK if in_view else 0)
    return Lanes(*widths)
