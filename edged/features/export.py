"""Writes the feature networks as ONNX graphs."""

from collections.abc import Sequence
from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper

from edged.features.layers import POOLED_BEFORE, Layer, grey_layers, prune
from edged.features.store import DEPTHS, model_path
from edged.features.weights import load_weights
from edged.files import write_atomically


def build_models(folder: Path, weights_file: Path | None = None) -> list[Path]:
    layers = grey_layers(load_weights(weights_file))
    folder.mkdir(parents=True, exist_ok=True)
    for name, depth in DEPTHS.items():
        graph = export(prune(layers[: len(depth.channels)], depth.channels))
        write_atomically(model_path(folder, name), graph.SerializeToString())
    return [model_path(folder, name) for name in DEPTHS]


def export(layers: Sequence[Layer]) -> onnx.ModelProto:
    """Grey pixels (n, 1, h, w) in; the last layer's mean over 4 px cells (n, h/4, w/4, c) out."""
    nodes: list[onnx.NodeProto] = []
    tensors = []

    def add(operator: str, *constants: str, **attributes: list[int]) -> None:
        source = nodes[-1].output[0] if nodes else "pixels"
        result = f"{operator.lower()}{len(nodes)}"
        nodes.append(helper.make_node(operator, [source, *constants], [result]))
        nodes[-1].attribute.extend(helper.make_attribute(*item) for item in attributes.items())

    cell = 4
    for number, layer in enumerate(layers):
        if number == POOLED_BEFORE:
            add("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
            cell //= 2
        tensors.append(numpy_helper.from_array(layer.weight, f"weight{number}"))
        tensors.append(numpy_helper.from_array(layer.bias, f"bias{number}"))
        add("Conv", f"weight{number}", f"bias{number}", pads=[1, 1, 1, 1])
        add("Relu")
    add("AveragePool", kernel_shape=[cell, cell], strides=[cell, cell])
    add("Transpose", perm=[0, 2, 3, 1])
    nodes[-1].output[0] = "cells"
    cells: list[str | int] = ["n", "rows", "columns", len(layers[-1].bias)]
    graph = helper.make_graph(
        nodes,
        "vgg16",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["n", 1, "lines", "width"])],
        [helper.make_tensor_value_info("cells", TensorProto.FLOAT, cells)],
        tensors,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.checker.check_model(model)
    return model
