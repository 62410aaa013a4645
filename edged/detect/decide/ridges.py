"""Finds a fault that runs in a selvedge, or where two cameras join.

Other checks compare such a lane with itself in the same tile, so they cannot see what runs all
along it. This compares its thin light and dark lines with those that it had before.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from edged.cloth.strips import CELL
from edged.cloth.tiles import Tile
from edged.cloth.width import Layout
from edged.detect.decide.findings import Finding
from edged.detect.decide.lanes import Lanes
from edged.detect.params import Ridges
from edged.detect.prepare.light import mean_along
from edged.detect.prepare.tile import Prepared
from edged.detect.profile import robust_sd
from edged.util.arrays import Floats

_WIDTH = Ridges.ZONE_PX


def selvedge_ridges(prepared: Prepared) -> Floats:
    """(side, pixel from that side): how much each column stands out from those beside it."""
    shade = prepared.planes[0, :, : prepared.tile.columns]
    ridges = np.zeros((2, _WIDTH), np.float32)
    for row, side in zip(ridges, (shade, shade[:, ::-1]), strict=True):
        row[: side.shape[1]] = np.abs(_ridges(side[:, :_WIDTH])).max(axis=0)
    return ridges


def usual_ridges(seen: Sequence[Floats], earlier: Floats | None = None) -> Floats:
    """A line that goes away is forgotten at once. One that comes suddenly is never learned."""
    now = cv2.dilate(np.median(seen, axis=0), np.ones((1, 2 * Ridges.SLACK_PX + 1)))
    if earlier is None:
        return np.asarray(now)
    earlier = np.array([_aligned(*pair) for pair in zip(earlier, now, strict=True)])
    creeps = now < earlier + Ridges.LEAST_SHADE / 2
    followed = earlier + creeps * np.clip(now - earlier, -Ridges.MOST_STEP, Ridges.MOST_STEP)
    return np.asarray(np.where(now < Ridges.GONE_SHARE * earlier, now, followed), np.float32)


def running_faults(
    prepared: Prepared, lanes: Lanes, layout: Layout | None, tile: Tile
) -> Iterator[Finding]:
    """`tile` is at the camera's own scale, and so are the findings."""
    taught = layout.edges if layout else tile.edges
    # An edge that is found too far out brings the true edge, and its shadow, into the tile.
    excess = tile.edges.span - taught.span
    rim = min(excess, Ridges.MOST_SHIFT_PX) if excess > Ridges.RAGGED_PX else 0
    working = prepared.tile
    shade = prepared.planes[0, :, : working.columns]
    zones = list(_zones(working, lanes, rim))
    # A blank upsets the matching of a pattern, right across the tile.
    if not zones or len(shade) < Ridges.FEWEST_LINES or (prepared.weave.pattern and tile.blanks):
        return
    body = _ridges(shade[:, working.body_px][:, : 2 * _WIDTH])
    least = max(Ridges.LEAST_SHADE, Ridges.SDS * float(robust_sd(body.ravel())))
    least *= Ridges.PATTERN_FACTOR if prepared.weave.pattern else 1
    accepted = np.repeat(lanes.accepted(working), CELL)
    for columns, watched, usual in zones:
        first, second = _ridges(shade[:, columns])
        height = np.minimum(np.abs(first), np.abs(second)) * (first * second > 0)
        if height[watched].max(initial=0) < least:
            continue
        allowed = 0 if usual is None else _aligned(usual[: len(columns)], height)
        scores = height / (least + Ridges.USUAL_FACTOR * allowed) * ~accepted[columns]
        peak = watched.start + int(scores[watched].argmax())
        if scores[peak] >= 1:
            half = round(Ridges.HALF_WIDTH_PX * working.zoom)
            left = tile.left + max(round(columns[peak] * working.zoom) - half, 0)
            mask = np.ones((tile.count, 2 * half), bool)
            yield Finding(tile.first_line, left, mask, float(scores[peak]), False, tile.edges.left)


def _zones(tile: Tile, lanes: Lanes, rim: int) -> Iterator[tuple[np.ndarray, slice, Floats | None]]:
    """Each lane's columns from its edge inwards, those that are watched, and its usual ridges."""
    sides = [(0, 1)] * tile.edges.left_in_view + [(tile.columns - 1, -1)] * tile.edges.right_in_view
    for blank in tile.blanks:
        cells = tile.hidden_cells(blank)
        sides += [(CELL * cells.stop, 1), (CELL * cells.start - 1, -1)]
    for start, way in sides if lanes.ridges is not None else ():
        assert lanes.ridges is not None
        columns = start + way * np.arange(_WIDTH)
        columns = columns[(columns >= 0) & (columns < tile.columns)]
        if cells_in := (lanes.left_selvedge if way > 0 else lanes.right_selvedge) * bool(
            len(columns)
        ):
            yield (
                columns,
                slice(min(rim, len(columns) - 1), max(CELL * (cells_in + 1), rim + 1)),
                lanes.ridges[int(way < 0)],
            )
    for seam in tile.seams:
        middle, reach = round((seam - tile.left) / tile.zoom), Ridges.SEAM_PX
        if 2 * reach <= middle <= tile.columns - 2 * reach:
            yield middle + np.arange(-2 * reach, 2 * reach), slice(reach, 3 * reach), None


def _ridges(shade: Floats) -> Floats:
    """(half of the lines, column). A step in shade, as where a selvedge ends, gives nothing."""
    half = len(shade) // 2
    shade = np.ascontiguousarray(shade)[None]
    means = np.concatenate([mean_along(shade[:, :half]), mean_along(shade[:, half:])])
    smooth = cv2.GaussianBlur(means, (9, 1), Ridges.BLUR_PX, borderType=cv2.BORDER_REPLICATE)
    reach = Ridges.AROUND_PX // 2
    padded = cv2.copyMakeBorder(smooth, 0, 0, reach, reach, cv2.BORDER_REPLICATE)
    # scipy is ten times faster in one dimension.
    around = ndimage.median_filter(padded.ravel(), Ridges.AROUND_PX).reshape(padded.shape)
    return np.asarray(smooth - around[:, reach:-reach])


def _aligned(usual: Floats, now: Floats) -> Floats:
    """The edge that is followed may hop from one of the selvedge's steps to another."""
    reach = Ridges.MOST_SHIFT_PX
    shifted = sliding_window_view(np.pad(usual, reach, "edge"), len(usual))
    misfit = (np.maximum(now - shifted, 0) ** 2).sum(axis=1)
    cost = misfit * (1 + Ridges.SHIFT_COST * (np.arange(-reach, reach + 1) != 0))
    cost += 1e-9 * np.abs(np.arange(-reach, reach + 1))
    return np.asarray(shifted[cost.argmin()])
