"""Runs the detector over a labelled set."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from edged.arrays import Mask, Pixels
from edged.errors import EdgedError
from edged.images import read_image
from edged.stills.batch import for_each_image
from edged.stills.labelled import Case, read_cases
from edged.stills.metrics import Outcome, compare
from edged.stills.picture import Result


def evaluate_folder(
    folder: Path, inspect: Callable[[Path, Pixels], Result]
) -> Iterator[Outcome | EdgedError]:
    cases = {case.image: case for case in read_cases(folder)}

    def judge(file: Path, pixels: Pixels) -> Outcome:
        truth = _truth(cases[file], pixels.shape[:2])
        return compare(file.name, cases[file].defect_type, inspect(file, pixels), truth)

    return (outcome for _, outcome in for_each_image(list(cases), judge, "Evaluating"))


def _truth(case: Case, shape: tuple[int, ...]) -> Mask:
    if case.mask is None:
        return np.zeros(shape, bool)
    mask = np.atleast_3d(read_image(case.mask)).max(axis=2)
    if mask.shape != shape:
        raise EdgedError(f"{case.mask}: the mask is not the size of {case.image}")
    # Masks are saved as 0 and 1 as well as 0 and 255.
    return np.asarray(mask > mask.max() // 2)
