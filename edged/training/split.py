"""Finds the labelled images, and holds some out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edged.errors import EdgedError
from edged.image_folders import image_files
from edged.stills.labelled import Case, read_cases

FEWEST_OF_A_CLASS = 3
MOST_IMAGES = 10_000


@dataclass(frozen=True)
class Split:
    """By image, since two tiles of one image are too alike for one to test the other."""

    training: list[Case]
    held_out: list[Case]
    masked: bool
    """Without masks, each image is one tile."""


def split_folder(folder: Path, seed: int) -> Split:
    """Holds out a third of the clean images and a third of the defective ones."""
    masked = (folder / "masks").is_dir()
    cases = read_cases(folder) if masked else _loose_tiles(folder)
    if len(cases) > MOST_IMAGES:
        raise EdgedError(f"{folder}: {len(cases):,} images are too many; use {MOST_IMAGES:,}.")
    rng = np.random.default_rng(seed)
    training, held_out = [], []
    for name, defective in (("clean", False), ("defective", True)):
        alike = [case for case in cases if is_defective(case) == defective]
        if len(alike) < FEWEST_OF_A_CLASS:
            raise EdgedError(
                f"{folder / name}: found {len(alike)} images. Put at least {FEWEST_OF_A_CLASS} "
                "in each of clean/ and defective/, so that some can be held out."
            )
        shuffled = [alike[number] for number in rng.permutation(len(alike))]
        held_out += shuffled[: len(alike) // 3]
        training += shuffled[len(alike) // 3 :]
    return Split(training, held_out, masked)


def is_defective(case: Case) -> bool:
    return case.defect_type is not None


def _loose_tiles(folder: Path) -> list[Case]:
    return [
        Case(image.name, image, defect_type=kind)
        for name, kind in (("clean", None), ("defective", "defect"))
        if (folder / name).is_dir()
        for image in image_files(folder / name)
    ]
