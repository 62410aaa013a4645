"""Runs the feature networks on the best provider that really loads."""

import contextlib
import ctypes
import io
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from edged.arrays import Floats
from edged.errors import EdgedError
from edged.features.store import DEPTHS, model_path

PROVIDERS = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
# Columns at a time on the CPU, so that the activations stay in its cache.
_CPU_CHUNK = 256
_CELL = 4


class Network:
    """`provider` is the one in use, which under `auto` is the best that loaded."""

    def __init__(self, folder: Path, provider: str = "auto") -> None:
        ort.set_default_logger_severity(4)
        failure = None
        for candidate in PROVIDERS if provider == "auto" else [provider]:
            try:
                self._sessions = {depth: _load(folder, depth, candidate) for depth in DEPTHS}
            except EdgedError as error:
                failure = error
                continue
            self.provider = candidate
            return
        raise failure or AssertionError

    def features(self, pixels: Floats, depth: str) -> Floats:
        """One vector a cell, for pixels of mean 0 and sd 1 whose sides are whole cells."""
        width = pixels.shape[1]
        chunk = _CPU_CHUNK if self.provider == "cpu" else width
        overlap = DEPTHS[depth].padded_cells * _CELL
        parts = []
        for left in range(0, width, chunk):
            start = max(left - overlap, 0)
            block = np.ascontiguousarray(pixels[None, None, :, start : left + chunk + overlap])
            [[cells]] = self._sessions[depth].run(None, {"pixels": block})
            first = (left - start) // _CELL
            parts.append(cells[:, first : first + chunk // _CELL])
        return np.concatenate(parts, axis=1)


def _load(folder: Path, depth: str, provider: str) -> Any:
    path = model_path(folder, depth)
    if provider != "cpu":
        _prepare_gpu(provider)
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1  # Each inspector process has one core.
    options.log_severity_level = 4
    try:
        # onnxruntime prints its complaints, and then carries on with another provider.
        with contextlib.redirect_stdout(io.StringIO()):
            session = ort.InferenceSession(path, options, [_with_options(provider)])
    except Exception as error:  # onnxruntime's errors share no base class.
        if provider != "cpu":
            raise _unavailable(provider, str(error)) from error
        raise EdgedError(f"{path}: not a usable model. Run `edged model build`.") from error
    if session.get_providers()[0] != PROVIDERS[provider]:
        raise _unavailable(provider, "its libraries or a GPU are missing")
    session.disable_fallback()
    if provider != "cpu":
        try:  # Engines are built, and missing libraries found out, only at the first run.
            session.run(None, {"pixels": np.zeros((1, 1, 96, 4096), np.float32)})
        except Exception as error:
            raise _unavailable(provider, str(error)) from error
    return session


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


def _with_options(provider: str) -> tuple[str, dict[str, object]]:
    options: dict[str, dict[str, object]] = {
        "tensorrt": {
            # One engine for every tile shape; otherwise each new shape builds another.
            "trt_profile_min_shapes": "pixels:1x1x8x8",
            "trt_profile_opt_shapes": "pixels:1x1x96x4096",
            "trt_profile_max_shapes": "pixels:1x1x128x32768",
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
