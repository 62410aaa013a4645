"""Teaches a style from pictures of good cloth."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median_low

import cv2
import numpy as np

from edged.arrays import Floats, Pixels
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
from edged.stills.batch import for_each_image
from edged.stills.picture import cut, picture_budget, require_cloth

MOST_PICTURES = 32
MOST_TILES_A_PICTURE = 32
_LEARNING_TILES = 32


def teach(pictures: Sequence[Sequence[Tile]], network: Network, settings: Settings) -> Style:
    """Each picture is its tiles, from the first on."""
    each = max(_LEARNING_TILES // len(pictures), 1)
    # The first picture is taken whole, since a pattern's swatch must be of one piece.
    chosen = [*pictures[0][: max(each, 8)], *(t for tiles in pictures[1:] for t in tiles[:each])]
    budget = Thresholds.REFERENCE_FALSE_ALARMS / Thresholds.REFERENCE_PIXELS
    style, _ = learn(chosen, network, settings.pinhole_px, budget, settings.method)
    style = replace(style, thresholds=usual_thresholds(style.channel_names, style.weave), level=1)
    maps, strangeness, firsts, lines = [], [], [], []
    for tiles in pictures:
        lesson = [prepare(tile, style.weave, network, style.pinhole_px) for tile in tiles]
        verdicts = [judge_tile(*pair, style, 0) for pair in zip(tiles, lesson, strict=True)]
        strangeness.append(float(np.median([verdict.strangeness for verdict in verdicts])))
        lines.append(_line_peaks(tiles, verdicts, settings))
        settled = settle(style, lesson)
        maps.append(joined([own_scores(prepared, settled) for prepared in lesson]))
        firsts.append(lesson[0].tile)
    lanes = replace(style.lanes, marks=_shared(maps, firsts[0], style.channel_names))
    for scores, tile in zip(maps, firsts, strict=True):
        lanes.excuse(scores, style.channel_names, tile, 0)
    peaks = [block_peaks(scores[..., tile.body]) for scores, tile in zip(maps, firsts, strict=True)]
    blocks = np.concatenate(peaks) * style.thresholds
    return replace(
        style,
        lanes=lanes,
        thresholds=raised_thresholds(style.thresholds, blocks, style.channels),
        line_rises=_line_rises(lines),
        unlike_sd=style.unlike_sd * max(1, Mismatch.TAUGHT_MARGIN * max(strangeness)),
    )


def _line_peaks(
    tiles: Sequence[Tile], verdicts: Sequence[Verdict], settings: Settings
) -> dict[str, float]:
    finder = LineFinder(settings.mm_per_line, picture_budget(tiles))
    for tile, verdict in zip(tiles, verdicts, strict=True):
        finder.add(tile, verdict.warp, verdict.findings)
    finder.finish()
    return finder.peaks


def _line_rises(peaks: Sequence[dict[str, float]]) -> dict[str, float]:
    """Some cloth is streaky, and some sensors draw lines. One picture may have a fault instead."""
    if len(peaks) < 2:
        return {}
    usual = {name: median_low(each.get(name, 0) for each in peaks) for name in peaks[0]}
    return {name: max(Lines.TAUGHT_MARGIN * peak, 1) for name, peak in usual.items()}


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
    files: Sequence[Path], network: Network, settings: Settings
) -> tuple[Style, list[list[Tile]]]:
    """The style, and the pictures that it took. Any unusable file is an error."""
    files = files[:: -(-len(files) // MOST_PICTURES)]

    def read(_: Path, pixels: Pixels) -> list[Tile]:
        tiles = cut(pixels[: MOST_TILES_A_PICTURE * TILE_LINES])
        require_cloth(tiles)
        return tiles

    pictures = []
    for _, tiles in for_each_image(files, read, "Reading"):
        if isinstance(tiles, EdgedError):
            raise tiles
        pictures.append(tiles)
    return teach(pictures, network, settings), pictures
