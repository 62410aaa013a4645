"""From a tile's pixels to measurements of each of its cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from edged.arrays import Floats, Mask
from edged.cloth.edges import WIDEST_SELVEDGE
from edged.cloth.lamp import LEAST_STEP, line_light
from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.detect.fusion import learn_projection, projected
from edged.detect.pattern import PATCH, Pattern, learn_pattern
from edged.detect.pinholes import dim_pinholes, highlight_sd, patch_over
from edged.detect.profile import Profile, fit_profile, zone_count
from edged.detect.specks import learn_speck_filter
from edged.features.graphs import STEPS_PER_SD, as_bytes
from edged.features.network import Features, Network
from edged.features.store import MODEL_NAME
from edged.methods import published
from edged.methods.options import DEFAULT, Options

# Cells above and below a tile's own lines that are measured too, for pooling.
CONTEXT = 2
_SWATCH = 512, 1024
_LEAST_CONTRAST = 0.004
_WILD_LINE = 0.5


@dataclass(frozen=True)
class Weave:
    """What is learned from the pixels of a cloth."""

    pattern: Pattern | None
    contrast: Profile
    """The sd of the shade, once the pattern is out."""
    speck_filter: Floats
    highlight_sd: float
    tint: list[float]
    detail: Floats
    """The least contrast of weave, and of pattern, that a band of its lines shows."""
    depth: str = "conv1_2"
    """Nothing reads it, but stored styles name it."""
    model: str = MODEL_NAME
    method: Options = field(default_factory=Options)
    derf_projection: Floats | None = None


@dataclass(frozen=True)
class Cells:
    """Measurements of a tile's cells. Each map covers `rows` of the tile's cells, or all."""

    tile: Tile
    rows: slice
    network: Network
    features: Features
    signature: Floats
    """The features of the tile as a whole."""
    maps: dict[str, Floats]
    shade: Floats
    """Of each pixel, with pattern, light and pinholes taken out."""
    pinholes: Mask
    lights: Floats
    """(plane, row): the light that was taken out, and for colour cloth its hue."""


def learn_weave(tiles: Sequence[Tile], network: Network, method: Options) -> Weave:
    swatch = _swatch(tiles)
    pattern = learn_pattern(swatch) if method.name == DEFAULT else None
    across, spreads, pictures, tints = [], [], [], []
    for tile in tiles[:: -(-len(tiles) // 4)]:
        [shade, *_], lights = _separate(tile, pattern)
        body = clear_of_selvedges(tile)
        # 1.25 mean deviations are one sd.
        spreads.append(1.25 * np.abs(shade).mean(axis=0).reshape(-1, CELL).mean(axis=1)[body])
        across.append(tile.across()[body])
        picture = shade[:, body.start * CELL : body.stop * CELL]
        pictures.append(picture[:, max(picture.shape[1] // 2 - 1024, 0) :][:, :2048])
        tints += [lights[1:].mean(axis=1)] * (len(lights) > 1)
    spread = np.maximum(np.concatenate(spreads), _LEAST_CONTRAST)[:, None]
    contrast = fit_profile(np.concatenate(across), spread, zone_count(tiles[0].columns))
    pictures = [picture / np.median(contrast.values) for picture in pictures]
    weave = Weave(
        pattern,
        contrast,
        learn_speck_filter(pictures),
        float(np.median([highlight_sd(picture[::2]) for picture in pictures])),
        np.mean(tints, axis=0).tolist() if tints else [],
        np.quantile(np.concatenate([tile.detail for tile in tiles]), 0.2, axis=0),
        model=network.name,
        method=method,
    )
    if method.name != DEFAULT:
        return replace(weave, method=published(method.name).learn(swatch[0], method))
    if method.fuse_derf:
        deep = network.features(as_bytes(pictures[0], STEPS_PER_SD))[:]
        return replace(weave, derf_projection=learn_projection(pictures[0], deep))
    return weave


def clear_of_selvedges(tile: Tile) -> slice:
    """The columns of cells that no selvedge reaches."""
    columns = tile.width // CELL
    widest = min(WIDEST_SELVEDGE // CELL, columns // 3)
    return slice(widest * tile.edges.left_in_view, columns - widest * tile.edges.right_in_view)


def measure(tile: Tile, weave: Weave, network: Network, pinhole_px: int) -> Cells:
    plain, lights = _separate(tile, weave.pattern)
    contrast = np.maximum(weave.contrast.at(tile.across()), _LEAST_CONTRAST)
    contrast = np.repeat(contrast[:, 0], CELL)
    pinholes = dim_pinholes(plain[0], contrast, weave.highlight_sd, pinhole_px)
    picture = as_bytes(plain[0], STEPS_PER_SD / contrast)
    height = len(plain[0]) // CELL
    first, last = tile.above // CELL, -(-(tile.above + tile.count) // CELL)
    rows = slice(max(first - CONTEXT, 0), min(last + CONTEXT, height))

    features = network.features(picture, rows)
    if weave.derf_projection is not None:
        fused = np.dstack(
            [features[:], projected(plain[0] / contrast, weave.derf_projection)[rows]]
        )
        features = Features(fused, np.ones(fused.shape[2], np.float32))
    _borrow_at_borders(features.raw, rows.start == 0, rows.stop == height)
    maps = {name: cell_means(plane) for name, plane in zip(("shade", "red", "blue"), plain)}  # noqa: B905
    maps["speck"] = network.peaks(picture, weave.speck_filter, rows)
    if weave.pattern is not None:
        top = max(rows.start - 1, 0)
        near = cv2.GaussianBlur(plain[0, top * CELL : (rows.stop + 1) * CELL], (0, 0), 1)
        energy = cell_means(np.square(near))[rows.start - top : rows.stop - top]
        maps["misfit"] = np.sqrt(energy) / contrast[::CELL]
    if weave.method.name != DEFAULT:
        saliency = published(weave.method.name).saliency(plain[0] / contrast, weave.method, network)
        maps["misfit"] = cell_means(saliency)
    for name, cell_map in maps.items():
        maps[name] = patch_over(cell_map, pinholes if len(cell_map) == height else pinholes[rows])
    return Cells(
        tile,
        rows,
        network,
        features,
        _signature(features.raw, tile) * features.steps,
        maps,
        plain[0],
        pinholes[rows],
        lights,
    )


def _signature(features: Floats, tile: Tile) -> Floats:
    """A median of medians, which no fault in under half of the width or the length moves."""
    blocks = np.array_split(features[:, clear_of_selvedges(tile)], 7, axis=1)
    means = np.sort([_mean_along(block) for block in blocks if block.size], axis=0)
    rows = np.sort(means[len(means) // 2], axis=0)
    return np.asarray(rows[len(rows) // 4 : len(rows) - len(rows) // 4].mean(axis=0))


def _mean_along(rows: Floats) -> Floats:
    """Over the second axis. BLAS is several times faster at this than `mean`."""
    return np.asarray(
        np.full(rows.shape[1], 1 / rows.shape[1], np.float32) @ rows.astype(np.float32, copy=False)
    )


def cell_means(plane: Floats) -> Floats:
    for _ in range(2):  # OpenCV halves four times as fast as it quarters.
        plane = np.asarray(cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return plane


def _borrow_at_borders(features: Floats, top: bool, bottom: bool) -> None:
    """Padding looks like a seam, so the cells that it reaches take their neighbours' features."""
    if top:
        features[0] = features[1]
    if bottom:
        features[-1] = features[-2]
    features[:, [0, -1]] = features[:, [1, -2]]


def _separate(tile: Tile, pattern: Pattern | None) -> tuple[Floats, Floats]:
    """The planes with pattern and light taken out, and each plane's light on each row."""
    planes, lamps = tile.planes(), tile.lamps
    if pattern is not None and len(planes[0]) >= PATCH:
        # The pattern misled the first look at the light, so that goes back in.
        lit = planes + lamps[:, None]
        planes, lamps = pattern.remove(lit)
        steady = line_light(planes[0], tile.halo)[0][:, None]
        if np.ptp(steady) > LEAST_STEP / 2:  # No patch of the swatch has a change of light in it.
            lit[0] -= steady
            planes, lamps = pattern.remove(lit)
            planes[0] += steady
    body, planes = clear_of_selvedges(tile), np.ascontiguousarray(planes)
    lights, still = [], tile.still
    for plane, lamp in zip(planes, lamps, strict=True):
        steady, flicker = line_light(
            plane[:, body.start * CELL : body.stop * CELL], tile.halo, still
        )
        # In one picture, flicker raises the norms instead, and so a faint pick is not lost.
        plane -= (steady if still else steady + flicker)[:, None]
        # Lines that the lamp missed or that a crack floods would bleed in from the halo.
        for halo in plane[: max(tile.above - CELL, 0)], plane[tile.above + tile.count + CELL :]:
            halo[np.abs(_mean_along(halo[..., None])[:, 0]) > _WILD_LINE] = 0
        lights.append(steady + lamp.mean())
    return planes, np.array(lights, np.float32)


def _swatch(tiles: Sequence[Tile]) -> Floats:
    """The middle of the first tiles, joined."""
    first = tiles[0]
    alike = [tile for tile in tiles if len(tile.lamps) == len(first.lamps)]
    alike = alike[: _SWATCH[0] // max(tile.count for tile in alike)]
    body = clear_of_selvedges(first)
    width = min((body.stop - body.start) * CELL, _SWATCH[1], *(t.width for t in alike))
    left = first.left + ((body.start + body.stop) * CELL - width) // 2
    parts = []
    for tile in alike:
        start = min(max(left - tile.left, 0), tile.width - width)
        rows, columns = slice(tile.above, tile.above + tile.count), slice(start, start + width)
        parts.append(tile.planes(rows, columns) + tile.lamps[:, None, columns])
    return np.concatenate(parts, axis=1)


def warm_up(method: Options, network: Network) -> None:
    """Loads whatever the method needs, so that a lack shows before the cloth runs."""
    if method.name != DEFAULT:
        noise = np.random.default_rng(0).standard_normal((64, 64), np.float32)
        published(method.name).saliency(noise, method, network)
