"""From a tile's pixels to measurements of each of its cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from edged.arrays import Floats, Mask
from edged.cloth.edges import WIDEST_SELVEDGE
from edged.cloth.strips import CELL, HALO
from edged.cloth.tiles import Tile
from edged.detect.pattern import PATCH, Pattern, find_repeat, learn_pattern
from edged.detect.pinholes import highlight_sd, lone_pinholes, patch_over, pinhole_light
from edged.detect.profile import Profile, fit_profile, medians, zone_count
from edged.detect.specks import RADIUS, learn_speck_filter, speck_response
from edged.features.network import Network
from edged.features.store import DEPTHS

# Cells above and below a tile's own lines that are measured too, for pooling.
CONTEXT = 2
_SWATCH = 512, 1024
_LEAST_CONTRAST = 0.004
_MOST_FLICKER = 0.12


@dataclass(frozen=True)
class Weave:
    """What is learned from the pixels of a cloth."""

    pattern: Pattern | None
    contrast: Profile
    """The sd of the shade: with the pattern, and without."""
    speck_filter: Floats
    highlight_sd: float

    @property
    def depth(self) -> str:
        return "conv1_2" if self.pattern is None else "conv2_2"


@dataclass(frozen=True)
class Cells:
    """Measurements of a tile's cells. Each map covers `rows` of the tile's cells, or all."""

    tile: Tile
    rows: slice
    features: Floats
    maps: dict[str, Floats]
    pinholes: Mask
    lamp: Floats
    """The log brightness of the light on each of the tile's rows."""


def learn_weave(tiles: Sequence[Tile]) -> Weave:
    swatch = _swatch(tiles)
    repeat = find_repeat(swatch[0]) if min(swatch.shape[1:]) >= 2 * PATCH else None
    pattern = None if repeat is None else learn_pattern(swatch, repeat)
    across, spreads, pictures = [], [], []
    for tile in tiles[:: -(-len(tiles) // 4)]:
        shade, plain, _ = _separate(tile, pattern)
        body = clear_of_selvedges(tile)
        both = np.stack([np.abs(shade).mean(axis=0), np.abs(plain[0]).mean(axis=0)], axis=1)
        spreads.append(both.reshape(-1, CELL, 2).mean(axis=1)[body])
        across.append(tile.across()[body])
        picture = plain[0, :, body.start * CELL : body.stop * CELL]
        pictures.append(picture[:, max(picture.shape[1] // 2 - 1024, 0) :][:, :2048])
    # 1.25 mean deviations are one sd.
    spread = np.maximum(1.25 * np.concatenate(spreads), _LEAST_CONTRAST)
    zones = zone_count(tiles[0].columns) if pattern is None else 1
    summary = medians if pattern is None else lambda rows: rows.mean(axis=0)
    contrast = fit_profile(np.concatenate(across), spread, zones, summary)
    usual = contrast.values[:, 1].mean()
    pictures = [picture / usual for picture in pictures]
    highlight = float(np.median([highlight_sd(picture[::2]) for picture in pictures]))
    return Weave(pattern, contrast, learn_speck_filter(pictures), highlight)


def clear_of_selvedges(tile: Tile) -> slice:
    """The columns of cells that no selvedge reaches."""
    columns = tile.packed.shape[2] // CELL
    widest = min(WIDEST_SELVEDGE // CELL, columns // 3)
    return slice(widest * tile.edges.left_in_view, columns - widest * tile.edges.right_in_view)


def measure(tile: Tile, weave: Weave, network: Network, pinhole_px: int) -> Cells:
    shade, plain, lamp = _separate(tile, weave.pattern)
    contrast = np.maximum(weave.contrast.at(tile.across()), _LEAST_CONTRAST)
    with_pattern, without = np.repeat(contrast, CELL, axis=0).T
    excess = pinhole_light(plain[0], weave.highlight_sd * without, pinhole_px)
    plain[0] -= excess
    height = len(shade) // CELL
    first, last = tile.above // CELL, -(-(tile.above + tile.count) // CELL)
    rows = slice(max(first - CONTEXT, 0), min(last + CONTEXT, height))

    def near(picture: Floats, reach: int) -> tuple[Floats, slice]:
        """The picture within `reach` cells of `rows`, and where `rows` are in it."""
        top = max(rows.start - reach, 0)
        part = picture[top * CELL : (rows.stop + reach) * CELL]
        return part, slice(rows.start - top, rows.stop - top)

    padded = DEPTHS[weave.depth].padded_cells
    part, inner = near(plain[0] if weave.pattern is None else shade - excess, padded)
    features = network.features(part / with_pattern, weave.depth)
    # Padding looks like a seam, so border cells borrow from the nearest that saw only cloth.
    _repeat_inwards(features, padded)
    maps = {name: cell_means(plane) for name, plane in zip(("shade", "red", "blue"), plain)}  # noqa: B905
    part, around = near(plain[0], -(-RADIUS // CELL))
    part = part / without
    response = cv2.dilate(speck_response(part, weave.speck_filter), np.ones((CELL, CELL), np.uint8))
    maps["speck"] = np.asarray(response[CELL // 2 :: CELL, CELL // 2 :: CELL][around], np.float32)
    if weave.pattern is not None:
        maps["misfit"] = np.sqrt(cell_means(cv2.GaussianBlur(part, (0, 0), 1) ** 2))[around]
    pinholes = lone_pinholes(excess, weave.highlight_sd * without)
    for name, cell_map in maps.items():
        maps[name] = patch_over(cell_map, pinholes if len(cell_map) == height else pinholes[rows])
    return Cells(tile, rows, features[inner], maps, pinholes[rows], lamp)


def cell_means(plane: Floats) -> Floats:
    size = plane.shape[1] // CELL, len(plane) // CELL
    return np.asarray(cv2.resize(plane, size, interpolation=cv2.INTER_AREA))


def _repeat_inwards(features: Floats, cells: int) -> None:
    for view in (features, features.swapaxes(0, 1)):
        reach = min(cells, (len(view) - 1) // 2)
        view[:reach] = view[reach]
        view[len(view) - reach :] = view[-reach - 1]


def _separate(tile: Tile, pattern: Pattern | None) -> tuple[Floats, Floats, Floats]:
    """The evenly lit shade; all planes with the pattern taken out too; and the lamp by row."""
    planes = tile.planes()
    plain = planes
    if pattern is not None and len(planes[0]) >= PATCH:
        plain = planes[: len(pattern.swatch)] - pattern.expected(planes)
    body = clear_of_selvedges(tile)
    halo = max(tile.above, len(planes[0]) - tile.above - tile.count, HALO)
    lamps = [_lamp(plane[:, body.start * CELL : body.stop * CELL], halo) for plane in plain]
    for plane, lamp in zip(plain, lamps, strict=True):
        plane -= lamp[:, None]
    shade = plain[0] if plain is planes else planes[0] - lamps[0][:, None]
    return shade, plain, lamps[0] + np.float32(tile.light)


def _lamp(plane: Floats, reach: int) -> Floats:
    """How bright each line's light was: flicker and switching, but not a pick or a bar."""
    parts = np.sort(cv2.resize(plane, (16, len(plane)), interpolation=cv2.INTER_AREA), axis=1)
    level = parts[:, 4:12].mean(axis=1)
    # A running median follows a step exactly, and ignores whatever is shorter than its reach.
    steady = ndimage.median_filter(level, 2 * reach + 1, mode="mirror")
    flicker = level - ndimage.median_filter(level, 9, mode="mirror")
    usual = min(3.5 * float(medians(np.abs(np.diff(level)))), _MOST_FLICKER)
    return np.asarray(steady + np.clip(flicker, -usual, usual), np.float32)


def _swatch(tiles: Sequence[Tile]) -> Floats:
    """The middle of the first tiles, joined."""
    first = tiles[0]
    alike = [tile for tile in tiles if len(tile.packed) == len(first.packed)]
    alike = alike[: _SWATCH[0] // max(tile.count for tile in alike)]
    body = clear_of_selvedges(first)
    width = min((body.stop - body.start) * CELL, _SWATCH[1], *(t.packed.shape[2] for t in alike))
    left = first.left + ((body.start + body.stop) * CELL - width) // 2
    parts = []
    for tile in alike:
        start = min(max(left - tile.left, 0), tile.packed.shape[2] - width)
        part = tile.planes()[:, tile.above : tile.above + tile.count, start : start + width]
        part[0] += tile.light - first.light
        parts.append(part)
    swatch = np.concatenate(parts, axis=1)
    return np.asarray(swatch - swatch.mean(axis=(1, 2), keepdims=True))
