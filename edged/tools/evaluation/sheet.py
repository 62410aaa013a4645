"""A sheet of pictures of one method's worst misses and false alarms."""

import base64
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from edged.quality.tracker import Box
from edged.tools.evaluation.metrics import Outcome
from edged.tools.evaluation.plots import write_svg
from edged.tools.stills.result import Result, as_bgr
from edged.util.arrays import Mask, Pixels
from edged.util.text import printable

SIDE = 256
TRUTH_RGB, REPORT_RGB = (0, 200, 255), (255, 110, 0)
# Any closer shows no weave to compare with. From any further the weave blurs.
_NEAREST, _FURTHEST = 128, 768

MOST_SHOWN = 12


def window_on(mask: Mask, within: Box | None = None) -> Box:
    """Around the mask, or a piece of one that is long or scattered. The middle, if it is empty."""
    length, width = mask.shape
    within = within or Box(0, 0, width, length)
    part = mask[within.top : within.bottom, within.left : within.right]
    x, y, across, along = cv2.boundingRect(part.astype(np.uint8))
    side = int(np.clip(1.5 * max(across, along), _NEAREST, _FURTHEST))
    column, row = x + across // 2, y + along // 2
    if not across:
        column, row, side = within.width // 2, within.length // 2, _FURTHEST
    elif max(across, along) > side:
        # The middle of the box may be bare cloth.
        side = min(side, length, width)
        row = _middle(part.max(axis=1))
        column = _middle(part[row])
    across, along = min(side, width), min(side, length)
    left = int(np.clip(within.left + column - across // 2, 0, width - across))
    top = int(np.clip(within.top + row - along // 2, 0, length - along))
    return Box(left, top, left + across, top + along)


def _middle(marked: Mask) -> int:
    places = np.flatnonzero(marked)
    return int(places[len(places) // 2])


def outlined_png(pixels: Pixels, truth: Mask, reported: Mask, window: Box) -> bytes:
    return cv2.imencode(".png", outlined(pixels, truth, reported, window))[1].tobytes()


def outlined(pixels: Pixels, truth: Mask, reported: Mask, window: Box) -> Pixels:
    part = slice(window.top, window.bottom), slice(window.left, window.right)
    scale = SIDE / max(window.width, window.length)
    size = max(round(window.width * scale), 1), max(round(window.length * scale), 1)
    shown = cv2.resize(as_bgr(pixels[part]), size, interpolation=cv2.INTER_AREA)
    # Outlines stand off, so that they hide neither a faint defect nor each other.
    for mask, colour, gap in ((reported, REPORT_RGB, 3), (truth, TRUTH_RGB, 6)):
        small = cv2.resize(mask[part].astype(np.float32), size, interpolation=cv2.INTER_AREA)
        away = cv2.distanceTransform((small == 0).astype(np.uint8), cv2.DIST_L2, 5)
        shown[(away > gap) & (away <= gap + 2)] = colour[::-1]
        # A mask that fills the crop would otherwise have no outline.
        rim = away <= gap
        rim[2:-2, 2:-2] = False
        shown[rim] = colour[::-1]
    return shown


@dataclass(frozen=True, order=True)
class Mistake:
    rank: tuple[float, int]
    """The lowest is the worst. Among equal scores, that is the larger defect."""
    name: str
    verdict: str
    place: str
    png_base64: str
    is_miss: bool


@dataclass
class Worst:
    heading: str
    count: int = 0
    shown: list[Mistake] = field(default_factory=list)


def mistake_in(outcome: Outcome, pixels: Pixels, result: Result, truth: Mask) -> Mistake | None:
    if outcome.defect_type is None and outcome.reported:
        rank, strongest = -outcome.score, max(result.defects, key=lambda defect: defect.score)
        window, note = window_on(result.mask, strongest.box), str(strongest.kind)
    elif outcome.defect_type is not None and not outcome.found:
        rank, window = outcome.score, window_on(truth)
        note = "reported elsewhere or too widely" if outcome.reported else "nothing reported"
        note = note if truth.any() or not outcome.masked else "its mask is empty"
    else:
        return None
    return Mistake(
        (rank, -int(truth.sum())),
        printable(outcome.name),
        f"Score {outcome.score:.3f}, {note}",
        f"{window.width} x {window.length} px at x {window.left}, y {window.top}",
        base64.b64encode(outlined_png(pixels, truth, result.mask, window)).decode(),
        outcome.defect_type is not None,
    )


class Sheet:
    """Holds only the crops that it will show, however large the set."""

    def __init__(self) -> None:
        self.misses, self.alarms = Worst("Misses"), Worst("False alarms")

    def add(self, mistake: Mistake | None) -> None:
        if mistake:
            worst = self.misses if mistake.is_miss else self.alarms
            worst.count += 1
            worst.shown = sorted([*worst.shown, mistake])[:MOST_SHOWN]

    def write(self, folder: Path, method: str, subject: str) -> None:
        write_svg(
            folder / f"{method}.worst.svg",
            "sheet.svg",
            title=f"Worst mistakes of {method}",
            subject=subject,
            sections=[self.misses, self.alarms],
            side=SIDE,
            key={"Truth": TRUTH_RGB, "Reported": REPORT_RGB},
        )
