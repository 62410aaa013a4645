"""A folder of raw lines: PNG files named by their first line, and a manifest that says so."""

import json
from pathlib import Path

import cv2
import numpy as np

from edged.arrays import Pixels
from edged.errors import EdgedError
from edged.files import write_atomically
from edged.images import ImageError, decode_image, image_files

MANIFEST = "recording.json"
FORMAT = 1


def start_recording(folder: Path, **notes: object) -> None:
    """`notes` are for the people who receive it."""
    folder.mkdir()
    manifest = json.dumps({"format": FORMAT, **notes}, indent=2)
    write_atomically(folder / MANIFEST, f"{manifest}\n".encode())


def write_lines(folder: Path, first_line: int, pixels: Pixels) -> int:
    """Returns the size of the file."""
    encoded, data = cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)
    if not encoded:
        raise EdgedError(f"{folder}: lines of {pixels.shape[1]} pixels do not fit in a PNG.")
    write_atomically(folder / f"{first_line:012}.png", data.tobytes())
    return len(data)


def is_recording(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def recorded_files(folder: Path) -> list[tuple[int, Path]]:
    """Each file with its first line, in order. Lines that no file holds were lost."""
    _check_format(folder / MANIFEST)
    files = image_files(folder)
    for file in files:
        if not file.stem.isdecimal():
            raise ImageError(f"{file}: is not part of this recording; move it out of the folder")
    return [(int(file.stem), file) for file in files]


def read_lines(path: Path) -> Pixels:
    """As they were written: guessing at the depth would brighten a dark picture."""
    try:
        pixels = decode_image(path)
    except OSError as error:
        raise ImageError(f"{path}: cannot be read: {error.strerror}") from error
    return np.asarray(pixels[..., ::-1]) if pixels.ndim == 3 else pixels


def _check_format(path: Path) -> None:
    try:
        version = json.loads(path.read_bytes())["format"]
    except OSError as error:
        raise EdgedError(f"{path}: cannot be read: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise EdgedError(f"{path}: is damaged. Copy the recording again.") from error
    if version != FORMAT:
        raise EdgedError(
            f"{path}: is of format {version!r}, and this edged reads {FORMAT}. Upgrade edged."
        )
