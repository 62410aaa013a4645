"""Learns from the pixels of a cloth how its tiles are to be prepared."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.detect.methods import METHODS, Options
from edged.detect.params import Scale, Swatch, Texture
from edged.detect.prepare.evened import Evened, even
from edged.detect.prepare.holes import Levels, learn_levels
from edged.detect.prepare.light import negative
from edged.detect.prepare.pattern.removal import Pattern, learn_pattern, pattern_repeat
from edged.detect.prepare.pinholes import has_dark_pinholes, highlight_sd
from edged.detect.prepare.scale import has_finer_weave, shrunk, weave_period, zoom_for
from edged.detect.profile import SD_PER_MEAN_DEVIATION, Profile, fit_profile, medians, zone_count
from edged.features.derf import derf
from edged.features.graphs import STEPS_PER_SD, as_bytes
from edged.features.names import MODEL_NAME
from edged.features.network import Network
from edged.util.arrays import Floats, Pixels


def learn_projection(picture: Floats, deep: Floats) -> Floats:
    """DERF's principal directions, scaled so that it varies as much as the deep features do."""
    cells = derf(picture, CELL)
    variances, directions = np.linalg.eigh(np.cov(cells.reshape(-1, cells.shape[2]).T))
    share = deep.var(axis=(0, 1)).sum() / (variances[-Texture.DERF_DIMENSIONS :].sum() + 1e-12)
    return np.asarray(directions[:, -Texture.DERF_DIMENSIONS :] * np.sqrt(share), np.float32)


def projected(picture: Floats, projection: Floats) -> Floats:
    return np.asarray(derf(picture, CELL) @ projection)


@dataclass(frozen=True)
class Weave:
    pattern: Pattern | None
    contrast: Profile
    """The sd of the shade, once the pattern is out."""
    highlight_sd: float
    tint: list[float]
    detail: Floats
    """The least contrast of weave, and of pattern, that a band of its lines shows."""
    model: str = MODEL_NAME
    method: Options = field(default_factory=Options)
    derf_projection: Floats | None = None
    zoom: float = 1
    """How many of the camera's pixels make one working pixel."""
    is_negative: bool = False
    """Whether the gaps between threads are dark. The scorers then see the picture's negative."""
    swatch: Pixels | None = None
    """A piece of the cloth as the camera saw it, for a later release to learn from."""
    levels: Levels | None = None
    first_channels: list[int] = field(default_factory=lambda: list(range(16)))
    """Those of the network's first layer that it uses. Earlier releases used them all."""


def learn_weave(
    tiles: Sequence[Tile], network: Network, method: Options
) -> tuple[Weave, list[Evened]]:
    planes = _swatch_planes(tiles)
    zoom = _working_zoom(tiles, planes)
    pattern = learn_pattern(planes) if zoom == 1 and not METHODS[method.name].published else None
    levels = learn_levels(tiles, pattern)
    evened = [even(tile, levels, zoom, pattern) for tile in tiles]

    some = evened[:: -(-len(tiles) // Swatch.TILES_SAMPLED)]
    shades = [each.planes[0][:, each.tile.body_px] for each in some]
    if is_negative := pattern is None and has_dark_pinholes([middle(each) for each in shades]):
        shades = [negative(shade) for shade in shades]
    contrast = _contrast([each.tile for each in some], shades)
    pictures = [middle(shade) / medians(contrast.values) for shade in shades]
    tints = [each.lights[1:].mean(axis=1) for each in some if len(each.lights) > 1]
    details = np.concatenate([tile.detail for tile in tiles])
    weave = Weave(
        pattern,
        contrast,
        float(np.median([highlight_sd(picture[::2]) for picture in pictures])),
        np.mean(tints, axis=0).tolist() if tints else [],
        np.quantile(details, Swatch.LEAST_DETAIL_QUANTILE, axis=0),
        model=network.name,
        method=method,
        zoom=zoom,
        is_negative=is_negative,
        swatch=cut_swatch([each.unshrunk for each in evened]),
        levels=levels,
        first_channels=list(network.first_channels),
    )
    if not method.fuse_derf:
        return weave, evened
    deep = network.features(as_bytes(pictures[0], STEPS_PER_SD))[:]
    return replace(weave, derf_projection=learn_projection(pictures[0], deep)), evened


def _working_zoom(tiles: Sequence[Tile], planes: Floats) -> float:
    """Motifs are matched at the camera's own scale. A coarse weave is no pattern once shrunk."""
    period = weave_period(planes[0])
    zoom = zoom_for(period, min(planes.shape[1:]))
    if zoom == 1 or (repeat := pattern_repeat(planes)) is None:
        return zoom
    if has_finer_weave(planes[0]):
        return 1
    if repeat < Scale.WEAVE_REPEAT_PERIODS * period:
        return zoom_for(max(period, repeat), min(planes.shape[1:]))
    return 1 if pattern_repeat(_swatch_planes([shrunk(tile, zoom) for tile in tiles])) else zoom


def middle(picture: Floats) -> Floats:
    """As much of a wide picture as is worth learning from."""
    return picture[:, max(picture.shape[1] // 2 - Swatch.COLUMNS, 0) :][:, : 2 * Swatch.COLUMNS]


def cut_swatch(tiles: Sequence[Tile]) -> Pixels:
    return np.concatenate([tile.pixels[rows, columns] for tile, rows, columns in _pieces(tiles)])


def _swatch_planes(tiles: Sequence[Tile]) -> Floats:
    parts = [
        tile.planes(rows, columns) + tile.lamps[:, None, columns]
        for tile, rows, columns in _pieces(tiles)
    ]
    return np.concatenate(parts, axis=1)


def _pieces(tiles: Sequence[Tile]) -> list[tuple[Tile, slice, slice]]:
    """The middle of the first tiles."""
    first, body = tiles[0], tiles[0].body_px
    alike = [
        t
        for t in tiles
        if (t.pixels.ndim, t.pixels.dtype) == (first.pixels.ndim, first.pixels.dtype)
    ]
    alike = alike[: max(Swatch.LINES // max(tile.count for tile in alike), 1)]
    width = min(body.stop - body.start, Swatch.COLUMNS, *(tile.width for tile in alike))
    pieces = []
    for tile in alike:
        start = (body.start + body.stop - width) // 2 + round((first.left - tile.left) / tile.zoom)
        start = min(max(start, 0), tile.width - width)
        pieces.append((tile, tile.own_lines, slice(start, start + width)))
    return pieces


def _contrast(tiles: Sequence[Tile], shades: Sequence[Floats]) -> Profile:
    deviations = [np.abs(shade).mean(axis=0).reshape(-1, CELL).mean(axis=1) for shade in shades]
    spread = np.maximum(SD_PER_MEAN_DEVIATION * np.concatenate(deviations), Swatch.LEAST_CONTRAST)
    across = np.concatenate([tile.across()[tile.body] for tile in tiles])
    return fit_profile(across, spread[:, None], zone_count(tiles[0].columns))
