"""A loom's named styles and its camera's accepted lanes, which live in its state folder."""

import io
import itertools
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

import numpy as np
from pydantic import BaseModel, ValidationError

from edged.codec import Codec
from edged.detect.decide.lanes import Mark
from edged.detect.decide.norms import Norms
from edged.detect.model import Style
from edged.detect.profile import Profile
from edged.detect.settings import Settings
from edged.detect.style.adaptation import Adapted
from edged.detect.style.file import SUFFIX, load_style, save_style
from edged.errors import EdgedError
from edged.features.store import MODEL_NAME
from edged.files import write_atomically

LONGEST_NAME_BYTES = 64
ADAPTED_FORMAT = 1
_CODEC = Codec(Adapted, Norms, Profile)


class _StoredLanes(BaseModel):
    format: Literal[1] = 1
    lanes: list[Mark]


class Shelf:
    def __init__(self, state_dir: Path, settings: Settings, model: str = MODEL_NAME) -> None:
        self._model = model
        self._folder = state_dir / "styles"
        self._lanes_path = state_dir / "lanes.json"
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

    def save_adapted(self, name: str, adapted: Adapted) -> None:
        parts = [np.frombuffer(part, np.uint8) for part in _CODEC.encode(adapted)]
        np.savez(data := io.BytesIO(), *parts, format=ADAPTED_FORMAT)
        write_atomically(self.path(name).with_suffix(".adapted"), data.getvalue())

    def load_adapted(self, name: str) -> Adapted | None:
        """Without it the style starts as it was taught, so any failure to read it is harmless."""
        path = self.path(name).with_suffix(".adapted")
        with suppress(Exception), path.open("rb") as file, np.load(file) as stored:
            if stored["format"] == ADAPTED_FORMAT:
                adapted: Adapted = _CODEC.decode([stored[n] for n in stored if n != "format"])
                return adapted
        return None

    def save_lanes(self, marks: list[Mark]) -> None:
        write_atomically(self._lanes_path, _StoredLanes(lanes=marks).model_dump_json().encode())

    def load_lanes(self) -> list[Mark]:
        """If they are lost, each is a defect again until someone accepts it."""
        try:
            return _StoredLanes.model_validate_json(self._lanes_path.read_bytes()).lanes
        except (OSError, ValidationError):
            return []

    def set_aside(self, name: str) -> Path:
        path = self.path(name)
        places = (path.with_suffix(f".damaged-{number}") for number in itertools.count(1))
        return path.rename(next(place for place in places if not place.exists()))
