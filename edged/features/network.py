"""Runs the feature networks on the best provider that really loads."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime as ort
import structlog

from edged.errors import EdgedError
from edged.features.blocks import block_starts, mean_weights, pieces
from edged.features.engine import start_build
from edged.features.export import cut_after
from edged.features.graphs import (
    CELL,
    FEATURE_REACH_PX,
    GREY,
    Precision,
    feature_graph,
    peak_graph,
    peak_inputs,
    peak_reach,
    read_model,
    saliency_graph,
)
from edged.features.layers import narrowed
from edged.features.names import LAYERS, MODEL_NAME, NAME_KEY, model_path, stride
from edged.features.providers import (
    PROVIDERS,
    check_features,
    check_scoring,
    has_gpu,
    load_session,
    prepare_gpu,
    unavailable,
)
from edged.features.store import ensure_deep_model
from edged.util.arrays import Floats, Pixels, bands

# Pixels at a time on the CPU, so that the activations stay in its cache.
_CPU_PIXELS, _CPU_CELLS = 48_000, 2048
# On a GPU each new shape costs a plan, so widths are rounded up.
_GPU_CHUNK, _GPU_WIDTH_STEP = 16_384, 512
_PIECE_PX = 256


@dataclass(frozen=True)
class Features:
    """(row, column, channel), kept as the network gives them. Indexing gives true values."""

    raw: Pixels | Floats
    steps: Floats
    """What 1 stands for in each channel."""

    def __getitem__(self, cells: Any) -> Floats:
        return np.asarray(self.raw[cells] * self.steps)

    def take(self, cells: np.ndarray) -> Floats:
        """The true values of cells that are numbered row by row. It is quicker than indexing."""
        values = self.raw.reshape(-1, len(self.steps)).take(cells, axis=0).astype(np.float32)
        values *= self.steps
        return values


class Network:
    """`provider` is the one chosen, which under `auto` is the best that loaded.

    `running_on` differs from it while a TensorRT engine is being built. `name` tells the stock
    model from a fine-tuned one.
    """

    def __init__(
        self, folder: Path, provider: str = "auto", precision: Precision | None = None
    ) -> None:
        ort.set_default_logger_severity(4)
        self._folder, self._loading = folder, threading.Lock()
        self._layers: dict[str, Any] = {}
        self._other_features = lru_cache(1)(self._load_features)
        self._open_peak_session = lru_cache(2)(self._load_peaks)
        self._peak_session = lru_cache(2)(self._take_kernel)
        self._saliency_session = lru_cache(2)(self._load_saliency)
        self._model = read_model(path := model_path(folder, "conv1_2"))
        self.name, self.first_channels = self._model.name, self._model.first_channels
        candidates = list(PROVIDERS) if provider == "auto" else [provider]
        refusal = ""
        for self.provider in candidates:
            self._precision = precision or ("int8" if self.provider == "cpu" else "fp16")
            self._graph, self._steps = feature_graph(self._model.narrow, self._precision)
            try:
                if self.provider != "cpu":
                    prepare_gpu(self.provider)
                self._run_on(self._plain_provider)
                break
            except EdgedError as error:
                if self.provider == candidates[-1]:
                    raise
                refusal = str(error)
        self.unused_gpu = refusal if refusal and self.provider == "cpu" and has_gpu() else ""
        """Why `auto` runs on the CPU, if the computer has a GPU."""
        self._build = start_build(path) if self.provider == "tensorrt" else None

    @property
    def _plain_provider(self) -> str:
        """For what is not worth an engine."""
        return "cuda" if self.provider == "tensorrt" else self.provider

    def features(
        self, picture: Pixels, rows: slice = slice(None), first_channels: Sequence[int] = ()
    ) -> Features:
        """For these rows of cells of a picture `as_bytes`, whose sides are whole cells.

        `first_channels` are a style's. By default they are those that a new style gets.
        """
        if self._build and self._build.poll() is not None:
            self._take_engine()
        session, steps = self._session, self._steps
        if first_channels and tuple(first_channels) != self.first_channels:
            session, steps = self._other_features(tuple(first_channels))
        lines = _lines(picture, rows, FEATURE_REACH_PX)
        parts = [
            session.run(None, {"pixels": block})[0][0, :, inner]
            for block, inner in self._chunks(lines, 1, _CPU_PIXELS)
        ]
        return Features(np.concatenate(parts, axis=1), steps)

    def saliency(
        self, features: Features, usual: Floats, directions: Floats, weights: Floats, starts: Floats
    ) -> Floats:
        """Of each cell's difference from its column's `usual`, by `lowrank.warm.Tangents`."""
        raw, session = features.raw, self._saliency_session(features.raw.dtype)
        model = {"directions": directions * features.steps[:, None], "weights": weights}
        model |= {"usual": usual / features.steps, "starts": starts}
        most = _CPU_CELLS if self.provider == "cpu" else raw.size
        parts = [session.run(None, model | {"features": raw[rows]})[0] for rows in bands(raw, most)]
        return np.concatenate(parts).reshape(raw.shape[:2])

    def peaks(
        self, picture: Pixels, kernel: Floats, rows: slice = slice(None), lasting: bool = False
    ) -> Floats:
        """(2, row, column): each cell's highest response to the kernel, and to its negative.

        A `lasting` kernel gets its own graph, which is slow to load and twice as fast to run.
        """
        side = len(kernel)
        session, weights = self._peak_session(kernel.astype(np.float32).tobytes(), side, lasting)
        lines = _lines(picture, rows, reach := peak_reach(side))
        parts = [
            session.run(None, weights | {"pixels": block})[0][:, inner].swapaxes(1, 2)
            for block, inner in self._chunks(lines, -(-reach // CELL), 5 * _CPU_PIXELS)
        ]
        return np.ascontiguousarray(np.concatenate(parts, axis=2))

    def _chunks(
        self, picture: Pixels, reach: int, cpu_pixels: int
    ) -> Iterator[tuple[Pixels, slice]]:
        """Each block of columns, and the cells of it that count."""
        on_cpu, columns = self.provider == "cpu", picture.shape[1] // CELL
        most = max(cpu_pixels // len(picture), 128) if on_cpu else _GPU_CHUNK
        step = -(-columns // -(-columns * CELL // most))
        for left in range(0, columns, step):
            start, right = max(left - reach, 0), min(left + step, columns)
            block = picture[:, start * CELL : (right + reach) * CELL]
            block = _padded(block, 0, 0, 0 if on_cpu else -block.shape[1] % _GPU_WIDTH_STEP)
            yield block[None, None], slice(left - start, right - start)

    def _load_features(self, kept: Sequence[int]) -> tuple[Any, Floats]:
        graph, steps = feature_graph(narrowed(self._model.layers, kept), self._precision)
        return load_session(graph, self._plain_provider), steps

    def _load_peaks(self, side: int, fixed: dict[str, Any] | None = None) -> Any:
        graph = peak_graph(side, self._precision, fixed)
        return load_session(graph, self._plain_provider, plain=True)

    def _take_kernel(self, kernel: bytes, side: int, lasting: bool) -> tuple[Any, dict[str, Any]]:
        """A session, and what it needs beside the pixels."""
        inputs = peak_inputs(np.frombuffer(kernel, np.float32).reshape(side, side), self._precision)
        if lasting:
            return self._load_peaks(side, inputs), {}
        return self._open_peak_session(side), inputs

    def _load_saliency(self, features: np.dtype[Any]) -> Any:
        # Saliency lies in the features' smallest directions, which rounding would lose.
        return load_session(saliency_graph(features), self._plain_provider, plain=True)

    def _run_on(self, provider: str) -> None:
        session = load_session(self._graph, provider)
        if provider != "cpu":
            check_features(session, provider, self._model.narrow, self._steps)
        if provider == "cuda":
            check_scoring(provider, self._precision)
        self._session, self.running_on = session, provider

    def _take_engine(self) -> None:
        with self._loading:
            build, self._build = self._build, None
            try:
                if build and build.returncode:
                    raise unavailable("tensorrt", "its engine could not be built")
                if build:
                    self._run_on("tensorrt")
            except EdgedError as error:
                structlog.get_logger().error("going on with CUDA", cause=str(error))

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
                session = load_session(cut_after(path, layer), self._plain_provider)
                name = session.get_modelmeta().custom_metadata_map.get(NAME_KEY, MODEL_NAME)
                if name != self.name:
                    raise EdgedError(
                        f"{path}: belongs to the model {name!r}, but the file "
                        f"beside it to {self.name!r}. Copy both files from one model's folder."
                    )
                self._layers[layer] = session
            return self._layers[layer]


def _lines(picture: Pixels, rows: slice, reach_px: int) -> Pixels:
    first, last, _ = rows.indices(len(picture) // CELL)
    top, bottom = first * CELL - reach_px, last * CELL + reach_px
    lacking = max(-top, 0), max(bottom - len(picture), 0)
    lines = picture[max(top, 0) : bottom]
    return _padded(lines, *lacking, 0) if any(lacking) else lines


def _padded(picture: Pixels, above: int, below: int, right: int) -> Pixels:
    border = above, below, 0, right
    return np.asarray(cv2.copyMakeBorder(picture, *border, cv2.BORDER_CONSTANT, value=(GREY,)))
