"""VGG16's first convolutions, adapted to grey cloth and pruned to the channels that it excites."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edged.features.names import FIRST_CHANNELS, LAYERS
from edged.util.arrays import Floats

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_SD = np.array([0.229, 0.224, 0.225])
# Cloth arrives with mean 0 and sd 1, and VGG16 is shown it at this brightness and contrast.
GREY_MEAN, GREY_SD = 0.45, 0.2
POOLED_BEFORE = 2
_HEADROOM, _RIDGE = 1.5, 1e-5
# How many textures, and their side, for what is worked out at each start.
_QUICK_CALIBRATION = 24, 28


@dataclass(frozen=True)
class Layer:
    """A 3 x 3 convolution followed by a ReLU."""

    weight: Floats
    bias: Floats


def grey_layers(weights: Mapping[str, Floats]) -> list[Layer]:
    """As far as the weights go, with the three colours and their normalisation folded into one."""
    first, *rest = (
        Layer(weights[f"features.{n}.weight"], weights[f"features.{n}.bias"])
        for n in LAYERS.values()
        if f"features.{n}.weight" in weights
    )
    per_colour = first.weight / IMAGENET_SD[:, None, None]
    weight = GREY_SD * per_colour.sum(axis=1, keepdims=True)
    offset = np.einsum("ocyx,c->o", per_colour, GREY_MEAN - IMAGENET_MEAN)
    return [Layer(weight.astype(np.float32), (first.bias + offset).astype(np.float32)), *rest]


def prune(layers: Sequence[Layer], channels: Sequence[int]) -> list[Layer]:
    """Keeps the channels that best predict the rest, and refits each layer to those before it."""
    full = slim = _calibration_textures()
    pruned = []
    for number, (layer, count) in enumerate(zip(layers, channels, strict=True)):
        if number == POOLED_BEFORE:
            full, slim = _blocks(full, 2).max(axis=(2, 4)), _blocks(slim, 2).max(axis=(2, 4))
        response = _response(full, layer)
        full = np.maximum(response, 0)
        if number + 1 < len(layers):
            readers = layers[number + 1].weight.transpose(0, 2, 3, 1).reshape(-1, full.shape[-1])
            kept = _most_telling(full, count, readers)
        else:
            cells = _blocks(full, 4 if number < POOLED_BEFORE else 2).mean(axis=(2, 4))
            kept = _most_telling(cells, count, np.eye(full.shape[-1]))
        patches = _patches(slim)
        weight, bias = _regress(patches, response[..., kept])
        slim = np.maximum(patches @ weight + bias, 0)
        pruned.append(Layer(weight.T.reshape(count, -1, 3, 3), bias))
    return pruned


def needed_channels(layers: Sequence[Layer]) -> tuple[int, ...]:
    """Those of the first layer that the second needs most. The rest are dropped one by one.

    A channel is judged with its neighbouring pixels, from which another can often be told.
    """
    first, second = layers
    patches = _patches(_first_maps(first)).reshape(-1, second.weight[0].size)
    patches = patches - patches.mean(axis=0)
    covariance = (patches.T @ patches).astype(np.float64)
    covariance += _RIDGE * np.diag(covariance).mean() * np.eye(len(covariance))
    readers = second.weight.reshape(len(second.bias), -1).T
    targets = covariance @ readers
    targets /= np.sqrt((readers * targets).sum(axis=0))
    taps, kept = (
        np.arange(len(covariance)).reshape(len(first.bias), -1),
        list(range(len(first.bias))),
    )
    while len(kept) > FIRST_CHANNELS:
        inverse = np.linalg.inv(covariance[np.ix_(*[taps[kept].ravel()] * 2)])
        weights = inverse @ targets[taps[kept].ravel()]
        losses = [
            (weights[own] * np.linalg.solve(inverse[np.ix_(own, own)], weights[own])).sum()
            for own in taps[: len(kept)]
        ]
        del kept[int(np.argmin(losses))]
    return tuple(kept)


def narrowed(layers: Sequence[Layer], kept: Sequence[int]) -> list[Layer]:
    """Two layers with only these channels between them, and the second refitted."""
    first, second = layers
    if len(kept) == len(first.bias):
        return [first, second]
    maps, channels = _first_maps(first), list(kept)
    weight, bias = _regress(_patches(maps[..., channels]), _response(maps, second))
    narrow = Layer(first.weight[channels], first.bias[channels])
    return [narrow, Layer(weight.T.reshape(-1, len(channels), 3, 3), bias)]


def _first_maps(first: Layer) -> Floats:
    return np.maximum(_response(_calibration_textures(*_QUICK_CALIBRATION), first), 0)


def activation_ranges(layers: Sequence[Layer]) -> list[Floats]:
    """For each channel, what good cloth stays under: in each layer, then in the last's cells."""
    maps, ranges = _calibration_textures(*_QUICK_CALIBRATION), []
    for layer in layers:
        maps = np.maximum(_response(maps, layer), 0)
        ranges.append(maps.max(axis=(0, 1, 2)))
    ranges.append(_blocks(maps, 4).mean(axis=(2, 4)).max(axis=(0, 1, 2)))
    return [(_HEADROOM * each + 1e-3).astype(np.float32) for each in ranges]


@cache
def _calibration_textures(count: int = 48, side: int = 48) -> Floats:
    """Seeded gratings, grain and blotches: weaves in general, and no cloth in particular."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:side, :side]

    def noise(blur: float) -> Floats:
        field = cv2.GaussianBlur(rng.normal(size=(side, side)), (0, 0), blur)
        return np.asarray(field / field.std())

    textures = []
    for _ in range(count):
        texture = noise(rng.uniform(0.5, 1.5)) * rng.uniform(0.3, 1)
        for _ in range(2):
            frequency, angle = rng.uniform(0.05, 0.3), rng.uniform(0, np.pi)
            phase = 2 * np.pi * (frequency * (x * np.cos(angle) + y * np.sin(angle)) + rng.random())
            texture += rng.random() * np.sin(phase)
        textures.append(texture / texture.std() + noise(4) * rng.random())
    return np.array(textures, np.float32)[..., None]


def _response(maps: Floats, layer: Layer) -> Floats:
    """Before the ReLU."""
    patches, weight = _patches(maps), layer.weight.reshape(len(layer.bias), -1)
    return np.asarray(np.tensordot(patches, weight.T, 1) + layer.bias)


def _patches(maps: Floats) -> Floats:
    windows = sliding_window_view(maps, (3, 3), axis=(1, 2))
    return windows.reshape(*windows.shape[:3], -1)


def _blocks(maps: Floats, side: int) -> Floats:
    count = maps.shape[1] // side
    whole = maps[:, : count * side, : count * side]
    return whole.reshape(len(maps), count, side, count, side, -1)


def _most_telling(maps: Floats, count: int, readers: Floats) -> list[int]:
    """Greedily, the channel that explains most of what `readers` still cannot get from the rest."""
    unexplained = np.cov(maps.reshape(-1, maps.shape[-1]).T)
    floor = 1e-6 * np.diag(unexplained).mean()
    chosen: list[int] = []
    for _ in range(count):
        variance = np.diag(unexplained) + floor
        gain = ((readers @ unexplained) ** 2).sum(axis=0) / variance
        gain[chosen] = -1
        best = int(gain.argmax())
        chosen.append(best)
        unexplained = unexplained - np.outer(unexplained[best], unexplained[best]) / variance[best]
    return chosen


def _regress(inputs: Floats, outputs: Floats) -> tuple[Floats, Floats]:
    x = inputs.reshape(-1, inputs.shape[-1]).astype(np.float64)
    y = outputs.reshape(len(x), -1).astype(np.float64)
    centred = x - x.mean(axis=0)
    gram = centred.T @ centred
    ridge = _RIDGE * np.diag(gram).mean() * np.eye(len(gram))
    weight = np.linalg.solve(gram + ridge, centred.T @ y)
    bias = y.mean(axis=0) - x.mean(axis=0) @ weight
    return weight.astype(np.float32), bias.astype(np.float32)
