"""Runs the feature networks on the best provider that really loads."""

import threading
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from edged.arrays import Floats
from edged.errors import EdgedError
from edged.features.blocks import block_starts, mean_weights, pieces
from edged.features.sessions import PROVIDERS, load_session, model_name
from edged.features.store import DEPTHS, LAYERS, ensure_deep_model, model_path, stride

# Columns at a time on the CPU, so that the activations stay in its cache.
_CPU_CHUNK = 256
_CELL = 4
_PIECE_PX = 256


class Network:
    """`provider` is the one in use, which under `auto` is the best that loaded.

    `name` tells the stock model from a fine-tuned one.
    """

    def __init__(self, folder: Path, provider: str = "auto") -> None:
        ort.set_default_logger_severity(4)
        self._folder, self._loading = folder, threading.Lock()
        self._layers: dict[str, Any] = {}
        failure = None
        for candidate in PROVIDERS if provider == "auto" else [provider]:
            try:
                self._sessions = {
                    depth: load_session(model_path(folder, depth), candidate) for depth in DEPTHS
                }
            except EdgedError as error:
                failure = error
                continue
            self.provider = candidate
            self.name = model_name(next(iter(self._sessions.values())))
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

    def block_features(self, pixels: Floats, layer: str, block_px: int) -> Floats:
        """(rows, columns, channels): block means of an unpruned layer, enlarged to the pixels.

        The pixels have mean 0 and sd 1, and any size. `blocks.block_starts` places the blocks.
        """
        session, step = self.load_layer(layer), stride(layer)
        # What the padding reaches, and one more value for the enlargement.
        halo = sum(stride(name) for name in LAYERS if name <= layer) + 2 * step
        counts = [len(block_starts(side, block_px)) for side in pixels.shape]
        result = np.empty((counts[0], counts[1], session.get_outputs()[0].shape[1]), np.float32)
        axes = (pieces(side, block_px, _PIECE_PX, halo, step) for side in pixels.shape)
        for rows, columns in product(*axes):
            window = np.ascontiguousarray(pixels[rows.pixels, columns.pixels], np.float32)
            [[maps]] = session.run(None, {"pixels": window[None, None]})
            down = mean_weights(rows, maps.shape[1], step)
            across = mean_weights(columns, maps.shape[2], step)
            result[rows.blocks, columns.blocks] = (down @ maps @ across.T).transpose(1, 2, 0)
        return result

    def load_layer(self, layer: str) -> Any:
        """Loads the unpruned network as far as `layer`, once. Call it early to fail early."""
        with self._loading:
            if layer not in self._layers:
                path = ensure_deep_model(self._folder, self.name)
                session = load_session(path, self.provider, layer)
                if model_name(session) != self.name:
                    raise EdgedError(
                        f"{path}: belongs to the model {model_name(session)!r}, but the file "
                        f"beside it to {self.name!r}. Copy both files from one model's folder."
                    )
                self._layers[layer] = session
            return self._layers[layer]
