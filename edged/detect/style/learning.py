"""Learns a style from cloth that may have defects in it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.cloth.width import Layout
from edged.detect import params
from edged.detect.decide.channels import channels_named
from edged.detect.decide.lanes import Lanes, Mark
from edged.detect.decide.norms import Norms, fit_norms
from edged.detect.decide.ridges import selvedge_ridges, usual_ridges
from edged.detect.decide.thresholds import (
    block_peaks,
    level_for,
    raised_thresholds,
    usual_thresholds,
)
from edged.detect.detector import channel_scores, channel_values, measure, own_scores
from edged.detect.methods import METHODS, Options
from edged.detect.model import Style
from edged.detect.params import CHANNELS, Learning
from edged.detect.prepare.holes import learn_levels
from edged.detect.prepare.tile import Prepared, finish, prepare
from edged.detect.prepare.weave import cut_swatch, learn_weave
from edged.detect.profile import Profile, medians, zone_count
from edged.detect.sample import Sample, draw_sample, share_of_pool
from edged.detect.scorers import scorer
from edged.detect.scorers.interface import Learned
from edged.features.network import Network
from edged.util.arrays import Floats


def learn(
    tiles: Sequence[Tile],
    network: Network,
    pinhole_px: int,
    budget: float,
    method: Options | None = None,
) -> tuple[Style, list[Prepared]]:
    """The style, and the prepared tiles, which would be costly to make again.

    `budget` is the false alarms that are allowed for each pixel.
    """
    weave, evened = learn_weave(tiles, network, method or Options())
    examples = [finish(each, weave, network, pinhole_px) for each in evened]
    learned = {name: scorer(name).learn(examples) for name in _scorers(weave.method)}
    names, norms = _first_norms(examples, learned)
    thresholds, level = usual_thresholds(names, weave), level_for(budget, weave.zoom)
    style = Style(weave, learned, names, norms, Lanes(), thresholds, level, pinhole_px)
    scores, tile = [own_scores(prepared, style) for prepared in examples], examples[0].tile
    if max(each[..., tile.body].max(initial=0) for each in scores) >= Learning.SUSPECT_SCORE:
        style = settle(style, examples)
        scores = [own_scores(prepared, style) for prepared in examples]
    lanes, thresholds = _selvedges(scores, tile, style), _raised(style, scores, tile)
    style = replace(style, lanes=lanes, thresholds=thresholds)
    return _with_layout(style, tiles, examples), examples


def _with_layout(style: Style, tiles: Sequence[Tile], examples: Sequence[Prepared]) -> Style:
    lanes = style.lanes
    if lanes.left_selvedge or lanes.right_selvedge:
        lanes = replace(lanes, ridges=usual_ridges(list(map(selvedge_ridges, examples))))
    return replace(style, lanes=lanes, layout=Layout.of(tiles))


def is_complete(style: Style) -> bool:
    """A style from an earlier release is not, until `complete` has seen some of its cloth."""
    return style.layout is not None and not lacking_scorers(style)


def lacking_scorers(style: Style) -> list[str]:
    """Those that a style from an earlier release has not learned."""
    return [name for name in _scorers(style.weave.method) if name not in style.learned]


def complete(style: Style, tiles: Sequence[Tile], network: Network) -> Style:
    """Adds the scorers, channels and layout that the style lacks, from these tiles of its cloth."""
    examples = [prepare(tile, style.weave, network, style.pinhole_px) for tile in tiles]
    learned = style.learned | {
        name: scorer(name).learn(examples) for name in lacking_scorers(style)
    }
    names, norms = _first_norms(examples, learned)
    new = [number for number, name in enumerate(names) if name not in style.channel_names]

    def widened(old: Profile, fitted: Profile) -> Profile:
        return Profile(old.places, np.hstack([old.values, fitted.spread_over(old.places)[:, new]]))

    swatch = cut_swatch(tiles) if style.weave.swatch is None else style.weave.swatch
    whole = replace(
        style,
        weave=replace(style.weave, swatch=swatch, levels=learn_levels(tiles, style.weave.pattern)),
        learned=learned,
        channel_names=style.channel_names + [names[number] for number in new],
        norms=Norms(
            widened(style.norms.centre, norms.centre), widened(style.norms.spread, norms.spread)
        ),
        thresholds=np.r_[style.thresholds, usual_thresholds(names, style.weave)[new]],
    )
    raised = _raised(
        whole, [own_scores(prepared, whole) for prepared in examples], examples[0].tile
    )
    whole = replace(whole, thresholds=np.r_[style.thresholds, raised[len(style.thresholds) :]])
    return _with_layout(whole, tiles, examples)


def refitted(style: Style, sample: Sample, zones: int) -> dict[str, Learned]:
    """What the scorers know, brought up to date by those that follow running cloth."""
    return {
        name: refit(sample, zones, learned) if (refit := scorer(name).refit) else learned
        for name, learned in style.learned.items()
    }


def settle(style: Style, examples: Sequence[Prepared]) -> Style:
    """Refits to these tiles, leaving out whatever the style finds suspect in them."""
    zones, share = zone_count(examples[0].tile.columns), share_of_pool(len(examples))

    def good_cells(style: Style) -> Sample:
        scored = ((prepared, *channel_scores(prepared, style)) for prepared in examples)
        return Sample.join(
            [
                draw_sample(each, share, values, scores.max(axis=0))
                for each, values, scores in scored
            ]
        )

    if len(sample := good_cells(style)) < Learning.FEWEST_CELLS:
        return style
    settled = replace(style, learned=refitted(style, sample, zones))
    # Saliency has changed with the refit, so its norms come from a second look.
    if len(sample := good_cells(settled)) < Learning.FEWEST_CELLS:
        return style
    return replace(settled, norms=fit_norms(sample, zones, style.channels))


def with_selvedges(style: Style, examples: Sequence[Prepared]) -> Style:
    """The style with the selvedges of these tiles, which may be cut or lie otherwise."""
    bare = replace(style, lanes=Lanes(marks=style.lanes.marks))
    scores = [own_scores(prepared, bare) for prepared in examples]
    return replace(style, lanes=_selvedges(scores, examples[0].tile, style))


def lane_marks(
    style: Style, tiles: Sequence[Tile], network: Network, left: int, right: int
) -> list[Mark]:
    """What accepts the lane in these tiles. Its columns count from the cloth's edge."""
    edge, zoom, marks = tiles[-1].edges.left, style.weave.zoom, []
    examples = [prepare(tile, style.weave, network, style.pinhole_px) for tile in tiles]
    # Channels that pool across the cloth see the lane from further away.
    pooled = params.Lanes.POOLED_MARGIN_PX, style.channels.pooled_across
    for margin, channels in ((params.Lanes.MARGIN_PX, 1), pooled):
        sides, peaks = (left - round(margin * zoom), right + round(margin * zoom)), []
        for prepared in examples:
            offset = prepared.tile.edges.left - prepared.tile.left
            start, stop = (int(max(x + offset, 0) / zoom) // CELL for x in sides)
            lane = channel_scores(prepared, style)[1][..., start:stop]
            peaks.append(lane.max(axis=(1, 2), initial=0) * channels)
        by_name = dict(zip(style.channel_names, np.max(peaks, axis=0).tolist(), strict=True))
        marks.append(Mark(edge + sides[0], edge + sides[1], edge, None, by_name))
        style = style.with_marks([*style.lanes.marks, marks[-1]])
    return marks


def marks_that_show(marks: list[Mark], style: Style, tile: Tile, network: Network) -> list[Mark]:
    """The lens may have been cleaned, or the marks may have come from another loom."""
    bare = replace(style.with_marks([]), level=1)
    prepared = prepare(tile, bare.weave, network, bare.pinhole_px)
    where = own_scores(prepared, bare), bare.channel_names, prepared.tile
    return [found for mark in marks if (found := mark.found_in(*where))]


def _scorers(method: Options) -> list[str]:
    """Whatever the method, it is the texture that tells one cloth from another."""
    return list(dict.fromkeys(["texture", *METHODS[method.name].scorers]))


def _first_norms(
    examples: Sequence[Prepared], learned: dict[str, Learned]
) -> tuple[list[str], Norms]:
    """The channels that this cloth has, and their norms, with any defects still in."""
    examples = [replace(each, selvedges=Lanes().selvedges(each.tile)) for each in examples]
    maps = [measure(prepared, learned) for prepared in examples]
    names = [c.name for each in learned for c in CHANNELS[each] if any(c.source in m for m in maps)]
    channels, share = channels_named(*names), share_of_pool(len(examples))
    samples = [
        draw_sample(prepared, share, channel_values(prepared, each, channels)[0])
        for prepared, each in zip(examples, maps, strict=True)
    ]
    return names, fit_norms(Sample.join(samples), zone_count(examples[0].tile.columns), channels)


def _raised(style: Style, scores: Sequence[Floats], tile: Tile) -> Floats:
    peaks = block_peaks(joined(scores)[..., tile.body]) * style.thresholds * style.level
    return raised_thresholds(style.thresholds, peaks, style.channels)


def joined(scores: Sequence[Floats]) -> Floats:
    """The scores of tiles that follow each other, as one map."""
    columns = min(part.shape[2] for part in scores)
    return np.concatenate([part[..., :columns] for part in scores], axis=1)


def _selvedges(scores: Sequence[Floats], tile: Tile, style: Style) -> Lanes:
    """How far in from each edge the weave differs from the body's."""
    if not (tile.edges.left_in_view or tile.edges.right_in_view):
        return replace(style.lanes, left_selvedge=0, right_selvedge=0)
    body, sharp = tile.body, style.channels.sharp_across
    widest = min(max(body.start, scores[0].shape[2] - body.stop), *(s.shape[2] for s in scores))
    slack = params.Lanes.SELVEDGE_SLACK_CELLS * (2 if style.weave.pattern else 1)

    def unlikeness(inwards: int) -> Floats:
        rims = [score[sharp][..., ::inwards][..., :widest].max(axis=0) for score in scores]
        return np.asarray(medians(np.concatenate(rims)) / params.Lanes.SELVEDGE_SCORE)

    def width(unlike: Floats) -> int:
        last = int(np.flatnonzero(unlike > 2).max(initial=0))
        # A faint lane further in is not the selvedge, and a running fault must be seen beside it.
        for column in np.flatnonzero(unlike > 1):
            last = int(column) if last < column <= last + slack + 1 else last
        return last + 1 + slack

    sides, plain = [unlikeness(1), unlikeness(-1)], params.Lanes.PLAIN_CELLS
    if tile.edges.both_in_view and not tile.still:
        # A cloth's two selvedges are alike, so a line beyond the narrower may be a broken end.
        start = max(min(map(width, sides)) - slack, 0)
        for unlike in sides:
            runs = [x for x in range(start, widest - plain) if unlike[x : x + plain].max() <= 1]
            unlike[min(runs, default=widest) :] = 0
    left, right = (
        width(sides[0]) * tile.edges.left_in_view,
        width(sides[1]) * tile.edges.right_in_view,
    )
    return replace(style.lanes, left_selvedge=left, right_selvedge=right)
