"""Inspects one picture on its own."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from edged.arrays import Pixels
from edged.cloth.health import focus_trouble
from edged.cloth.strips import STILL_HALO, Slider, Strip
from edged.cloth.tiles import NARROWEST, Flattener, Tile
from edged.detect.bars import BarFinder
from edged.detect.calibration import CLEAN_PICTURES_FLAGGED, level_for
from edged.detect.findings import Finding
from edged.detect.learning import learn, settle, with_selvedges
from edged.detect.measure import Cells, measure
from edged.detect.scoring import Verdict, inspect_tile, score_cells
from edged.detect.settings import Settings
from edged.detect.style import Style
from edged.errors import EdgedError
from edged.features.network import Network
from edged.methods.options import DEFAULT
from edged.quality.tracker import Box, Track, Tracker
from edged.stills.published import as_published
from edged.stills.result import Result as Result
from edged.stills.result import Spotted, result_of

_LEARNING_TILES = 16


class UnusablePictureError(EdgedError):
    """The message is the cause; the caller knows the file."""


def inspect_picture(
    pixels: Pixels, network: Network, settings: Settings, taught: Style | None = None
) -> Result:
    tiles = cut(pixels)
    if taught is None and settings.method.name != DEFAULT:
        require_cloth(tiles)
        return as_published(pixels, tiles, network, settings)
    first, rest = tiles[:_LEARNING_TILES], tiles[_LEARNING_TILES:]
    level = level_for(CLEAN_PICTURES_FLAGGED, len(pixels) * tiles[0].columns)
    fitted = None
    if taught:
        taught = replace(taught, level=level, pinhole_px=settings.pinhole_px)
        fitted = _from_style(first, taught, network)
    method = taught.weave.method if taught else settings.method
    style, measured = fitted or learn(first, network, settings.pinhole_px, level, method)
    if taught and not fitted:  # Dust on the sensor is there whatever the cloth.
        spots = [mark for mark in taught.lanes.marks if mark.lines]
        style = replace(style, lanes=replace(style.lanes, marks=spots))
    verdicts = chain(
        (score_cells(cells, style, samples=0) for cells in measured),
        (inspect_tile(tile, style, network) for tile in rest),
    )
    result = _gather(zip(tiles, verdicts, strict=True), pixels.shape[:2], settings, level)
    if not result.defects:
        require_cloth(tiles)
    return replace(result, matches_style=fitted is not None) if taught else result


def _from_style(
    tiles: list[Tile], style: Style, network: Network
) -> tuple[Style, list[Cells]] | None:
    """The style settled on this picture, unless most of the picture is some other cloth."""
    measured = [measure(tile, style.weave, network, style.pinhole_px) for tile in tiles]
    unlike = [score_cells(cells, style, samples=0).strangeness > 1 for cells in measured]
    if np.mean(unlike) > 0.5:
        return None
    return with_selvedges(settle(style, measured), measured), measured


def require_cloth(tiles: list[Tile]) -> None:
    """A picture of nothing has no defects, and must not pass for good cloth."""
    troubles = [tile.trouble or focus_trouble(tile.detail, None) for tile in tiles]
    if all(troubles):
        cause = {"dark": "too dark", "saturated": "overexposed"}.get(
            troubles[0] or "", "featureless"
        )
        raise UnusablePictureError(f"blank: it is {cause}, and shows no cloth")


def cut(pixels: Pixels) -> list[Tile]:
    height, width = pixels.shape[:2]
    if min(height, width) < NARROWEST:
        raise UnusablePictureError(
            f"too small at {width} x {height} pixels; the least is {NARROWEST} x {NARROWEST}"
        )
    if (pixels == pixels[0, 0]).all():
        raise UnusablePictureError("blank: every pixel is the same")
    slider, flattener = Slider(STILL_HALO), Flattener()
    strips = chain(slider.add(0, pixels), slider.finish())
    return [flattener.flatten(strip) for strip in strips if isinstance(strip, Strip)]


def _gather(
    judged: Iterator[tuple[Tile, Verdict]], shape: tuple[int, ...], settings: Settings, level: float
) -> Result:
    tracker, bars, peak = Tracker(settings), BarFinder(), 0.0
    parts: dict[Track, list[Finding]] = {}
    for tile, verdict in judged:
        peak = max(peak, verdict.peak / level)
        findings = verdict.findings + bars.add(tile, verdict.light)
        for track in tracker.add(findings, tile.first_line + tile.count):
            parts.setdefault(track, []).extend(track.fresh)
            if track.part_of is not None:
                parts.setdefault(track.part_of, []).extend(parts.pop(track))
    mask = np.zeros(shape, bool)
    defects = []
    for track, findings in parts.items():
        box = Box.around(findings[0], 0)
        for finding in findings:
            mask[finding.top : finding.bottom, finding.left : finding.right] |= finding.mask
            box |= Box.around(finding, 0)
        defects.append(Spotted(box, track.score, track.kind(settings)))
    return result_of(defects, mask, peak)
