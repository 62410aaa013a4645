"""Which feature networks there are, and where their files live."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import structlog

from edged.errors import NotStartedError

# Rises whenever the export changes what the features mean. Styles record it.
MODEL_NAME = "vgg16-1"


@dataclass(frozen=True)
class Depth:
    channels: tuple[int, ...]
    """Kept in each layer, of VGG16's 64."""
    padded_cells: int
    """How many cells at each border see the convolutions' padding."""


DEPTHS = {"conv1_2": Depth((16, 32), 1)}


def model_path(folder: Path, depth: str) -> Path:
    return folder / f"{MODEL_NAME}-{depth}.onnx"


def default_model_dir() -> Path:
    chosen = os.environ.get("EDGED_MODEL_DIR")
    return Path(chosen) if chosen else platformdirs.user_data_path("edged") / "models"


def ensure_models(folder: Path | None = None) -> Path:
    """The folder of the models, which are built on first need."""
    folder = folder or default_model_dir()
    if all(model_path(folder, depth).is_file() for depth in DEPTHS):
        return folder
    # Set by systemd for a service. A loom must never hang its start on a download.
    if "INVOCATION_ID" in os.environ and "STATE_DIRECTORY" in os.environ:
        raise NotStartedError(f"{folder}: no models here. Run `edged model build --out {folder}`.")
    from edged.features.export import build_models  # Slow to import, and rarely needed.

    structlog.get_logger().info("building the models, once", folder=str(folder))
    build_models(folder)
    return folder
