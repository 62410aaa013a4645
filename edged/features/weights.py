"""VGG16's convolutions up to conv4_1, from the model hub or a local file, checksummed."""

import hashlib
import math
import tomllib
from dataclasses import dataclass
from http import HTTPStatus
from importlib.resources import files
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from edged.errors import EdgedError

TIMEOUT_S = 8
# Weights and biases up to conv2_2, which are all that the default model may ask for.
_SHALLOW_TENSORS = 8
_FLOAT32 = np.dtype("<f4")


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    offset: int
    sha256: str

    @property
    def size_bytes(self) -> int:
        return math.prod(self.shape) * _FLOAT32.itemsize


@dataclass(frozen=True)
class Manifest:
    source: str
    revision: str
    file: str
    licence: str
    tensors: tuple[Tensor, ...]


def read_manifest() -> Manifest:
    table = tomllib.loads(files("edged.features").joinpath("manifest.toml").read_text("utf-8"))
    rows = table.pop("tensors")
    tensors = tuple(Tensor(**row | {"shape": tuple(row["shape"])}) for row in rows)
    return Manifest(**table, tensors=tensors)


def load_weights(local: Path | None = None, deep: bool = True) -> dict[str, NDArray[np.float32]]:
    """Tensors by their torchvision names. `local` is any safetensors file that holds them.

    They end at conv2_2 unless `deep`, and also if `local` does.
    """
    manifest = read_manifest()
    weights: dict[str, NDArray[np.float32]] = {}
    for tensor in manifest.tensors[: None if deep else _SHALLOW_TENSORS]:
        data = _fetch(manifest, tensor) if local is None else _read(manifest, tensor, local)
        if data is None:
            if len(weights) == _SHALLOW_TENSORS:
                break
            raise _failure(manifest, local, f"it has no tensor {tensor.name}")
        if hashlib.sha256(data).hexdigest() != tensor.sha256:
            raise _failure(manifest, local, f"{tensor.name} has the wrong checksum")
        weights[tensor.name] = np.frombuffer(data, _FLOAT32).reshape(tensor.shape).copy()
    return weights


def _fetch(manifest: Manifest, tensor: Tensor) -> bytes:
    # Imported late: it is slow to load, and a loom that has its model never needs it.
    import huggingface_hub as hub

    url = hub.hf_hub_url(manifest.source, manifest.file, revision=manifest.revision)
    byte_range = {"Range": f"bytes={tensor.offset}-{tensor.offset + tensor.size_bytes - 1}"}
    # The hub's own readers retry for minutes when offline, so ask through its session directly.
    try:
        with hub.get_session().stream("GET", url, headers=byte_range, timeout=TIMEOUT_S) as reply:
            if reply.status_code == HTTPStatus.PARTIAL_CONTENT:
                return bytes(reply.read())
    except Exception as error:  # The HTTP library, and so its errors, vary with the hub's version.
        raise _failure(manifest, None, str(error) or type(error).__name__) from error
    raise _failure(manifest, None, f"the server answered a range read with {reply.status_code}")


def _read(manifest: Manifest, tensor: Tensor, path: Path) -> bytes | None:
    try:
        path.open("rb").close()  # safetensors reports every failure to open as a missing file.
        with safe_open(path, framework="numpy") as file:
            names = file.keys()
            if tensor.name not in names:
                return None
            stored = file.get_slice(tensor.name)
            if stored.get_dtype() != "F32" or tuple(stored.get_shape()) != tensor.shape:
                cause = f"{tensor.name} is not float32 of shape {tensor.shape}"
                raise _failure(manifest, path, cause)
            return bytes(file.get_tensor(tensor.name).tobytes())
    except OSError as error:
        raise _failure(manifest, path, error.strerror or str(error)) from error
    except SafetensorError as error:
        raise _failure(manifest, path, "it is not a complete safetensors file") from error


def _failure(manifest: Manifest, local: Path | None, cause: str) -> EdgedError:
    wanted = f"{manifest.file} from https://huggingface.co/{manifest.source}"
    if local is not None:
        return EdgedError(f"{local}: cannot use these weights: {cause}. Use {wanted}.")
    return EdgedError(
        f"Cannot download the VGG16 weights: {cause.rstrip('.')}. Check the internet connection, "
        f"or download {wanted} on another machine and give that file to `edged model build`."
    )
