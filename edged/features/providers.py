"""Loads a graph on one provider, and checks that it runs there and gives the right results."""

import contextlib
import ctypes
import hashlib
import io
import os
import re
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
import platformdirs

from edged.errors import EdgedError
from edged.features.graphs import (
    STEPS_PER_SD,
    Precision,
    as_bytes,
    feature_graph,
    peak_graph,
    peak_inputs,
    saliency_graph,
)
from edged.features.layers import Layer
from edged.util.arrays import Floats

PROVIDERS = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
# The most that goes to a GPU at once.
GPU_LINES, GPU_COLUMNS = 640, 17_408
ENGINES = platformdirs.user_cache_path("edged") / "engines"
_PCI = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"
_MOST_EXPLANATION = 250
_WARNING, _FATAL = 2, 4
_LISTENING = threading.Lock()

# From the CPU's results, beyond which a GPU is computing something else.
_MOST_DISAGREEMENT = 0.05


def load_session(graph: bytes, provider: str, plain: bool = False) -> Any:
    """`plain` keeps a GPU from rounding fp32, and from a layout that needs constant weights."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1  # Each inspector process has one core.
    options.log_severity_level = _FATAL
    # Each session would otherwise keep a pool of its own, several times what it needs.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    providers, said = _with_options(provider, graph, plain), list[str]()
    try:
        with _complaints(said) if provider != "cpu" else contextlib.nullcontext():
            session = ort.InferenceSession(graph, options, providers, enable_fallback=0)
    except Exception as error:  # onnxruntime's errors share no base class.
        raise unavailable(provider, str(error)) from error
    if session.get_providers()[0] != PROVIDERS[provider]:
        raise unavailable(provider, said[0] if said else "its libraries or a GPU are missing")
    session.disable_fallback()
    return session


@contextlib.contextmanager
def _complaints(said: list[str]) -> Iterator[None]:
    """onnxruntime prints why a provider did not load, and then carries on with another."""
    with _LISTENING, tempfile.TemporaryFile("w+", errors="replace") as heard:
        stderr = os.dup(2)
        os.dup2(heard.fileno(), 2)
        ort.set_default_logger_severity(_WARNING)
        try:
            yield
        finally:
            ort.set_default_logger_severity(_FATAL)
            os.dup2(stderr, 2)
            os.close(stderr)
            heard.seek(0)
            said += filter(None, re.sub(r"\x1b\[[0-9;]*m", "", heard.read()).splitlines())


def has_gpu() -> bool:
    """Asks the kernel, which knows even where no driver is installed."""
    return any(
        (device / "vendor").read_text().startswith(_NVIDIA)
        and (device / "class").read_text().startswith(_DISPLAY_CLASS)
        for device in _PCI.glob("*")
    )


def prepare_gpu(provider: str) -> None:
    if PROVIDERS[provider] not in ort.get_available_providers():
        raise unavailable(provider, "this build of onnxruntime lacks it")
    _require("libcuda.so.1", provider, "no NVIDIA driver is installed")
    with contextlib.redirect_stdout(io.StringIO()):
        ort.preload_dlls()
    if provider == "tensorrt":
        with contextlib.suppress(ImportError):  # The system may have TensorRT instead.
            __import__("tensorrt_libs")
        _require("libnvinfer.so.10", provider, "TensorRT 10 is not installed")


def _require(library: str, provider: str, lack: str) -> None:
    try:
        ctypes.CDLL(library)
    except OSError as error:
        raise unavailable(provider, lack) from error


def engine_folder(graph: bytes) -> Path:
    """TensorRT's own key leaves out the weights, so another model would get the old engine."""
    return ENGINES / hashlib.sha256(graph + ort.__version__.encode()).hexdigest()[:32]


def _with_options(provider: str, graph: bytes, plain: bool) -> list[tuple[str, dict[str, object]]]:
    options: dict[str, dict[str, object]] = {
        "tensorrt": {
            # One engine for every tile shape; otherwise each new shape builds another.
            "trt_profile_min_shapes": "pixels:1x1x8x4",
            "trt_profile_opt_shapes": "pixels:1x1x152x8192",
            "trt_profile_max_shapes": f"pixels:1x1x{GPU_LINES}x{GPU_COLUMNS}",
            "trt_fp16_enable": True,
            "trt_engine_cache_enable": True,
            "trt_engine_cache_path": str(engine_folder(graph)) if provider == "tensorrt" else "",
        },
        # Each new shape would stall inspection with a search for the best algorithm, or with
        # `fuse_conv_bias`, which takes 0.3 s over it.
        "cuda": {
            "cudnn_conv_algo_search": "HEURISTIC",
            "prefer_nhwc": int(not plain),
            "use_tf32": int(not plain),
        },
    }
    names = ["tensorrt", "cuda"] if provider == "tensorrt" else [provider]
    return [(PROVIDERS[name], options.get(name, {})) for name in names]


def unavailable(provider: str, cause: str) -> EdgedError:
    cause = " ".join(cause.split())[-_MOST_EXPLANATION:].rstrip(".")
    return EdgedError(
        f"inspection.provider: {provider} did not load: {cause}. It needs a Turing GPU or later, "
        f"NVIDIA driver 580 or later, and edged's `{provider}` extra. Or choose cpu."
    )


def check_features(session: Any, provider: str, layers: Sequence[Layer], steps: Floats) -> None:
    exact = _on_cpu(feature_graph(layers, "fp32")[0], _picture())
    _compare(session, provider, _picture(), exact, steps)


def check_scoring(provider: str, precision: Precision) -> None:
    rng = np.random.default_rng(0)
    kernel = rng.normal(0, 1 / 21, (21, 21))
    exact = _on_cpu(peak_graph(len(kernel), "fp32"), _picture() | peak_inputs(kernel, "fp32"))
    weights = peak_inputs(kernel, precision)
    for fixed, given in ((None, weights), (weights, {})):
        peaks = load_session(peak_graph(len(kernel), precision, fixed), provider, plain=True)
        _compare(peaks, provider, _picture() | given, exact)
    shapes = {"usual": (64, 32), "directions": (32, 32), "weights": (16, 32), "starts": (8, 1)}
    inputs: dict[str, Any] = {name: rng.random(shape, np.float32) for name, shape in shapes.items()}
    inputs["features"] = rng.integers(0, 255, (16, 64, 32), np.uint8)
    graph = saliency_graph(inputs["features"].dtype)
    _compare(load_session(graph, provider, plain=True), provider, inputs, _on_cpu(graph, inputs))


def _picture() -> dict[str, Any]:
    noise = np.random.default_rng(0).standard_normal((84, 512))
    return {"pixels": as_bytes(noise, STEPS_PER_SD)[None, None]}


def _on_cpu(graph: bytes, inputs: dict[str, Any]) -> Floats:
    return np.asarray(load_session(graph, "cpu").run(None, inputs)[0])


def _compare(
    session: Any, provider: str, inputs: dict[str, Any], expected: Floats, steps: Floats | float = 1
) -> None:
    try:
        error = np.linalg.norm(session.run(None, inputs)[0] * steps - expected)
    except Exception as failure:  # onnxruntime's errors share no base class.
        raise unavailable(provider, str(failure)) from failure
    if not error < _MOST_DISAGREEMENT * np.linalg.norm(expected):
        raise unavailable(provider, "its results differ from the CPU's")
