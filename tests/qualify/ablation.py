"""Prints the detector's figures with each step left out: python -m tests.qualify.ablation CLOTH"""

import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from edged.detect.calibration import usual_thresholds
from edged.detect.channels import CHANNELS
from edged.detect.learning import learn
from edged.detect.scoring import own_scores
from edged.detect.settings import Settings
from edged.images import read_image
from edged.stills.evaluation import evaluate_folder
from edged.stills.metrics import summarise
from edged.stills.picture import cut, inspect_picture
from tests.support.patterns import hard_patterns, pixel_f
from tests.support.rolls import network


def without(*names):
    off = np.array([any(name in channel.name for name in names) for channel in CHANNELS])

    def thresholds(weave):
        return usual_thresholds(weave) * np.where(off, 1e6, 1).astype(np.float32)

    return {
        f"edged.{m}.usual_thresholds": thresholds for m in ("detect.learning", "stills.teaching")
    }


STEPS = {
    "nothing": {},
    "VGG16 and WLRR": without("texture"),
    "pooling along weft and warp": without("along"),
    "the speck filter": without("speck"),
    "shade": without("shade"),
    "misfit": without("misfit"),
    "pattern removal": {"edged.detect.measure.learn_pattern": lambda planes: None},
    "pinholes": {"edged.detect.pinholes.without_pinholes": lambda picture, *_: picture},
    "selvedge lanes": {"edged.detect.learning._selvedges": lambda _, tile, style: style.lanes},
    "the allowance for jerks": {"edged.detect.baseline._JERK_SD": 0},
    "raised thresholds": {
        f"edged.{module}.channel_thresholds": lambda thresholds, peaks: thresholds
        for module in ("detect.learning", "stills.teaching")
    },
    "accepting shared marks": {"edged.stills.teaching._shared": lambda *_: []},
}


def figures(cloth):
    for name, taught in (("aitex", False), ("tilda", True)):
        summary = summarise(list(evaluate_folder(cloth / name, network(), Settings(), taught)))
        yield "{found}, {flagged}".format(**summary)
    inspect = partial(inspect_picture, network=network(), settings=Settings())
    pictures = [(pixels, truth) for _, pixels, truth in hard_patterns(7, 8) if truth.any()]
    yield f"{np.mean([pixel_f(inspect(pixels).mask, truth) for pixels, truth in pictures]):.2f}"


def peaks(path, cloth):
    """Each channel's highest deviation: near the mask if there is one, or else anywhere."""
    pixels, mask = read_image(path), cloth / "aitex/masks" / path.name
    near = np.ones(pixels.shape, np.uint8)
    if mask.exists():
        near = cv2.dilate((read_image(mask) > 127).astype(np.uint8), np.ones((25, 25)))
    style, measured = learn(cut(pixels), network(), 5, 1)
    best = 0
    for cells in measured:
        scores = own_scores(cells, style)
        part = near[cells.tile.first_line :: 4, cells.tile.left :: 4]
        part = part[: scores.shape[1], : scores.shape[2]]
        best = np.maximum(best, (scores[..., : part.shape[1]] * part).max(axis=(1, 2)))
    return best * style.thresholds


def held_out(cloth):
    """Sets every threshold on six AITEX fabrics, and counts on the seventh."""
    rows = [
        (path.stem[-2:], path.parent.name, peaks(path, cloth))
        for pattern in ("clean/*", "defective/*", "teach/*/*")
        for path in sorted(cloth.glob(f"aitex/{pattern}"))
    ]
    counts = {"clean": 0, "defective": 0}
    for fabric, folder, own in rows:
        if folder in counts:
            good = [row[2] for row in rows if row[0] != fabric and row[1] != "defective"]
            counts[folder] += bool((own > 1.1 * np.max(good, axis=0)).any())
    return "held out: found {defective}, flagged {clean}".format(**counts)


if __name__ == "__main__":
    cloth = Path(sys.argv[1])
    print(held_out(cloth), flush=True)
    for step, changes in STEPS.items():
        with ExitStack() as stack:
            for target, value in changes.items():
                stack.enter_context(patch(target, value))
            print(f"| {step} | {' | '.join(figures(cloth))} |", flush=True)
