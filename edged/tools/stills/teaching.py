"""Teaches a style from pictures of good cloth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import median_low

import cv2
import numpy as np

from edged.cloth.strips import CELL, TILE_LINES
from edged.cloth.tiles import Tile
from edged.detect.decide.lanes import Mark
from edged.detect.decide.lines import LineFinder
from edged.detect.decide.thresholds import block_peaks, raised_thresholds, usual_thresholds
from edged.detect.detector import Verdict, judge_tile, own_scores
from edged.detect.model import Style
from edged.detect.params import Lanes, Lines, Mismatch, Thresholds
from edged.detect.prepare.tile import prepare
from edged.detect.settings import Settings
from edged.detect.style.learning import joined, learn, settle
from edged.errors import EdgedError
from edged.features.network import Network
from edged.tools.stills.batch import Page, for_each_image
from edged.tools.stills.picture import cut, filled_rows, picture_budget, require_cloth
from edged.util.arrays import Floats, Pixels

MOST_PICTURES = 32
MOST_TILES_A_PICTURE = 32
_LEARNING_TILES = 32


@dataclass(frozen=True)
class Taught:
    style: Style
    columns: int
    pictures: int
    unconfirmed: list[Mark]
    """Lanes that every picture has, but that would stop a loom. They are not accepted."""


def teach(
    pictures: Sequence[Sequence[Tile]],
    network: Network,
    settings: Settings,
    accept_lanes: bool = False,
) -> Taught:
    """Each picture is its tiles, from the first on. `accept_lanes` is a person's confirmation."""
    each = max(_LEARNING_TILES // len(pictures), 1)
    # The first picture is taken whole, since a pattern's swatch must be of one piece.
    chosen = [*pictures[0][: max(each, 8)], *(t for tiles in pictures[1:] for t in tiles[:each])]
    budget = Thresholds.REFERENCE_FALSE_ALARMS / Thresholds.REFERENCE_PIXELS
    style, _ = learn(chosen, network, settings.pinhole_px, budget, settings.method)
    style = replace(style, thresholds=usual_thresholds(style.channel_names, style.weave), level=1)
    maps, mismatch_score, firsts, lines = [], [], [], []
    for tiles in pictures:
        examples = [prepare(tile, style.weave, network, style.pinhole_px) for tile in tiles]
        verdicts = [judge_tile(*pair, style, 0) for pair in zip(tiles, examples, strict=True)]
        mismatch_score.append(float(np.median([verdict.mismatch_score for verdict in verdicts])))
        lines.append(_line_scores(tiles, verdicts, settings))
        settled = settle(style, examples)
        maps.append(joined([own_scores(prepared, settled) for prepared in examples]))
        firsts.append(examples[0].tile)
    shared = _shared(maps, firsts[0], style.channel_names)
    marks = [part for mark in shared for part in _narrowed(mark, maps, firsts[0], style)]
    for scores, tile in zip(maps, firsts, strict=True):
        replace(style.lanes, marks=shared).excuse(scores, style.channel_names, tile, 0)
    peaks = [block_peaks(scores[..., tile.body]) for scores, tile in zip(maps, firsts, strict=True)]
    blocks = np.concatenate(peaks) * style.thresholds
    thresholds = raised_thresholds(style.thresholds, blocks, style.channels)
    faint, rises = _shared_lines(lines, firsts[0])
    marks += [line for line in faint if not any(_overlap(line, mark) for mark in shared)]
    rise = dict(zip(style.channel_names, (thresholds / style.thresholds).tolist(), strict=True))
    strong = [mark for mark in marks if not accept_lanes and _would_stop(mark, rise)]
    style = replace(
        style.with_marks(mark for mark in marks if not any(_overlap(mark, s) for s in strong)),
        thresholds=thresholds,
        line_rises=rises,
        unlike_sd=style.unlike_sd * max(1, Mismatch.TAUGHT_MARGIN * max(mismatch_score)),
    )
    unconfirmed = [mark for mark in strong if mark.peaks.get("texture")]
    return Taught(style, pictures[0][0].columns, len(pictures), unconfirmed)


def _overlap(mark: Mark, other: Mark) -> bool:
    return mark.lines is other.lines is None and mark.left < other.right and other.left < mark.right


def _would_stop(mark: Mark, rises: dict[str, float]) -> bool:
    score = max(peak / rises.get(name, 1) for name, peak in mark.peaks.items())
    return mark.lines is None and score >= 1


def _line_scores(
    tiles: Sequence[Tile], verdicts: Sequence[Verdict], settings: Settings
) -> dict[str, Floats]:
    finder, budget = LineFinder(settings.mm_per_line), picture_budget(tiles)
    for tile, verdict in zip(tiles, verdicts, strict=True):
        finder.add(tile, verdict.warp, verdict.findings, budget)
    finder.finish()
    return finder.highest


def _shared_lines(
    pictures: Sequence[dict[str, Floats]], tile: Tile
) -> tuple[list[Mark], dict[str, float]]:
    """Faint lines at one place in most pictures, and how far the others raise each threshold."""
    marks, rises, step = [], {}, Lines.STEP_PX * tile.zoom
    reach = np.ones((1, Lines.REACH_PX + 1), np.uint8)
    for name in pictures[0] if len(pictures) > 1 else ():
        found = [each[name] for each in pictures if name in each]
        scores = np.array([each[: min(map(len, found))] for each in found])
        usual = np.sort(cv2.dilate(scores, reach), axis=0)[(len(scores) - 1) // 2]
        is_shared = (usual >= 1)[None].view(np.uint8)
        for x, _, width, *_ in cv2.connectedComponentsWithStats(is_shared)[2][1:].tolist():
            peaks = {name: float(usual[x : x + width].max()), "texture": Lanes.ACCEPTED_SCORE}
            left, right = round(x * step), round((x + width) * step)
            marks.append(Mark(left, right, tile.edges.left, None, peaks))
        # Some cloth is streaky everywhere. One picture may have a fault instead.
        elsewhere = (scores * (cv2.dilate(is_shared, reach) == 0)).max(axis=1)
        rises[name] = max(Lines.TAUGHT_MARGIN * float(median_low(elsewhere)), 1)
    return marks, rises


def _narrowed(mark: Mark, maps: Sequence[Floats], tile: Tile, style: Style) -> list[Mark]:
    """Only channels that pool across the cloth see a lane from far away."""
    if mark.lines:
        return [mark]
    cells, sharp = np.flatnonzero(mark.columns(tile)), style.channels.sharp_across
    cells = cells[cells < min(scores.shape[2] for scores in maps)]
    profile = np.median([np.median(m[sharp][..., cells].max(axis=0), axis=0) for m in maps], axis=0)
    core = cells[profile >= min(Lanes.SHARED_SCORE, profile.max())]
    sides = core[0] - Lanes.CORE_MARGIN_CELLS, core[-1] + 1 + Lanes.CORE_MARGIN_CELLS
    left, right = (tile.left + int(cell * CELL * tile.zoom) for cell in sides)
    pooled = {
        name: peak
        for name, peak in mark.peaks.items()
        if not sharp[style.channel_names.index(name)]
    }
    return [replace(mark, left=left, right=right), replace(mark, peaks=pooled)]


def _shared(maps: Sequence[Floats], tile: Tile, channels: Sequence[str]) -> list[Mark]:
    """What stands out at the same place in every picture. One picture shares nothing."""
    if len(maps) < 2:
        return []
    rows, columns = (min(scores.shape[axis] for scores in maps) for axis in (1, 2))
    stack = np.stack([scores[:, :rows, :columns] for scores in maps])
    usual = np.sort(stack, axis=0)[(len(maps) - 1) // 2].max(axis=0)
    everywhere = (usual > Lanes.SHARED_SCORE) & (stack.max(axis=1).min(axis=0) > Lanes.SHOWS_SCORE)
    reach = np.ones((2 * Lanes.SHARED_MARGIN_CELLS + 1,) * 2, np.uint8)
    boxes = cv2.connectedComponentsWithStats(cv2.dilate(everywhere.astype(np.uint8), reach))[2]
    marks = []
    for x, y, width, height, _ in boxes[1:].tolist():
        peaks = np.median(stack[..., y : y + height, x : x + width].max(axis=(2, 3)), axis=0)
        left, right, *lines = (int(n * CELL * tile.zoom) for n in (x, x + width, y, y + height))
        spot = lines if height <= Lanes.LANE_SHARE * rows else None
        by_name = dict(zip(channels, peaks.tolist(), strict=True))
        marks.append(Mark(tile.left + left, tile.left + right, tile.edges.left, spot, by_name))
    return marks


def teach_from_files(
    files: Sequence[Path], network: Network, settings: Settings, accept_lanes: bool = False
) -> Taught:
    """Any unusable file is an error."""
    files = files[:: -(-len(files) // MOST_PICTURES)]

    def read(_: Page, pixels: Pixels) -> list[Tile]:
        tiles = cut(pixels[filled_rows(pixels)][: MOST_TILES_A_PICTURE * TILE_LINES])
        require_cloth(tiles)
        return tiles

    pictures = []
    for _, tiles in islice(for_each_image(files, read, "Reading"), MOST_PICTURES):
        if isinstance(tiles, EdgedError):
            raise tiles
        pictures.append(tiles)
    return teach(pictures, network, settings, accept_lanes)
