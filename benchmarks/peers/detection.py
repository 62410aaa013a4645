"""What the peers find in a labelled set, when they are taught as edged is."""

from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.peers import models as peer_models
from benchmarks.peers.models import TILE, Detector, QuickBlur, SharedBackbone, corners, tiles_of
from benchmarks.peers.thresholds import Fabric, with_hindsight
from edged.cloth.edges import find_edges
from edged.tools.evaluation.labelled import Case, fabric_of, read_cases, read_fabrics
from edged.tools.evaluation.run import read_truth

_HELD_OUT = 2
# A network sees this far, so nearer to the edge it would report the background.
_FRINGE = 32


def grey(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def taught_cases(folder: Path) -> dict[str, list[Case]]:
    """By fabric. The peers cannot inspect a fabric that they were not taught."""
    fabrics, cases = read_fabrics(folder), defaultdict(list)
    for case in read_cases(folder):
        if fabric := fabric_of(case.image, fabrics):
            cases[fabric].append(case)
    return cases


def detection(folder: Path, edged_flagged: int) -> dict[str, Counter]:
    counts, ladders, lessons = defaultdict(Counter), defaultdict(list), read_fabrics(folder)
    for fabric, cases in taught_cases(folder).items():
        examples, held_out = lessons[fabric][:-_HELD_OUT], lessons[fabric][-_HELD_OUT:]
        detectors = _taught([grey(path) for path in examples])
        maps = {path: _maps(detectors, grey(path)) for path in held_out + [c.image for c in cases]}
        for name in detectors:
            own = {path: each[name] for path, each in maps.items()}
            scored = Fabric(
                [own[case.image].max() for case in cases if not case.mask],
                [(own[c.image], read_truth(c, own[c.image].shape)) for c in cases if c.mask],
            )
            threshold = max(own[path].max() for path in held_out)
            counts[name].update(found=scored.found(threshold), flagged=scored.flagged(threshold))
            ladders[name].append(scored.most_found(edged_flagged))
    for name, ladder in ladders.items():
        counts[name]["hindsight"] = with_hindsight(ladder)
    return counts


def _cloth(image: np.ndarray) -> slice:
    """The peers know nothing of backgrounds, so they are lent edged's edges."""
    edges = find_edges(image.astype(np.float32))
    left = edges.left + _FRINGE * edges.left_in_view
    right = edges.right - _FRINGE * edges.right_in_view
    return slice(left, right) if right - left >= TILE else slice(None)


def _taught(images: list[np.ndarray]) -> dict[str, Detector]:
    models = peer_models.untaught()
    backbone = SharedBackbone(models["PaDiM"].feature_extractor)
    for model in models.values():
        model.feature_extractor, model.anomaly_map_generator.blur = backbone, QuickBlur()
    peer_models.teach(models, np.concatenate([tiles_of(each[:, _cloth(each)]) for each in images]))
    return {name: Detector(model) for name, model in models.items()}


@torch.no_grad()
def _maps(detectors: dict[str, Detector], image: np.ndarray) -> dict[str, np.ndarray]:
    columns = _cloth(image)
    maps = {name: np.zeros(image.shape, np.float32) for name in detectors}
    rows, starts = map(corners, image[:, columns].shape)
    for y in rows:
        for first in range(0, len(starts), 4):
            places = [np.s_[y : y + TILE, x : x + TILE] for x in starts[first : first + 4]]
            tiles = torch.from_numpy(np.stack([image[:, columns][place] for place in places]))
            for name, detector in detectors.items():
                for place, scores in zip(places, detector(tiles).numpy(), strict=True):
                    maps[name][:, columns][place] = scores
    return maps
