"""Reads the layout of a labelled set of images."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from edged.errors import EdgedError
from edged.image_folders import image_files


@dataclass(frozen=True)
class Case:
    image: Path
    mask: Path | None = None
    defect_type: str | None = None
    """None for clean cloth."""


def read_cases(folder: Path) -> list[Case]:
    clean, defective = _images(folder / "clean"), _images(folder / "defective")
    if not clean and not defective:
        raise EdgedError(
            f"{folder}: no labelled images. Put them in the folders clean/ and defective/, "
            "with a mask of the same name in masks/ for each defective one."
        )
    masks = {mask.stem: mask for mask in _images(folder / "masks")}
    if lacking := [image.name for image in defective if image.stem not in masks]:
        raise EdgedError(f"{folder / 'masks'}: no mask for {', '.join(lacking[:5])}")
    cases = [Case(image, masks[image.stem], _defect_type(image.stem)) for image in defective]
    return cases + [Case(image) for image in clean]


def _images(folder: Path) -> list[Path]:
    return image_files(folder) if folder.is_dir() else []


def _defect_type(stem: str) -> str:
    """The middle of `number_type_fabric`, or else the name without its closing number."""
    if named := re.fullmatch(r"\d+_(.+)_[^_]+", stem):
        return named[1]
    return re.sub(r"[\W_]*\d*$", "", stem) or "defect"


def read_fabrics(folder: Path) -> dict[str, list[Path]]:
    """The teaching images of each fabric."""
    teach = folder / "teach"
    folders = [teach, *sorted(teach.glob("*/"))]
    fabrics = {each.name: images for each in folders if (images := _images(each))}
    if not fabrics:
        raise EdgedError(f"{teach}: no images to teach from. Put them in teach/<fabric>/.")
    return fabrics


def fabric_of(image: Path, fabrics: Collection[str]) -> str | None:
    """The fabric whose name ends or starts the image's, or the only one that there is."""
    if len(fabrics) == 1:
        return next(iter(fabrics))
    longest_first = sorted(fabrics, key=len, reverse=True)
    last = [name for name in longest_first if image.stem.endswith((f"_{name}", f"-{name}"))]
    return next(iter(last + [name for name in longest_first if image.stem.startswith(name)]), None)
