"""Held-out results before and after tuning, and whether they differ by more than chance."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy.stats import binomtest

from edged.arrays import Floats
from edged.detect.settings import Settings
from edged.errors import EdgedError
from edged.features.network import Network
from edged.stills.evaluation import evaluate_folder
from edged.stills.labelled import Case
from edged.stills.metrics import Outcome, auroc, summarise
from edged.training.samples import Sample

_CHANCE = 0.05
Verdict = Literal["helped", "did not help", "made it worse"]


def judge(gains: Iterable[float]) -> dict[str, Any]:
    """A two-sided sign test on each image's gain. One lucky image is no reason to change model."""
    signs = np.sign(np.round(list(gains), 9))
    better, worse = int((signs > 0).sum()), int((signs < 0).sum())
    verdict: Verdict = "did not help"
    if better != worse and binomtest(better, better + worse).pvalue < _CHANCE:
        verdict = "helped" if better > worse else "made it worse"
    return {"images_better": better, "images_worse": worse, "verdict": verdict}


def compare_classifiers(samples: Sequence[Sample], before: Floats, after: Floats) -> dict[str, Any]:
    truth = np.array([sample.defective for sample in samples])
    weights = 0.5 / np.where(truth, truth.sum(), (~truth).sum())

    def credit(scores: Floats) -> Floats:
        return np.asarray(weights * ((scores > 0) == truth))

    def figures(scores: Floats) -> dict[str, float | None]:
        return {
            "balanced_accuracy": round(float(credit(scores).sum()), 5),
            "auroc": auroc(scores[truth].tolist(), scores[~truth].tolist()),
        }

    gains: dict[Path, float] = defaultdict(float)
    for sample, gain in zip(samples, credit(after) - credit(before), strict=True):
        gains[sample.image] += gain
    counts = {"defective_tiles": int(truth.sum()), "clean_tiles": int((~truth).sum())}
    return counts | {"before": figures(before), "after": figures(after)} | judge(gains.values())


def compare_detectors(before: Sequence[Outcome], after: Sequence[Outcome]) -> dict[str, Any]:
    def right(outcome: Outcome) -> int:
        return not outcome.reported if outcome.defect_type is None else outcome.found

    def figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
        summary = summarise(outcomes)
        names = "found", "defective", "flagged", "clean", "image_auroc"
        return {name: summary[name] for name in names} | {"pixel_f": summary["pixel"]["f"]}

    gains = (right(new) - right(old) for old, new in zip(before, after, strict=True))
    return {"before": figures(before), "after": figures(after)} | judge(gains)


def run_detector(
    cases: Sequence[Case], models: Path, settings: Settings, taught: bool
) -> list[Outcome]:
    """`edged evaluate` itself, on a folder that links to these images alone."""
    folder = cases[0].image.parents[1].absolute()
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases:
            link = Path(scratch, case.image.parent.name, case.image.name)
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(case.image.absolute())
        for name in ("masks", "teach"):
            Path(scratch, name).symlink_to(folder / name)
        outcomes = []
        for outcome in evaluate_folder(Path(scratch), Network(models), settings, taught):
            if isinstance(outcome, EdgedError):
                raise EdgedError(str(outcome).replace(scratch, str(folder)))
            outcomes.append(outcome)
    return outcomes
