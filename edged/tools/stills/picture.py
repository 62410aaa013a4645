"""Inspects one picture on its own, with the default detector or a published method."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import cv2
import numpy as np
from scipy import ndimage

from edged.cloth.flattener import Flattener
from edged.cloth.health import focus_trouble
from edged.cloth.strips import STILL_HALO, TILE_LINES, Slider, Strip
from edged.cloth.tiles import NARROWEST, Tile
from edged.detect.decide.bands import BarFinder
from edged.detect.decide.findings import Finding
from edged.detect.decide.lines import LineFinder
from edged.detect.decide.shades import with_shades
from edged.detect.decide.thresholds import level_for
from edged.detect.detector import Verdict, inspect_tile, judge_tile
from edged.detect.model import Style
from edged.detect.params import Learning, Thresholds
from edged.detect.prepare.tile import Prepared, prepare
from edged.detect.scorers import as_published
from edged.detect.scorers.interface import Published
from edged.detect.settings import Settings
from edged.detect.style.learning import complete, lacking_scorers, learn, settle, with_selvedges
from edged.errors import EdgedError
from edged.features.network import Network
from edged.quality.tracker import Box, Track, Tracker, classify
from edged.tools.stills.result import Result, Spotted, result_of
from edged.util.arrays import Pixels

_BLACK_SHARE = 0.02
# In a picture this small, tiles would be mostly halo and overhead.
_ONE_TILE_PX = 320
_FEWEST_BLANK_ROWS = 8  # Fewer may be a missing pick.


def inspect_as_published(
    pixels: Pixels, tiles: Sequence[Tile], look: Published, network: Network, settings: Settings
) -> Result:
    """The papers' pictures show neither background nor selvedge, so those are cut off."""
    tile = tiles[len(tiles) // 2]
    body = slice(tile.left + tile.body_px.start, tile.left + min(tile.body_px.stop, tile.columns))
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    scores = np.zeros(grey.shape, np.float32)
    scores[:, body] = look(grey[:, body].astype(np.float32), settings.method, network)
    over = scores >= 1
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(over.view(np.uint8))
    peaks = ndimage.maximum(scores[over], labels[over], range(count)) if count > 1 else [0]
    scale = np.array([settings.mm_per_pixel, settings.mm_per_line])
    kept = (boxes[:, 2:4] * scale).max(axis=1) >= settings.smallest_defect_mm
    kept[0] = False
    defects = []
    for label in np.flatnonzero(kept):
        x, y, width, height, area = boxes[label].tolist()
        kind = classify(width * scale[0], height * scale[1], area * scale.prod(), False)
        defects.append(Spotted(Box(x, y, x + width, y + height), float(peaks[label]), kind))
    # Some speck is always over the threshold, so a clean picture is ranked by its best run.
    runs = (
        np.ones(shape, np.uint8) for shape in ((1, settings.pinhole_px), (settings.pinhole_px, 1))
    )
    peak = max(float(cv2.erode(scores, run).max()) for run in runs)
    return result_of(defects, kept[labels], peak)


class UnusablePictureError(EdgedError):
    """The message is the cause; the caller knows the file."""


def inspect_picture(
    pixels: Pixels, network: Network, settings: Settings, taught: Style | None = None
) -> Result:
    rows = filled_rows(pixels)
    return _inspect_filled(pixels[rows], network, settings, taught).within(rows, len(pixels))


def filled_rows(pixels: Pixels) -> slice:
    """A camera that stops in the middle of a frame leaves the rest of it blank."""
    rows = pixels.reshape(len(pixels), -1)
    black = _BLACK_SHARE * np.iinfo(pixels.dtype).max
    filled = np.flatnonzero(rows.max(axis=1) > np.maximum(rows.min(axis=1), black))
    if len(filled) < NARROWEST:
        return slice(0, len(rows))
    ends = int(filled[0]), len(rows) - 1 - int(filled[-1])
    before, after = (blank * (blank >= _FEWEST_BLANK_ROWS) for blank in ends)
    return slice(before, len(rows) - after)


def _inspect_filled(
    pixels: Pixels, network: Network, settings: Settings, taught: Style | None
) -> Result:
    tiles = cut(pixels, len(pixels) if max(pixels.shape[:2]) <= _ONE_TILE_PX else TILE_LINES)
    if taught is None and (look := as_published(settings.method)):
        require_cloth(tiles)
        return inspect_as_published(pixels, tiles, look, network, settings)
    first, rest = tiles[: Learning.MOST_TILES], tiles[Learning.MOST_TILES :]
    budget = picture_budget(tiles)
    fitted = None
    if taught:
        level = level_for(budget, taught.weave.zoom)
        taught = replace(taught, level=level, pinhole_px=settings.pinhole_px)
        fitted = _from_style(first, taught, network)
    method = taught.weave.method if taught else settings.method
    style, examples = fitted or learn(first, network, settings.pinhole_px, budget, method)
    if taught and not fitted:  # Dust on the sensor is there whatever the cloth.
        spots = [mark for mark in taught.lanes.marks if mark.lines]
        style = replace(style, lanes=replace(style.lanes, marks=spots))
    verdicts = chain(
        (judge_tile(*pair, style, samples=0) for pair in zip(first, examples, strict=True)),
        (inspect_tile(tile, style, network) for tile in rest),
    )
    result = _gather(tiles, verdicts, settings, style.level, budget)
    if not result.defects:
        require_cloth(tiles)
    return replace(result, matches_style=fitted is not None) if taught else result


def picture_budget(tiles: Sequence[Tile]) -> float:
    """The false alarms that are allowed for each pixel."""
    return Thresholds.CLEAN_PICTURES_FLAGGED / sum(tile.count * tile.columns for tile in tiles)


def inspect_tiles(
    tiles: list[Tile], style: Style, network: Network, settings: Settings, budget: float
) -> Result:
    """With the style as it is."""
    verdicts = (inspect_tile(tile, style, network) for tile in tiles)
    return _gather(tiles, verdicts, settings, style.level, budget)


def _from_style(
    tiles: list[Tile], style: Style, network: Network
) -> tuple[Style, list[Prepared]] | None:
    """The style settled on this picture, unless most of the picture is some other cloth."""
    examples = [prepare(tile, style.weave, network, style.pinhole_px) for tile in tiles]
    verdicts = [judge_tile(*pair, style, samples=0) for pair in zip(tiles, examples, strict=True)]
    if np.mean([verdict.mismatch_score > 1 for verdict in verdicts]) > 0.5:
        return None
    style = complete(style, tiles, network) if lacking_scorers(style) else style
    return with_selvedges(settle(style, examples), examples), examples


def require_cloth(tiles: list[Tile]) -> None:
    """A picture of nothing has no defects, and must not pass for good cloth."""
    troubles = [tile.trouble or focus_trouble(tile.pixels, tile.detail, None) for tile in tiles]
    if all(troubles):
        cause = {"dark": "too dark", "saturated": "overexposed"}.get(
            troubles[0] or "", "featureless"
        )
        raise UnusablePictureError(f"blank: it is {cause}, and shows no cloth")


def cut(pixels: Pixels, tile_lines: int = TILE_LINES) -> list[Tile]:
    height, width = pixels.shape[:2]
    if min(height, width) < NARROWEST:
        raise UnusablePictureError(
            f"too small at {width} x {height} pixels; the least is {NARROWEST} x {NARROWEST}"
        )
    if (pixels == pixels[0, 0]).all():
        raise UnusablePictureError("blank: every pixel is the same")
    slider, flattener = Slider(STILL_HALO, tile_lines), Flattener()
    strips = chain(slider.add(0, pixels), slider.finish())
    return [flattener.flatten(strip) for strip in strips if isinstance(strip, Strip)]


def _gather(
    tiles: list[Tile], verdicts: Iterator[Verdict], settings: Settings, level: float, budget: float
) -> Result:
    tracker, bars, lines = Tracker(settings), BarFinder(), LineFinder(settings.mm_per_line)
    peak = 0.0
    parts: dict[Track, list[Finding]] = {}
    for tile, verdict in zip(tiles, verdicts, strict=True):
        peak = max(peak, verdict.peak / level)
        findings = verdict.findings + bars.add(tile, verdict.light)
        findings += lines.add(tile, verdict.warp, verdict.findings, budget)
        if tile is tiles[-1]:
            findings += lines.finish()
        for track in tracker.add(with_shades(findings, tile), tile.first_line + tile.count):
            parts.setdefault(track, []).extend(track.fresh)
            if track.part_of is not None:
                parts.setdefault(track.part_of, []).extend(parts.pop(track))
    mask = np.zeros((tile.first_line + tile.count, tile.edges.width), bool)
    defects = []
    for track, findings in parts.items():
        box = Box.around(findings[0], 0)
        for finding in findings:
            mask[finding.top : finding.bottom, finding.left : finding.right] |= finding.mask
            box |= Box.around(finding, 0)
        defects.append(Spotted(box, track.score, track.kind(settings), track.shade))
    return result_of(defects, mask, max([peak, *(float(s.max()) for s in lines.highest.values())]))
