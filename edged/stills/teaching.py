"""Teaches a style from pictures of good cloth."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edged.arrays import Floats, Pixels
from edged.cloth.strips import CELL, TILE_LINES
from edged.cloth.tiles import Tile
from edged.detect.calibration import block_peaks, channel_thresholds, usual_thresholds
from edged.detect.lanes import Mark
from edged.detect.learning import learn, settle
from edged.detect.measure import Cells, clear_of_selvedges, measure
from edged.detect.scoring import own_scores, score_cells
from edged.detect.settings import Settings
from edged.detect.style import Style
from edged.errors import EdgedError
from edged.features.network import Network
from edged.stills.batch import for_each_image
from edged.stills.picture import cut, require_cloth

MOST_PICTURES = 32
MOST_TILES_A_PICTURE = 32
_LEARNING_TILES = 32
# A mark is shared if it scores this in the middle picture, and shows at all in every one.
_SHARED_SCORE, _SHOWS = 0.5, 0.15
_MARK_MARGIN = 3


def teach(pictures: Sequence[Sequence[Tile]], network: Network, settings: Settings) -> Style:
    """Each picture is its tiles, from the first on."""
    each = max(_LEARNING_TILES // len(pictures), 1)
    # The first picture is taken whole, since a pattern's swatch must be of one piece.
    chosen = [*pictures[0][: max(each, 8)], *(t for tiles in pictures[1:] for t in tiles[:each])]
    style, _ = learn(chosen, network, settings.pinhole_px, 1, settings.method)
    style = replace(style, thresholds=usual_thresholds(style.weave))
    maps, strangeness = [], []
    for tiles in pictures:
        measured = [measure(tile, style.weave, network, style.pinhole_px) for tile in tiles]
        strangeness.append(np.median([score_cells(c, style, 0).strangeness for c in measured]))
        maps.append(_score_map(measured, settle(style, measured)))
    firsts = [tiles[0] for tiles in pictures]
    lanes = replace(style.lanes, marks=_shared(maps, firsts))
    peaks = []
    for scores, tiles in zip(maps, pictures, strict=True):
        lanes.excuse(scores, tiles[0], 0)
        for tile in tiles:
            rows = slice(tile.first_line // CELL, (tile.first_line + tile.count) // CELL)
            body = scores[:, rows, clear_of_selvedges(tiles[0])]
            peaks.append(block_peaks(body) * style.thresholds)
    unlike_sd = style.unlike_sd * max(1, 4 * float(max(strangeness)))
    return replace(
        style,
        lanes=lanes,
        thresholds=channel_thresholds(style.thresholds, peaks),
        unlike_sd=unlike_sd,
    )


def _score_map(measured: Sequence[Cells], style: Style) -> Floats:
    parts = [own_scores(cells, style) for cells in measured]
    columns = min(part.shape[2] for part in parts)
    return np.concatenate([part[..., :columns] for part in parts], axis=1)


def _shared(maps: Sequence[Floats], firsts: Sequence[Tile]) -> list[Mark]:
    """What stands out at the same place in every picture. One picture shares nothing."""
    if len(maps) < 2:
        return []
    rows, columns = (min(scores.shape[axis] for scores in maps) for axis in (1, 2))
    stack = np.stack([scores[:, :rows, :columns] for scores in maps])
    usual = np.sort(stack, axis=0)[(len(maps) - 1) // 2]
    everywhere = (usual.max(axis=0) > _SHARED_SCORE) & (stack.max(axis=1).min(axis=0) > _SHOWS)
    grown = cv2.dilate(everywhere.astype(np.uint8), np.ones((2 * _MARK_MARGIN + 1,) * 2, np.uint8))
    marks, tile = [], firsts[0]
    for x, y, width, height, _ in cv2.connectedComponentsWithStats(grown)[2][1:].tolist():
        peaks = np.median(stack[..., y : y + height, x : x + width].max(axis=(2, 3)), axis=0)
        left = tile.left + x * CELL
        lines = None if height > 0.7 * rows else [y * CELL, (y + height) * CELL]
        marks.append(Mark(left, left + width * CELL, tile.edges.left, lines, peaks))
    return marks


def teach_from_files(
    files: Sequence[Path], network: Network, settings: Settings
) -> tuple[Style, int]:
    """The style, and how many of the files it took. Any unusable file is an error."""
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
    return teach(pictures, network, settings), len(pictures)
