"""The pictures that the methods are compared on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from edged.images.reading import read_image
from edged.tools.evaluation.labelled import read_cases
from edged.tools.stills.picture import cut
from tests.support.patterns import hard_patterns

TITLES = {"aitex": "AITEX", "tilda": "TILDA", "patterns": "Patterns"}
# Costly rows take every nth picture. The patterns' steps are coprime to their cycle of faults.
SAMPLE_STEP = {"aitex": 5, "tilda": 10, "patterns": 3}
WINDOW_STEP = {"aitex": 5, "tilda": 10, "patterns": 5}
TEACHING_STEP = 3
WINDOW = 256


@dataclass(frozen=True)
class Picture:
    name: str
    defect_type: str | None
    load: Callable
    """Gives the pixels and the truth."""


def pictures(cloth, name):
    if name == "patterns":
        return [
            Picture(label, "fault" if truth.any() else None, partial(tuple, (pixels, truth)))
            for label, pixels, truth in hard_patterns(7, 24)
        ]
    return [
        Picture(case.name, case.defect_type, partial(_read, case))
        for case in read_cases(cloth / name)
    ]


def _read(case):
    pixels = read_image(case.image)
    if case.mask is None:
        return pixels, np.zeros(pixels.shape[:2], bool)
    mask = np.atleast_3d(read_image(case.mask)).max(axis=2)
    return pixels, mask > mask.max() // 2


def windows(cloth, name):
    """(picture, grey pixels, truth) of the paper's kind: a small square of cloth with a defect."""
    defective = [picture for picture in pictures(cloth, name) if picture.defect_type]
    for picture in defective[:: WINDOW_STEP[name]]:
        pixels, truth = picture.load()
        tile = cut(pixels)[0]
        y, x = np.median(np.nonzero(truth), axis=1).astype(int) - WINDOW // 2
        top = max(min(y, len(pixels) - WINDOW), 0)
        left = max(min(max(x, tile.left), tile.left + tile.columns - WINDOW), 0)
        place = np.s_[top : top + WINDOW, left : left + WINDOW]
        grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        yield picture, grey[place].astype(np.float32), truth[place]
