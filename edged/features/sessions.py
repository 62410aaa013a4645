"""Loads a model on one provider, and makes sure that it really runs there."""

import contextlib
import ctypes
import io
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from edged.errors import EdgedError
from edged.features.store import MODEL_NAME, NAME_KEY

PROVIDERS = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
# The usual and the largest input: strips of cloth for the default model, squares for the deep one.
_STRIPS = (96, 4096), (128, 32768)
_SQUARES = (320, 320), (1024, 1024)


def model_name(session: Any) -> str:
    return str(session.get_modelmeta().custom_metadata_map.get(NAME_KEY, MODEL_NAME))


def load_session(path: Path, provider: str, layer: str | None = None) -> Any:
    """`layer` is where to end the deep model."""
    usual, largest = _SQUARES if layer else _STRIPS
    if provider != "cpu":
        _prepare_gpu(provider)
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1  # Each inspector process has one core.
    options.log_severity_level = 4
    try:
        model = _cut(path, layer) if layer else path
        # onnxruntime prints its complaints, and then carries on with another provider.
        with contextlib.redirect_stdout(io.StringIO()):
            session = ort.InferenceSession(
                model, options, [_with_options(provider, usual, largest)]
            )
    except Exception as error:  # onnxruntime's errors share no base class.
        if provider != "cpu":
            raise _unavailable(provider, str(error)) from error
        raise EdgedError(f"{path}: not a usable model. Run `edged model build`.") from error
    if session.get_providers()[0] != PROVIDERS[provider]:
        raise _unavailable(provider, "its libraries or a GPU are missing")
    session.disable_fallback()
    if provider != "cpu":
        try:  # Engines are built, and missing libraries found out, only at the first run.
            session.run(None, {"pixels": np.zeros((1, 1, *usual), np.float32)})
        except Exception as error:
            raise _unavailable(provider, str(error)) from error
    return session


def _cut(path: Path, layer: str) -> bytes:
    from edged.features.export import cut_after  # Slow to import, and rarely needed.

    return cut_after(path, layer)


def _prepare_gpu(provider: str) -> None:
    if PROVIDERS[provider] not in ort.get_available_providers():
        raise _unavailable(provider, "this build of onnxruntime lacks it")
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise _unavailable(provider, "no NVIDIA driver is installed") from error
    with contextlib.redirect_stdout(io.StringIO()):
        ort.preload_dlls()
    if provider == "tensorrt":
        with contextlib.suppress(ImportError):  # The system may have TensorRT instead.
            __import__("tensorrt_libs")


def _with_options(
    provider: str, usual: tuple[int, int], largest: tuple[int, int]
) -> tuple[str, dict[str, object]]:
    options: dict[str, dict[str, object]] = {
        "tensorrt": {
            # One engine for every tile shape; otherwise each new shape builds another.
            "trt_profile_min_shapes": "pixels:1x1x8x8",
            "trt_profile_opt_shapes": f"pixels:1x1x{usual[0]}x{usual[1]}",
            "trt_profile_max_shapes": f"pixels:1x1x{largest[0]}x{largest[1]}",
        },
        # The cloth's width changes as it wanders, and a search for each would stall inspection.
        "cuda": {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": 0},
    }
    return PROVIDERS[provider], options.get(provider, {})


def _unavailable(provider: str, cause: str) -> EdgedError:
    return EdgedError(
        f"inspection.provider: {provider} did not load: {cause}. Install the NVIDIA driver and "
        f"edged's `{provider}` extra, or choose auto or cpu."
    )
