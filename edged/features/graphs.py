"""The graphs that score tiles. They are made for each provider from a model file's weights.

Those that take a picture take it as bytes, in which GREY is the cloth's mean and STEPS_PER_SD is
its sd. They pad it at the sides only, so it must come with the lines above and below.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper, numpy_helper

from edged.errors import EdgedError
from edged.features.layers import Layer, activation_ranges, narrowed, needed_channels
from edged.features.names import MODEL_NAME, NAME_KEY
from edged.util.arrays import Floats, Pixels, bands

GREY, STEPS_PER_SD = 128, 16
CELL = 4
FEATURE_REACH_PX = 2
Precision = Literal["int8", "fp16", "fp32"]
_FLOATS = {"fp16": (TensorProto.FLOAT16, np.float16), "fp32": (TensorProto.FLOAT, np.float32)}
# Seven bits, since a CPU without VNNI adds products in pairs that would overflow with eight.
_MOST_WEIGHT = 63
# For a kernel whose response to good cloth has an sd of about 1.
_PEAK_STEP, _PEAK_ZERO = 1 / 6, 128
# Each channel rounds at another fraction, so that peaks do not heap up on a few values.
_PEAK_OFFSETS = _PEAK_ZERO + np.arange(CELL**2, dtype=np.float32) / CELL**2
_SIGNS = np.array([1, -1]).reshape(2, 1, 1, 1)
_SIDES = [0, 1, 0, 1]
_AVX_512 = 13  # OpenCV's number for it.
# With AVX-512 the kernels are fastest with 64 channels out, which is worth some wasted products.
_LINES_AT_ONCE = 2 if cv2.checkHardwareSupport(_AVX_512) else 1
_TO_NCHW, _TO_NHWC = [0, 3, 1, 2], [0, 2, 3, 1]

# So that a cell which is exactly the usual still has a slope.
_TINY = 1e-7


@dataclass(frozen=True)
class Model:
    name: str
    layers: list[Layer]

    @cached_property
    def first_channels(self) -> tuple[int, ...]:
        """Those of the first layer that a new style gets."""
        return needed_channels(self.layers)

    @cached_property
    def narrow(self) -> list[Layer]:
        """The layers with only `first_channels`."""
        return narrowed(self.layers, self.first_channels)


def load_file(path: Path) -> onnx.ModelProto:
    try:
        onnx.checker.check_model(model := onnx.load(path))
    except (OSError, DecodeError, onnx.checker.ValidationError) as error:
        raise EdgedError(f"{path}: not a usable model. Run `edged model build`.") from error
    return model


def read_model(path: Path) -> Model:
    stored = load_file(path)
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in stored.graph.initializer}
    names = {entry.key: entry.value for entry in stored.metadata_props}
    layers = [Layer(arrays[f"weight{n}"], arrays[f"bias{n}"]) for n in range(2)]
    return Model(names.get(NAME_KEY, MODEL_NAME), layers)


def as_bytes(pixels: Floats, gain: Floats | float = 1, signed: bool = True) -> Pixels:
    """For the graphs, the gain must bring the sd to STEPS_PER_SD. Each column may have its own.

    0 becomes GREY if `signed`. If not, it stays 0 and what is below it is lost.
    """
    picture, rows = np.empty(pixels.shape, np.int8 if signed else np.uint8), bands(pixels)
    gains, depth = np.full_like(pixels[rows[0]], gain), cv2.CV_8S if signed else cv2.CV_8U
    for band in rows:
        cv2.multiply(pixels[band], gains[: len(picture[band])], picture[band], dtype=depth)
    picture = picture.view(np.uint8)
    return np.add(picture, GREY, out=picture) if signed else picture


class _Chain:
    """Each node reads the one before."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs = [
            helper.make_tensor_value_info("pixels", TensorProto.UINT8, [1, 1, "h", "w"])
        ]

    def add(self, operator: str, *constants: Any, **attributes: Any) -> None:
        inputs = [self._nodes[-1].output[0] if self._nodes else "pixels"]
        for constant in constants:
            if isinstance(constant, str):
                inputs.append(constant)
                continue
            inputs.append(f"constant{len(self._constants)}")
            self._constants.append(numpy_helper.from_array(np.asarray(constant), inputs[-1]))
        result = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [result], **attributes))

    def inputs_like(self, examples: dict[str, Any]) -> list[str]:
        """Names that stand for constants, which are then given at each run."""
        for name, example in examples.items():
            kind = helper.np_dtype_to_tensor_dtype(example.dtype)
            self._inputs.append(helper.make_tensor_value_info(name, kind, example.shape))
        return list(examples)

    def normalise(self, precision: str) -> None:
        kind, number = _FLOATS[precision]
        self.add("Cast", to=kind)
        self.add("Sub", number(GREY))
        self.add("Mul", number(1 / STEPS_PER_SD))

    def convolve(self, weights: Iterable[Any], zero: int = 0, **attributes: Any) -> None:
        """From bytes to bytes, which also does the work of a ReLU. `weights` are `_quantised`."""
        *factors, bias = weights
        one = np.float32(1)
        self.add("QLinearConv", one, np.uint8(zero), *factors, one, np.uint8(0), bias, **attributes)

    def pad(self, left: int, right: int, value: Any) -> None:
        self.add("Pad", np.array([0, 0, 0, left, 0, 0, 0, right]), value)

    def unpack(self, channels: int) -> None:
        """Lays pixels that were packed into one's channels side by side."""
        self.add("Transpose", perm=_TO_NHWC)
        self.add("Reshape", np.array([1, 0, -1, channels]))
        self.add("Transpose", perm=_TO_NCHW)

    def finish(self, output: int) -> bytes:
        return serialise(self._nodes, self._inputs, output, self._constants)


def _quantised(weight: Floats, bias: Floats) -> tuple[Any, ...]:
    scale = (np.abs(weight).max(axis=(1, 2, 3)) / _MOST_WEIGHT + 1e-6).astype(np.float32)
    whole = np.rint(weight / scale[:, None, None, None]).astype(np.int8)
    return whole, scale, np.zeros(len(scale), np.int8), np.rint(bias / scale).astype(np.int32)


def serialise(
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[onnx.ValueInfoProto],
    output: int,
    constants: Sequence[onnx.TensorProto],
) -> bytes:
    """A model that gives the last node's result, which is of the type `output`."""
    result = helper.make_tensor_value_info(nodes[-1].output[0], output, None)
    graph = helper.make_graph(nodes, "edged", inputs, [result], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return bytes(model.SerializeToString())


def feature_graph(layers: Sequence[Layer], precision: Precision) -> tuple[bytes, Floats]:
    """Gives (1, rows, columns, channels) of cell means, and what 1 stands for in each channel."""
    *peaks, means = activation_ranges(layers)
    steps, chain = means / 255, _Chain()
    if precision == "int8":
        _integer_layers(chain, layers, [peak / 255 for peak in peaks], steps)
        chain.add("Transpose", perm=_TO_NHWC)
        return chain.finish(TensorProto.UINT8), steps
    number = _FLOATS[precision][1]
    chain.normalise(precision)
    for layer in layers:
        chain.add("Conv", layer.weight.astype(number), layer.bias.astype(number), pads=_SIDES)
        chain.add("Relu")
    chain.add("AveragePool", kernel_shape=[CELL] * 2, strides=[CELL] * 2)
    chain.add("Transpose", perm=_TO_NHWC)
    if precision == "fp32":
        return chain.finish(TensorProto.FLOAT), np.ones_like(steps)
    # Bytes are half as much to bring back from a GPU, and far less for the host to convert.
    chain.add("Mul", (1 / steps).astype(number))
    chain.add("Add", number(0.5))
    chain.add("Min", number(255))
    chain.add("Cast", to=TensorProto.UINT8)
    return chain.finish(TensorProto.UINT8), steps


def _integer_layers(
    chain: _Chain, layers: Sequence[Layer], steps: Sequence[Floats], mean_steps: Floats
) -> None:
    """Each channel's own step is folded into the weights, so every tensor's scale is 1."""
    first, second = layers
    count = len(first.bias)
    # One input channel is slow in integers, so four pixels side by side are taken as four channels.
    weight = first.weight[:, 0] / (STEPS_PER_SD * steps[0][:, None, None])
    shifted = np.array([np.pad(weight, [(0, 0), (0, 0), (x, 5 - x)]) for x in range(CELL)])
    grouped = shifted.reshape(CELL * count, 3, 2, CELL).transpose(0, 3, 1, 2)
    chain.pad(1, CELL - 1, np.uint8(GREY))
    chain.add("Flatten", axis=3)
    chain.add("Reshape", np.array([0, 1, -1, CELL]))
    chain.add("Transpose", perm=[1, 0, 2, 3])
    chain.add("Transpose", perm=_TO_NCHW)
    chain.convolve(_quantised(grouped, np.tile(first.bias / steps[0], CELL)), GREY)
    chain.unpack(count)
    weight = second.weight * steps[0][:, None, None] / steps[1][:, None, None, None]
    lines = _LINES_AT_ONCE
    stacked = [np.pad(weight, [(0, 0), (0, 0), (y, lines - 1 - y), (0, 0)]) for y in range(lines)]
    bias = np.tile(second.bias / steps[1], lines)
    chain.convolve(_quantised(np.concatenate(stacked), bias), pads=_SIDES, strides=[lines, 1])
    chain.unpack(len(weight))
    # The integer AveragePool is ten times slower than this.
    cell = [CELL // lines, CELL * lines]
    mean = np.ones((1, *cell)) * (steps[1] / mean_steps / CELL**2)[:, None, None, None]
    chain.convolve(_quantised(mean, np.zeros(len(mean))), group=len(mean), strides=cell)


def peak_reach(kernel_px: int) -> int:
    """The lines that a kernel needs above and below. Together they make whole cells."""
    return CELL // 2 * -(-(kernel_px - 1) // CELL)


def peak_inputs(kernel: Floats, precision: Precision) -> dict[str, Any]:
    """A square kernel of odd size, as `peak_graph` takes it."""
    reach = peak_reach(len(kernel))
    side, margin = 2 * reach // CELL + 1, reach - len(kernel) // 2
    # A cell's pixels become its channels, in and out, which suits both CPUs and GPUs.
    placed = sliding_window_view(np.pad(kernel, margin + CELL - 1), (side * CELL,) * 2)[::-1, ::-1]
    weight = placed.reshape(-1, side, CELL, side, CELL).transpose(0, 2, 4, 3, 1)
    weight = weight.reshape(CELL**2, CELL**2, side, side)
    if precision != "int8":
        return {"weight": weight.astype(_FLOATS[precision][1])}
    parts = _quantised(weight / (STEPS_PER_SD * _PEAK_STEP), _PEAK_OFFSETS)
    return dict(zip(("weight", "scale", "zero", "bias"), parts, strict=True))


def peak_graph(kernel_px: int, precision: Precision, fixed: dict[str, Any] | None = None) -> bytes:
    """Gives (2, columns, rows): each cell's highest response to a kernel, and to its negative.

    It takes `peak_inputs` at each run, unless they are `fixed`.
    """
    reach, chain = peak_reach(kernel_px), _Chain()
    blank = np.zeros((kernel_px, kernel_px))
    weights = fixed.values() if fixed else chain.inputs_like(peak_inputs(blank, precision))
    if precision != "int8":
        chain.normalise(precision)
    chain.pad(reach, reach, np.uint8(GREY) if precision == "int8" else _FLOATS[precision][1](0))
    chain.add("Flatten", axis=3)
    chain.add("Reshape", np.array([0, -1, CELL]))
    chain.add("Transpose", perm=[1, 0, 2])
    chain.add("Reshape", np.array([0, -1, CELL**2]))
    chain.add("Unsqueeze", np.array([0]))
    chain.add("Transpose", perm=_TO_NCHW)
    if precision == "int8":
        chain.convolve(weights, GREY)
        chain.add("Cast", to=TensorProto.FLOAT)
        chain.add("Sub", _PEAK_OFFSETS[:, None, None])
        chain.add("Mul", (_PEAK_STEP * _SIGNS).astype(np.float32))
        chain.add("ReduceMax", axes=[1], keepdims=0)
    else:
        chain.add("Conv", *weights)
        chain.add("Mul", _SIGNS.astype(_FLOATS[precision][1]))
        chain.add("ReduceMax", axes=[1], keepdims=0)
        chain.add("Cast", to=TensorProto.FLOAT)
    return chain.finish(TensorProto.FLOAT)


def saliency_graph(features: Any) -> bytes:
    """For features of this dtype. `lowrank.warm.Tangents` explains the other inputs."""
    inputs = [
        helper.make_tensor_value_info(name, kind, shape)
        for name, kind, shape in (
            ("features", helper.np_dtype_to_tensor_dtype(features), ["h", "w", "c"]),
            ("usual", TensorProto.FLOAT, ["w", "c"]),
            ("directions", TensorProto.FLOAT, ["c", "c"]),
            ("weights", TensorProto.FLOAT, ["2s", "c"]),
            ("starts", TensorProto.FLOAT, ["s", "1"]),
        )
    ]
    steps: list[tuple[str, str, list[str], dict[str, Any]]] = [
        ("floats", "Cast", ["features"], {"to": TensorProto.FLOAT}),
        ("centred", "Sub", ["floats", "usual"], {}),
        ("cells", "Flatten", ["centred"], {"axis": 2}),
        ("along", "Gemm", ["cells", "directions", "tiny"], {}),
        ("squares", "Mul", ["along", "along"], {}),
        ("sums", "Gemm", ["weights", "squares"], {"transB": 1}),
        ("length slope", "Split", ["sums"], {}),
        ("root", "Sqrt", ["length"], {}),
        ("excess", "Sub", ["root", "one"], {}),
        ("run", "Div", ["length", "slope"], {}),
        ("step", "Mul", ["excess", "run"], {}),
        ("ends", "Add", ["step", "starts"], {}),
        ("best", "ReduceMax", ["ends"], {"axes": [0], "keepdims": 0}),
        ("saliency", "Relu", ["best"], {}),
    ]
    nodes = [helper.make_node(op, reads, name.split(), **more) for name, op, reads, more in steps]
    numbers = {"one": 1, "tiny": _TINY}
    constants = [numpy_helper.from_array(np.array(n, np.float32), k) for k, n in numbers.items()]
    return serialise(nodes, inputs, TensorProto.FLOAT, constants)
