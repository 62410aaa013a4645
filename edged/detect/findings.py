"""Outlines what stands out in one tile."""

from dataclasses import dataclass

import cv2
import numpy as np

from edged.arrays import Floats, Mask
from edged.cloth.strips import CELL
from edged.detect.channels import CHANNELS
from edged.detect.measure import Cells

# Too faint to be a defect, but enough to be more of one.
WEAK = 0.65
_JOIN_CELLS = 5
_MOST_FINDINGS = 64
_SOURCES = np.array([channel.source for channel in CHANNELS])


@dataclass(frozen=True)
class Finding:
    """`mask` starts at line `top` and at the camera's column `left`."""

    top: int
    left: int
    mask: Mask
    score: float
    brightest: float
    """Log brightness over the cloth's."""
    cloth_edge: int

    @property
    def bottom(self) -> int:
        return self.top + len(self.mask)

    @property
    def right(self) -> int:
        return self.left + int(self.mask.shape[1])


def find(scores: Floats, cells: Cells) -> list[Finding]:
    """`scores` is (channel, row, column), with 1 at each channel's threshold."""
    weak = (scores.max(axis=0) >= WEAK).astype(np.uint8)
    if not weak.any():
        return []
    joined = cv2.dilate(weak, np.ones((_JOIN_CELLS, _JOIN_CELLS), np.uint8))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(joined)
    if count > _MOST_FINDINGS:
        count, labels, boxes = 2, joined, np.array([(0, 0, 0, 0), cv2.boundingRect(joined)])
    findings = []
    for label in range(1, count):
        x, y, width, height = (int(side) for side in boxes[label, :4])
        window = np.s_[y : y + height, x : x + width]
        local = scores[:, *window] * (labels[window] == label)
        if finding := _place(local, x, y + cells.rows.start, cells):
            findings.append(finding)
    return findings


def _outline(scores: Floats) -> Floats:
    """A map that is 1 on the outline: about half the peak of the channels that see it sharpest."""
    peaks = scores.max(axis=(1, 2))
    clear = peaks >= min(max(1, 0.3 * peaks.max()), 0.85 * peaks.max())
    # Pooling smears, so of each source's channels the first that sees the fault outlines it.
    _, first = np.unique(_SOURCES[clear], return_index=True)
    chosen = np.flatnonzero(clear)[first]
    cuts = np.clip(0.45 * peaks[chosen], 0.5, 3)
    return np.asarray((scores[chosen] / cuts[:, None, None]).max(axis=0))


def _place(scores: Floats, column: int, row: int, cells: Cells) -> Finding | None:
    """The part of a patch of scores that lies on the tile's own lines."""
    tile = cells.tile
    inside = cv2.resize(_outline(scores), None, fx=CELL, fy=CELL) >= 1
    top = row * CELL - tile.above
    start = max(-top, 0)
    inside = inside[start : max(tile.count - top, 0), : tile.columns - column * CELL]
    if not inside.any():
        return None
    x, y, width, height = cv2.boundingRect(inside.astype(np.uint8))
    own = scores[:, start // CELL : -(-(start + len(inside)) // CELL)]
    shade = cells.maps["shade"][row : row + scores.shape[1], column : column + scores.shape[2]]
    return Finding(
        top=tile.first_line + top + start + y,
        left=tile.left + column * CELL + x,
        mask=inside[y : y + height, x : x + width],
        score=float(own.max()),
        brightest=float(shade[scores.max(axis=0) >= WEAK].max()),
        cloth_edge=tile.edges.left,
    )
