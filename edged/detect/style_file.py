"""Styles on disk: a zip of one JSON document and its arrays, each with a checksum."""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

from edged.codec import Codec
from edged.detect.settings import Settings
from edged.detect.style import STYLE_CLASSES, Style
from edged.errors import EdgedError
from edged.features.store import MODEL_NAME
from edged.files import write_atomically

FORMAT = 1
SUFFIX = ".style"
MOST_BYTES = 64 << 20
_OPTICS_TOLERANCE = 0.05
_CODEC = Codec(*STYLE_CLASSES)


class DamagedStyleError(EdgedError):
    pass


@dataclass(frozen=True)
class StoredStyle:
    style: Style
    mm_per_pixel: float
    mm_per_line: float

    def suits(self, settings: Settings) -> bool:
        ratios = self.mm_per_pixel / settings.mm_per_pixel, self.mm_per_line / settings.mm_per_line
        return all(abs(ratio - 1) <= _OPTICS_TOLERANCE for ratio in ratios)


def save_style(path: Path, style: Style, settings: Settings) -> None:
    header = {
        "format": FORMAT,
        "model": MODEL_NAME,
        "mm_per_pixel": settings.mm_per_pixel,
        "mm_per_line": settings.mm_per_line,
    }
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("header.json", json.dumps(header))
        for number, part in enumerate(_CODEC.encode(style)):
            archive.writestr(str(number), bytes(part))
    write_atomically(path, data.getvalue())


def load_style(path: Path) -> StoredStyle:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
                raise ValueError("too large")
            header = json.loads(archive.read("header.json"))
            if header["format"] > FORMAT:
                raise EdgedError(f"{path}: this style is from a newer edged. Upgrade edged.")
            if header["model"] != MODEL_NAME:
                raise EdgedError(
                    f"{path}: this style was taught with model {header['model']}, "
                    f"not {MODEL_NAME}. Teach it again."
                )
            style = _CODEC.decode(
                [archive.read(str(n)) for n in range(len(archive.namelist()) - 1)]
            )
            if not isinstance(style, Style):
                raise TypeError("not a style")
            return StoredStyle(style, float(header["mm_per_pixel"]), float(header["mm_per_line"]))
    except (zipfile.BadZipFile, KeyError, IndexError, TypeError, ValueError) as error:
        raise DamagedStyleError(
            f"{path}: not a style, or a damaged one. Teach it again."
        ) from error
