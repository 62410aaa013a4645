"""What PatchCore finds in a mill's frames, which have no masks and no good cloth to teach from.

Each quarter of a frame is compared with the opposite one. That is the same cloth in the same
light, and no fault along the warp or the weft lies in both.
"""

from collections import defaultdict
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.peers.detection import grey
from benchmarks.peers.models import normalised, untaught
from benchmarks.peers.thresholds import most_found_by_label
from edged.tools.evaluation.labelled import read_cases

ZOOMS = 1, 0.5
# The sd of the map's blur, down and across, in pixels. The first is anomalib's own.
BLURS = (4, 4), (16, 16), (64, 4), (4, 64)
_STRIDE = 8
_BANK_STEP = 3
_LIGHT_PX = 64
_GREY, _STEPS_PER_SD = 115, 40
# The network's padding disturbs this many patches.
_RIM = 3


def found_in_frames(folder: Path, most_flagged: int) -> dict[str, list[str]]:
    """For each setting, the types of the defects that it finds at its best threshold."""
    model, maps = untaught()["PatchCore"], defaultdict(list)
    for case, zoom in product(read_cases(folder), ZOOMS):
        distances = _distances(model, _evened(grey(case.image), zoom))
        for down, across in BLURS:
            sds = {"sigmaX": across / _STRIDE, "sigmaY": down / _STRIDE}
            blurred = cv2.GaussianBlur(distances, (0, 0), **sds)
            setting = f"scale {zoom}, blur {down} x {across} px"
            maps[setting].append((blurred / np.median(blurred), case.defect_type))
    return {setting: most_found_by_label(each, most_flagged) for setting, each in maps.items()}


def _evened(frame: np.ndarray, zoom: float) -> np.ndarray:
    """With even light, and the contrast of a photograph."""
    small = cv2.resize(frame, None, None, zoom, zoom, cv2.INTER_AREA).astype(np.float32)
    shade = small / (cv2.blur(small, (round(4 * _LIGHT_PX * zoom),) * 2) + 1) - 1
    return np.clip(_GREY + _STEPS_PER_SD * shade / shade.std(), 0, 255).astype(np.uint8)


@torch.no_grad()
def _distances(model: torch.nn.Module, frame: np.ndarray) -> np.ndarray:
    features = model.eval().feature_extractor(normalised(torch.from_numpy(frame)[None]))
    pooled = {layer: model.feature_pooler(each) for layer, each in features.items()}
    patches = model.generate_embedding(pooled)[0].permute(1, 2, 0)[_RIM:-_RIM, _RIM:-_RIM]
    halves = [(slice(side // 2), slice(side // 2, None)) for side in patches.shape[:2]]
    distances = torch.empty(patches.shape[:2])
    for row, column in product((0, 1), repeat=2):
        own, opposite = (
            (halves[0][row], halves[1][column]),
            (halves[0][1 - row], halves[1][1 - column]),
        )
        model.memory_bank = patches[opposite].flatten(0, 1)[::_BANK_STEP].contiguous()
        nearest, _ = model.nearest_neighbors(patches[own].flatten(0, 1), n_neighbors=1)
        distances[own] = nearest.reshape(distances[own].shape)
    return distances.numpy()
