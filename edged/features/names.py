"""The names of the feature networks, their layers and their files."""

from pathlib import Path

# Rises whenever the export changes what the features mean. Styles record it.
MODEL_NAME = "vgg16-1"
# Where an ONNX file's metadata names its model. A file that names none is MODEL_NAME.
NAME_KEY = "edged.model"
# The channels kept in each layer, of VGG16's 64.
DEPTHS = {"conv1_2": (16, 32)}
# Of the first layer's, a new style uses only this many. With 8, good cloth has stopped a loom.
FIRST_CHANNELS = 12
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
