"""A picture sheet of one method's worst misses and false alarms."""

import base64
import threading
from dataclasses import dataclass, field
from pathlib import Path

from edged.arrays import Mask, Pixels
from edged.stills.crops import REPORT_RGB, SIDE, TRUTH_RGB, outlined_png, window_on
from edged.stills.metrics import Outcome
from edged.stills.result import Result
from edged.stills.svg import write_svg
from edged.text import printable

MOST_SHOWN = 12


@dataclass(frozen=True, order=True)
class Mistake:
    rank: tuple[float, int]
    """The lowest is the worst. Among equal scores, that is the larger defect."""
    name: str
    verdict: str
    place: str
    png_base64: str


@dataclass
class Worst:
    heading: str
    count: int = 0
    shown: list[Mistake] = field(default_factory=list)


class Sheet:
    """Holds only the crops that it will show, however large the set."""

    def __init__(self) -> None:
        self.misses, self.alarms = Worst("Misses"), Worst("False alarms")
        self._lock = threading.Lock()

    def add(self, outcome: Outcome, pixels: Pixels, result: Result, truth: Mask) -> None:
        if outcome.defect_type is None and outcome.reported:
            worst, rank = self.alarms, -outcome.score
            strongest = max(result.defects, key=lambda defect: defect.score)
            window, note = window_on(result.mask, strongest.box), str(strongest.kind)
        elif outcome.defect_type is not None and not outcome.found:
            worst, rank, window = self.misses, outcome.score, window_on(truth)
            note = "reported elsewhere or too widely" if outcome.reported else "nothing reported"
            note = note if truth.any() or not outcome.masked else "its mask is empty"
        else:
            return
        mistake = Mistake(
            (rank, -int(truth.sum())),
            printable(outcome.name),
            f"Score {outcome.score:.3f}, {note}",
            f"{window.width} x {window.length} px at x {window.left}, y {window.top}",
            base64.b64encode(outlined_png(pixels, truth, result.mask, window)).decode(),
        )
        with self._lock:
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
