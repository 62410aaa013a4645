"""What is found in one picture."""

import math
from dataclasses import dataclass, replace

from edged.arrays import Mask
from edged.quality.kinds import Kind
from edged.quality.tracker import Box


@dataclass(frozen=True)
class Spotted:
    box: Box
    """In the picture's own pixels."""
    score: float
    kind: Kind


@dataclass(frozen=True)
class Result:
    score: float
    defects: list[Spotted]
    mask: Mask
    matches_style: bool | None = None


def result_of(defects: list[Spotted], mask: Mask, peak: float) -> Result:
    defects = [replace(defect, score=_rounded(defect.score)) for defect in defects]
    defects.sort(key=lambda defect: -defect.score)
    # What is too small to be a defect must not give the picture a defect's score.
    return Result(defects[0].score if defects else _rounded(min(peak, 0.999)), defects, mask)


def _rounded(score: float) -> float:
    """Down, so that rounding never carries a score over the threshold."""
    return math.floor(score * 1000) / 1000
