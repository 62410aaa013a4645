"""VGG16's thirteen convolutions under a two-way head."""

from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn

from edged.arrays import Floats
from edged.errors import EdgedError
from edged.features.layers import GREY_MEAN, GREY_SD, IMAGENET_MEAN, IMAGENET_SD
from edged.features.weights import load_weights, read_manifest

_BLOCKS = (64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512)


class Classifier(nn.Module):
    """Takes grey tiles (n, h, w) of mean 0 and sd 1. `features` is numbered as in torchvision."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        channels = 3
        for block in _BLOCKS:
            for width in block:
                layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)]
                channels = width
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers[:-1])
        self.head = nn.Linear(channels, 2)

    def forward(self, tiles: Tensor) -> Tensor:
        described = self.describe(tiles)
        with torch.autocast(tiles.device.type, enabled=False):
            scores: Tensor = self.head(described)
        return scores

    def describe(self, tiles: Tensor) -> Tensor:
        """Each channel's peak, since a defect may be anywhere in its tile, and small."""
        maps: Tensor = self.features(as_colour(tiles))
        return maps.amax(dim=(2, 3)).float()

    def convolutions(self) -> dict[str, Floats]:
        state = self.features.state_dict(prefix="features.")
        return {name: tensor.cpu().numpy().copy() for name, tensor in state.items()}


def as_colour(tiles: Tensor) -> Tensor:
    """The input that `grey_layers` folds into the first convolution."""
    mean, sd = (tiles.new_tensor(each)[:, None, None] for each in (IMAGENET_MEAN, IMAGENET_SD))
    colour = (GREY_MEAN + GREY_SD * tiles[:, None] - mean) / sd
    return colour.contiguous(memory_format=torch.channels_last)


def pretrained(local: Path | None) -> Classifier:
    path = local or _download()
    load_weights(path)  # Refuses any file whose first layers are not the stock model's.
    classifier = Classifier()
    with safe_open(path, framework="pt") as file:
        names = file.keys()
        for name, tensor in classifier.features.state_dict(prefix="features.").items():
            if name not in names or file.get_slice(name).get_shape() != list(tensor.shape):
                raise EdgedError(
                    f"{path}: has no {name} of VGG16's shape. Fine-tuning needs all thirteen "
                    f"convolutions: use {_wanted()}."
                )
            tensor.copy_(file.get_tensor(name))
    return classifier


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    manifest = read_manifest()
    try:
        return Path(hf_hub_download(manifest.source, manifest.file, revision=manifest.revision))
    except Exception as error:  # The HTTP library, and so its errors, vary with the hub's version.
        raise EdgedError(
            f"Cannot download the VGG16 weights: {str(error).rstrip('.')}. "
            f"Or download {_wanted()} on another machine, and give it as --weights."
        ) from error


def _wanted() -> str:
    manifest = read_manifest()
    return f"{manifest.file} from https://huggingface.co/{manifest.source}"
