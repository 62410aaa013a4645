"""Measures the rows of docs/comparison.md. Each function gives {row: what JSON can hold}."""

from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from time import process_time
from typing import get_args
from unittest.mock import patch

import numpy as np

from edged.detect.methods import DEFAULT, Layer, Options
from edged.detect.params import Published
from edged.detect.scorers import low_rank
from edged.detect.scorers.interface import standardised
from edged.detect.settings import Settings
from edged.lowrank import admm
from edged.tools.evaluation.labelled import fabric_of, read_fabrics
from edged.tools.evaluation.metrics import compare, summarise
from edged.tools.stills.picture import inspect_picture
from edged.tools.stills.result import Result
from edged.tools.stills.teaching import teach_from_files
from tests.qualify.comparison.sets import SAMPLE_STEP, TEACHING_STEP, pictures, windows
from tests.support.rolls import network

PAPER = Options("wlrr-paper")
LAMBDAS = (PAPER.sparsity, 0.05)
RULES = {"lrr": admm.lrr, "plrr": admm.plrr, "wlrr": admm.wlrr}


@dataclass(frozen=True)
class Row:
    options: Options
    every_picture: bool = False
    taught_on: tuple[str, ...] = ()


ROWS = {
    "wlrr": Row(Options(), True, ("tilda",)),
    "wlrr+derf": Row(Options(fuse_derf=True), True, ("tilda",)),
    "wlrr-paper": Row(PAPER),
    "lrr": Row(Options("lrr")),
    "plrr": Row(Options("plrr")),
    "dictionary": Row(Options("dictionary"), True),
    "fourier": Row(Options("fourier"), True),
    "dictionary+taught": Row(Options("dictionary"), False, ("aitex", "tilda")),
    "fourier+taught": Row(Options("fourier"), False, ("aitex", "tilda")),
}
SHARING_FEATURES = ("wlrr-paper", "lrr", "plrr")


def has_row(name, row):
    """A published method needs teaching pictures to be calibrated, and the patterns have none."""
    taught_on = ROWS[row].taught_on
    return name in taught_on or not taught_on or ROWS[row].options.name == DEFAULT


class SharedFeatures:
    """Works out a picture's D once, and keeps account of the time that this saves."""

    def __init__(self):
        self._compute, self._known, self.saved = low_rank.feature_matrix, {}, 0

    def __call__(self, picture, options, network):
        key = hash(picture.tobytes()), replace(options, name="")
        if key in self._known:
            self.saved += self._known[key][1]
        else:
            start = process_time()
            self._known[key] = self._compute(picture, options, network), process_time() - start
        return self._known[key][0]


def methods(cloth, name, rows):
    if set(rows) & set(SHARING_FEATURES):
        network().load_layer(PAPER.layer)
    with patch.object(low_rank, "feature_matrix", features := SharedFeatures()):
        return {
            row: list(_inspect(cloth, name, ROWS[row], lambda: process_time() + features.saved))
            for row in rows
        }


def _inspect(cloth, name, row, clock):
    settings, model = Settings(method=row.options), network()
    fabrics = read_fabrics(cloth / name) if name in row.taught_on else {}
    step = 1 if row.every_picture else TEACHING_STEP
    styles = {
        key: teach_from_files(files[::step], model, settings, accept_lanes=True).style
        for key, files in fabrics.items()
    }
    for number, picture in enumerate(pictures(cloth, name)):
        sampled = number % SAMPLE_STEP[name] == 0
        if sampled or row.every_picture:
            pixels, truth = picture.load()
            style = styles[fabric_of(Path(picture.name), styles)] if styles else None
            start = clock()
            result = inspect_picture(pixels, model, settings, style)
            seconds = clock() - start
            outcome = asdict(compare(picture.name, picture.defect_type, result, truth))
            yield {"outcome": outcome, "seconds": seconds, "sampled": sampled}


def ablations(cloth, name):
    outcomes, shares = defaultdict(list), defaultdict(list)
    for picture, grey, truth in windows(cloth, name):
        for variant, data, error in _variants(grey):
            saliency = low_rank.saliency_map(error, grey.shape, PAPER.block_px)
            result = Result(0, [], standardised(saliency, Published.LOW_RANK_SDS) >= 1)
            outcomes[variant].append(compare(picture.name, picture.defect_type, result, truth))
            shares[variant].append(np.linalg.norm(error) / np.linalg.norm(data))
    figures = {
        variant: {
            "f": summarise(each)["pixel"]["f"],
            "share": float(np.mean(shares[variant])),
            "pictures": len(each),
        }
        for variant, each in outcomes.items()
    }
    return {"ablations": figures}


def _variants(grey):
    """(variant, D, E). The paper's layer ablation is of the deep feature alone."""
    halves = {
        layer: low_rank.feature_matrix(grey, Options(layer=layer, features="deep"), network())
        for layer in get_args(Layer)
    }
    halves["derf"] = low_rank.feature_matrix(grey, Options(features="derf"), network())
    for variant, data in halves.items():
        yield variant, data, admm.solve(data, PAPER.sparsity, admm.wlrr)
    fused = np.concatenate([halves[PAPER.layer], halves["derf"]])
    yield "none", fused, fused
    for sparsity in LAMBDAS:
        for rule, shrink in RULES.items():
            yield f"{rule} {sparsity}", fused, admm.solve(fused, sparsity, shrink)
