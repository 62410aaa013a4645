"""Which feature networks there are, and where their files live."""

import os
from pathlib import Path

import platformdirs
import structlog

from edged.errors import EdgedError, NotStartedError

# Rises whenever the export changes what the features mean. Styles record it.
MODEL_NAME = "vgg16-1"
# Where an ONNX file's metadata names its model. A file that names none is MODEL_NAME.
NAME_KEY = "edged.model"


# The channels kept in each layer, of VGG16's 64.
DEPTHS = {"conv1_2": (16, 32)}
# VGG16 unpruned, which only the published methods use: its layers, and their torchvision numbers.
DEEP = "deep"
LAYERS = {
    "conv1_1": 0,
    "conv1_2": 2,
    "conv2_1": 5,
    "conv2_2": 7,
    "conv3_1": 10,
    "conv3_2": 12,
    "conv3_3": 14,
    "conv4_1": 17,
}


def stride(layer: str) -> int:
    """Pixels from one of the layer's values to the next. A max pool precedes each new stage."""
    return 1 << (int(layer.removeprefix("conv")[0]) - 1)


def model_path(folder: Path, depth: str) -> Path:
    return folder / f"{MODEL_NAME}-{depth}.onnx"


def default_model_dir() -> Path:
    chosen = os.environ.get("EDGED_MODEL_DIR")
    return Path(chosen) if chosen else platformdirs.user_data_path("edged") / "models"


def ensure_models(folder: Path | None = None) -> Path:
    """The folder of the models, which are built on first need."""
    folder = folder or default_model_dir()
    _ensure(folder, list(DEPTHS))
    return folder


def ensure_deep_model(folder: Path, name: str) -> Path:
    """The unpruned network's file, to go with the model `name`. Built on first need."""
    path = model_path(folder, DEEP)
    if name != MODEL_NAME and not path.is_file():
        raise EdgedError(
            f"{path}: missing, and the stock one does not go with the model {name!r}. "
            "Copy the whole folder that `edged finetune` wrote."
        )
    _ensure(folder, [DEEP])
    return path


def _ensure(folder: Path, depths: list[str]) -> None:
    missing = [depth for depth in depths if not model_path(folder, depth).is_file()]
    if not missing:
        return
    # Set by systemd for a service. A loom must never hang its start on a download.
    if "INVOCATION_ID" in os.environ and "STATE_DIRECTORY" in os.environ:
        what = "no unpruned model" if missing == [DEEP] else "no models"
        raise NotStartedError(f"{folder}: {what} here. Run `edged model build --out {folder}`.")
    from edged.features.export import build_models  # Slow to import, and rarely needed.

    structlog.get_logger().info("building the models, once", folder=str(folder))
    build_models(folder, depths=missing)
