"""The graph that scores cells against a low-rank model, where their features were made."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from edged.features.graphs import serialise

# So that a cell which is exactly the usual still has a slope.
_TINY = 1e-7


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
