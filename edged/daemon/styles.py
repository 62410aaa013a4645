"""A loom's named styles, which live in its state folder."""

import io
import itertools
import zipfile
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from edged.arrays import Floats
from edged.detect.model import Style
from edged.detect.settings import Settings
from edged.detect.style.file import SUFFIX, load_style, save_style
from edged.errors import EdgedError
from edged.features.store import MODEL_NAME
from edged.files import write_atomically

LONGEST_NAME_BYTES = 64
PEAKS_FORMAT = 1


class Shelf:
    def __init__(self, state_dir: Path, settings: Settings, model: str = MODEL_NAME) -> None:
        self._model = model
        self._folder = state_dir / "styles"
        self._settings = settings

    def names(self) -> list[str]:
        return sorted(unquote(path.stem) for path in self._folder.glob(f"*{SUFFIX}"))

    def path(self, name: str) -> Path:
        if (
            not 0 < len(name.encode(errors="replace")) <= LONGEST_NAME_BYTES
            or not name.isprintable()
        ):
            raise EdgedError(
                f"A style's name must be 1 to {LONGEST_NAME_BYTES} bytes of plain text."
            )
        return self._folder / f"{quote(name, safe=' ')}{SUFFIX}"

    def fresh_name(self) -> str:
        names = (f"taught-{number}" for number in itertools.count(1))
        return next(name for name in names if not self.path(name).exists())

    def load(self, name: str) -> Style:
        if not self.path(name).exists():
            known = ", ".join(self.names()) or "none yet"
            raise EdgedError(f"There is no style called {name}. This loom has: {known}.")
        return self.read(self.path(name))

    def read(self, path: Path) -> Style:
        stored = load_style(path, self._model, self._settings.method)
        if not stored.suits(self._settings):
            raise EdgedError(
                f"{path}: taught at {stored.mm_per_pixel} x {stored.mm_per_line} mm a pixel, but "
                f"this camera has {self._settings.mm_per_pixel} x {self._settings.mm_per_line}. "
                "Teach it again at that scale."
            )
        return stored.style

    def save(self, name: str, style: Style) -> None:
        self._folder.mkdir(exist_ok=True)
        save_style(self.path(name), style, self._settings)

    def save_peaks(self, name: str, peaks: Floats) -> None:
        """What running cloth has shown about the style's thresholds."""
        np.savez(data := io.BytesIO(), format=PEAKS_FORMAT, peaks=peaks)
        write_atomically(self._peaks_path(name), data.getvalue())

    def load_peaks(self, name: str) -> Floats | None:
        """Without them the thresholds start from the usual ones, and are learned again."""
        try:
            with self._peaks_path(name).open("rb") as file, np.load(file) as stored:
                return stored["peaks"] if stored["format"] == PEAKS_FORMAT else None
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None

    def forget_peaks(self, name: str) -> None:
        self._peaks_path(name).unlink(missing_ok=True)

    def _peaks_path(self, name: str) -> Path:
        return self.path(name).with_suffix(".peaks")

    def set_aside(self, name: str) -> Path:
        path = self.path(name)
        places = (path.with_suffix(f".damaged-{number}") for number in itertools.count(1))
        return path.rename(next(place for place in places if not place.exists()))
