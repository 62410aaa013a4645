"""Cloth that is made beforehand and played in a loop, so that making it costs the run nothing."""

from pathlib import Path

import numpy as np

from edged.arrays import Pixels
from edged.errors import UsageError
from edged.images import image_files, read_image
from edged.simulator import Cloth, Fault, Loom, Weave

_WOVEN_LINES = 3072
_MOST_LINES, _FEWEST_LINES = 4096, 128
_JOIN_LINES, _JOIN_SEARCH, _JOIN_COLUMNS = 16, 256, 4096


def woven(
    weave: Weave, width: int, seed: int = 0, period: float | None = None, roughness: float = 0
) -> Pixels:
    """With three faults, which come after the cloth that a style is taught from."""
    margin = min(width // 16, 64)
    cloth = Cloth(
        weave,
        width,
        seed,
        background="backlight",
        margins=(margin, margin),
        period=period,
        roughness=roughness,
    )
    faults = [
        Fault("hole", width // 3, 1500, 20, 20),
        Fault("stain", width // 2, 1950, 40, 40),
        Fault("broken_end", 2 * width // 3, 2400, 5, 200),
    ]
    return looped(Loom(cloth, faults=faults).lines(0, _WOVEN_LINES))


def photographed(path: Path) -> Pixels:
    """An image, or the start of a folder of them end to end."""
    parts: list[Pixels] = []
    for file in image_files(path):
        parts.append(image := read_image(file))
        if (image.shape[1:], image.dtype) != (parts[0].shape[1:], parts[0].dtype):
            raise UsageError(
                f"{file}: differs in width, depth or colour from the images before it. "
                "Give --cloth one image, or a folder of images from one camera."
            )
        if sum(map(len, parts)) >= _MOST_LINES:
            break
    if sum(map(len, parts)) < _FEWEST_LINES:
        raise UsageError(f"{path}: --cloth needs images with at least {_FEWEST_LINES} rows in all.")
    return looped(np.concatenate(parts)[:_MOST_LINES])


def looped(pixels: Pixels) -> Pixels:
    """Cut where the cloth is most like its start, so that the weave runs on across the join.

    Mirroring would turn a twill's diagonal round, and make it another cloth.
    """
    sample = pixels[:, :: -(-pixels.shape[1] // _JOIN_COLUMNS)]
    start, last = sample[:_JOIN_LINES].astype(np.float32), len(pixels) - _JOIN_LINES
    end = min(
        range(last - min(_JOIN_SEARCH, len(pixels) // 4), last + 1),
        key=lambda line: float(np.square(sample[line : line + _JOIN_LINES] - start).sum()),
    )
    return pixels[:end]
