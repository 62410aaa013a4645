"""Runs the detector over a labelled set."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edged.detect.settings import Settings
from edged.errors import EdgedError
from edged.features.network import Network
from edged.images.reading import read_image
from edged.tools.evaluation.labelled import Case, fabric_of, read_cases, read_fabrics
from edged.tools.evaluation.metrics import Outcome, compare, compare_with_label, refused
from edged.tools.evaluation.sheet import Mistake, Sheet, mistake_in
from edged.tools.stills.batch import Page, for_each_image
from edged.tools.stills.picture import UnusablePictureError, inspect_picture
from edged.tools.stills.result import Result
from edged.tools.stills.teaching import teach_from_files
from edged.util.arrays import Mask, Pixels

_MOST_CLASSES, _LOSSY = 16, (".jpg", ".jpeg", ".JPG", ".JPEG", ".jfif")


def evaluate_folder(
    folder: Path,
    network: Network,
    settings: Settings,
    taught: bool,
    sheet: Sheet | None = None,
) -> Iterator[Outcome | EdgedError]:
    """Teaches at once, and inspects as it is read. The mistakes go on the `sheet`."""
    cases = {case.image: case for case in read_cases(folder)}
    fabrics = read_fabrics(folder) if taught else {}
    styles = {
        name: teach_from_files(files, network, settings, accept_lanes=True).style
        for name, files in fabrics.items()
    }

    def judge(page: Page, pixels: Pixels) -> tuple[Outcome, Mistake | None]:
        case, style = cases[page.file], styles.get(fabric_of(page.file, styles) or "")
        truth = read_truth(case, pixels.shape[:2])
        try:
            result = inspect_picture(pixels, network, settings, style)
        except UnusablePictureError as error:
            return refused(case.name, case.defect_type, truth.size, f"{page}: {error}"), None
        outcome = outcome_of(case, result, truth)
        return outcome, mistake_in(outcome, pixels, result, truth) if sheet else None

    def note(outcome: Outcome, mistake: Mistake | None) -> Outcome:
        if sheet:
            sheet.add(mistake)
        return outcome

    judged = for_each_image(list(cases), judge, "Evaluating", network.provider == "cpu")
    return (it if isinstance(it, EdgedError) else note(*it) for _, it in judged)


def outcome_of(case: Case, result: Result, truth: Mask) -> Outcome:
    if case.defect_type is not None and case.mask is None:
        return compare_with_label(case.name, case.defect_type, result)
    return compare(case.name, case.defect_type, result, truth)


def read_truth(case: Case, shape: tuple[int, ...]) -> Mask:
    if case.mask is None:
        return np.zeros(shape, bool)
    mask = np.atleast_3d(read_image(case.mask)).max(axis=2)
    if mask.shape != shape:
        raise EdgedError(f"{case.mask}: the mask is not the size of {case.image}")
    # Each value is a class, unless the mask has soft edges or a JPEG's ripples.
    values = np.unique(mask)
    is_soft = values[-1] > 127 and (len(values) > _MOST_CLASSES or case.mask.suffix in _LOSSY)
    return np.asarray(mask > (values[-1] // 2 if is_soft else 0))
