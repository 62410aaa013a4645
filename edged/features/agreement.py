"""Tries each graph on a GPU, since missing libraries and wrong kernels show only in a run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edged.arrays import Floats
from edged.features.graphs import STEPS_PER_SD, Precision, as_bytes, feature_graph, peak_graph
from edged.features.layers import Layer
from edged.features.saliency import saliency_graph
from edged.features.sessions import load_session, unavailable

# From the CPU's results, beyond which a GPU is computing something else.
_MOST_DISAGREEMENT = 0.05


def check_features(session: Any, provider: str, layers: Sequence[Layer], steps: Floats) -> None:
    _compare(session, provider, feature_graph(layers, "fp32")[0], _picture(), steps)


def check_scoring(provider: str, precision: Precision) -> None:
    rng = np.random.default_rng(0)
    kernel = rng.normal(0, 1 / 21, (21, 21))
    peaks = load_session(peak_graph(kernel, precision), provider)
    _compare(peaks, provider, peak_graph(kernel, "fp32"), _picture())
    shapes = {"usual": (64, 32), "directions": (32, 32), "weights": (16, 32), "starts": (8, 1)}
    inputs: dict[str, Any] = {name: rng.random(shape, np.float32) for name, shape in shapes.items()}
    inputs["features"] = rng.integers(0, 255, (16, 64, 32), np.uint8)
    graph = saliency_graph(inputs["features"].dtype)
    _compare(load_session(graph, provider), provider, graph, inputs)


def _picture() -> dict[str, Any]:
    noise = np.random.default_rng(0).standard_normal((84, 512))
    return {"pixels": as_bytes(noise, STEPS_PER_SD)[None, None]}


def _compare(
    session: Any, provider: str, exact: bytes, inputs: dict[str, Any], steps: Floats | float = 1
) -> None:
    [expected] = load_session(exact, "cpu").run(None, inputs)
    try:
        error = np.linalg.norm(session.run(None, inputs)[0] * steps - expected)
    except Exception as failure:  # onnxruntime's errors share no base class.
        raise unavailable(provider, str(failure)) from failure
    if not error < _MOST_DISAGREEMENT * np.linalg.norm(expected):
        raise unavailable(provider, "its results differ from the CPU's")
