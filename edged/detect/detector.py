"""Scores one tile against a style: prepare, measure, decide. This is all that an inspector does."""

from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.detect import params
from edged.detect.decide.channels import TEXTURE, Channels, Trust, read_channels
from edged.detect.decide.findings import Finding, find, hole_findings
from edged.detect.decide.lines import WarpEvidence
from edged.detect.decide.norms import deviations
from edged.detect.decide.ridges import running_faults, selvedge_ridges
from edged.detect.methods import METHODS, Options
from edged.detect.model import Style
from edged.detect.params import LINES, Holes, Learning, Light, Lines, Mismatch
from edged.detect.prepare.tile import Maps, Prepared, prepare
from edged.detect.profile import MEDIAN_CELLS, medians
from edged.detect.sample import Sample, draw_sample
from edged.detect.scorers import as_published, scorer
from edged.detect.scorers.interface import Learned
from edged.features.network import Network
from edged.util.arrays import Floats, Pixels


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    peak: float
    """The highest score on the tile's own lines, as it would be at a level of 1."""
    mismatch_score: float
    """Over 1 if most of the tile, by its texture or its hue, is not the style's cloth."""
    signature: Floats
    light: Floats
    """The log brightness of the lamp on each of its lines."""
    sample: Sample
    """Some of its good cells."""
    heat: Pixels
    """The score of each cell of its own lines, in hundredths, as far as a byte goes."""
    warp: WarpEvidence
    ridges: Floats | None
    """The thin lines in the selvedges of running cloth."""


def inspect_tile(tile: Tile, style: Style, network: Network) -> Verdict:
    return judge_tile(tile, prepare(tile, style.weave, network, style.pinhole_px), style)


def judge_tile(
    tile: Tile, prepared: Prepared, style: Style, samples: int = Learning.SAMPLES_PER_TILE
) -> Verdict:
    """The verdict is in the camera's own pixels, whatever the working scale."""
    prepared = _with_selvedges(prepared, style)
    values, scores = _scores(prepared, style)
    worst = scores.max(axis=0)
    highest = worst[prepared.own_rows]
    heat = np.clip(100 * highest, 0, 255).astype(np.uint8)
    light = prepared.lights[0, prepared.tile.own_lines]
    findings = find(scores, worst, style.channels, prepared, tile)
    findings += hole_findings(prepared.holes, tile)
    if not tile.still:
        findings += running_faults(prepared, style.lanes_in(tile), style.layout, tile)
    return Verdict(
        findings,
        float(highest.max()) * style.level,
        _mismatch_score(prepared, values, style),
        prepared.signature,
        light[np.arange(tile.count) * len(light) // tile.count],
        draw_sample(prepared, samples, values, worst),
        cv2.resize(
            heat, (tile.width // CELL, -(-tile.count // CELL)), None, 0, 0, cv2.INTER_NEAREST
        ),
        _warp_evidence(prepared, style),
        None if tile.still or style.lanes.ridges is None else selvedge_ridges(prepared),
    )


def measure(prepared: Prepared, learned: dict[str, Learned]) -> Maps:
    """The maps of every scorer that has learned this cloth."""
    maps: Maps = {}
    for name, knowledge in learned.items():
        inputs = (knowledge, prepared.selvedges.tobytes()) if scorer(name).refit else ()
        maps |= prepared.once(name, partial(scorer(name).measure, prepared, knowledge), *inputs)
    return maps


def channel_values(prepared: Prepared, maps: Maps, channels: Channels) -> tuple[Floats, Trust]:
    inputs = channels, prepared.selvedges.tobytes(), *maps.values()
    return prepared.once("channels", lambda: read_channels(maps, channels, prepared), *inputs)


def channel_scores(prepared: Prepared, style: Style) -> tuple[Floats, Floats]:
    """Each channel's values, and their scores, as (channel, row, column)."""
    return _scores(_with_selvedges(prepared, style), style)


def _scores(prepared: Prepared, style: Style) -> tuple[Floats, Floats]:
    tile, channels = prepared.tile, style.channels
    values, trust = channel_values(prepared, measure(prepared, style.learned), channels)
    scores = deviations(values, trust, style.norms, channels, prepared)
    scores *= (1 / (style.thresholds * np.float32(style.level)))[:, None, None]
    if style.weave.pattern:
        scores[..., prepared.selvedges] /= params.Pattern.CUT_MOTIFS
        scores[..., [0, -1]] *= params.Norms.AT_THE_SIDE
    if tile.columns % CELL:  # The last cells are part padding.
        scores[..., -1] *= params.Norms.AT_THE_SIDE
    for blank in tile.blanks:
        scores[..., tile.hidden_cells(blank)] = 0
    if not tile.still and np.ptp(prepared.lights[0]) > Light.SHARP_STEP:
        _clear_around_steps(scores, prepared, channels)
    if prepared.holes is not None:
        _clear_around_holes(scores, prepared, channels)
    style.lanes.excuse(scores, style.channel_names, tile, prepared.rows.start)
    return values, scores


def _with_selvedges(prepared: Prepared, style: Style) -> Prepared:
    return replace(prepared, selvedges=style.lanes_in(prepared.tile).selvedges(prepared.tile))


def _clear_around_steps(scores: Floats, prepared: Prepared, channels: Channels) -> None:
    """A step in the light leaves a faint line across the cloth. `bars` and `bands` judge steps."""
    light = prepared.lights[0].reshape(-1, CELL).mean(axis=1)[:, None]
    window = np.ones((2 * Light.STEP_REACH_CELLS + 1, 1), np.uint8)
    steps = cv2.morphologyEx(light, cv2.MORPH_GRADIENT, window)[prepared.rows, 0] > Light.SHARP_STEP
    scores[np.outer(channels.pooled_across, steps)] = 0


def _clear_around_holes(scores: Floats, prepared: Prepared, channels: Channels) -> None:
    """The cloth that replaced a hole does not quite fit, and each channel smears that."""
    assert prepared.holes is not None
    size = prepared.tile.width // CELL, len(prepared.pinholes)
    cells = cv2.resize(prepared.holes.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    for score, channel in zip(scores, channels.all, strict=True):
        sds = channel.along, size[0] if channel.wide else channel.across
        reach = [2 * round(Holes.RIM_CELLS + Holes.SMEAR_SDS * sd) + 1 for sd in sds]
        score[cv2.dilate(cells, np.ones(reach, np.uint8))[prepared.rows] > 0] = 0


def own_scores(prepared: Prepared, style: Style) -> Floats:
    """Each channel's scores on the tile's own lines."""
    return channel_scores(prepared, style)[1][:, prepared.own_rows]


def warm_up(method: Options, network: Network) -> None:
    """Loads whatever the method needs, so that a lack shows before the cloth runs."""
    if look := as_published(method):
        look(np.random.default_rng(0).random((64, 64), np.float32), method, network)


def _warp_evidence(prepared: Prepared, style: Style) -> WarpEvidence:
    tile = prepared.tile
    counted = METHODS[style.weave.method.name].scorers
    maps = measure(prepared, {name: it for name, it in style.learned.items() if name in counted})
    watched = ~(prepared.selvedges | style.lanes.accepted(tile))
    watched = np.repeat(watched, CELL // Lines.STEP_PX)
    parts = {name: maps[name] for name in LINES if name in maps}
    return WarpEvidence(parts, watched, tile.zoom, style.line_rises)


def _mismatch_score(prepared: Prepared, values: Floats, style: Style) -> float:
    across, norms, body = prepared.tile.across(), style.norms, prepared.tile.body
    body = slice(body.start, body.stop, 1 + values[0].size // MEDIAN_CELLS)
    centre, spread = (norm.at(across)[body, TEXTURE] for norm in (norms.centre, norms.spread))
    texture = medians(((values[TEXTURE, prepared.own_rows, body] - centre) / spread).ravel())
    hues = zip(medians(prepared.lights[1:].T), style.weave.tint, strict=False)
    return float(
        max([abs(texture) / style.unlike_sd, *(abs(a - b) / Mismatch.UNLIKE_HUE for a, b in hues)])
    )
