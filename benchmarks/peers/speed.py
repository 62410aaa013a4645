"""Times a peer in each runtime, as one process a core, at the settings that suit it best."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.peers.models import TILE, Detector, with_quick_blur

BATCHES = 1, 4, 16
_TRIAL_S = 0.2
_SAMPLE_TILE = 24  # One that was not taught from.
_FORK = multiprocessing.get_context("fork")

Run = Callable[[np.ndarray], np.ndarray]
Settings = Iterator[tuple[str, int, Run]]


def _pytorch(detector: Detector, _: Path) -> Settings:
    def run(tiles: np.ndarray, half: bool) -> np.ndarray:
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=half):
            return detector(torch.from_numpy(tiles)).float().numpy()

    detector.model.feature_extractor.to(memory_format=torch.channels_last)
    for batch in BATCHES[:2]:
        yield "f32", batch, lambda tiles: run(tiles, False)
        yield "bf16", batch, lambda tiles: run(tiles, True)


def _onnx_runtime(_: Detector, export: Path) -> Settings:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(export, options, ["CPUExecutionProvider"])
    for batch in BATCHES[:2]:
        yield "f32", batch, lambda tiles: session.run(None, {"tiles": tiles})[0]


def _openvino(_: Detector, export: Path) -> Settings:
    import openvino

    core = openvino.Core()
    for batch in BATCHES:
        model = core.read_model(export)
        model.reshape([batch, TILE, TILE])
        # It takes bf16 by itself where the CPU has it.
        compiled = core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1})
        precision = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        yield precision, batch, lambda tiles, compiled=compiled: compiled(tiles)[0]


RUNTIMES = {"PyTorch": _pytorch, "ONNX Runtime": _onnx_runtime, "OpenVINO": _openvino}


@dataclass(frozen=True)
class Speed:
    name: str
    mpx_per_s: dict[str, float]
    mpx_per_cpu_s: float
    error: float
    """Of its maps against those of anomalib in fp32, relative and root mean square."""
    work: "_Work"

    def again(self, cloth: str, seconds: float) -> float:
        """Mpx/s on one cloth, timed afresh."""
        work = replace(self.work, seconds=seconds, timed=[cloth])
        return float(sum(rates[0] for _, rates, *_ in work.on_every_core()))


def speeds(
    name: str, model: torch.nn.Module, cloths: dict[str, np.ndarray], seconds: float, folder: Path
) -> Iterator[Speed]:
    """In each runtime as anomalib ships it, and then with the quicker blur."""
    sample = torch.from_numpy(next(iter(cloths.values()))[_SAMPLE_TILE][None])
    with torch.no_grad():
        truth = Detector(model)(sample).numpy()
    for altered in (False, True):
        export, axes = folder / f"{name}-{altered}.onnx", {"tiles": {0: "batch"}}
        detector = Detector(with_quick_blur(model) if altered else model).eval()
        torch.onnx.export(
            detector, (sample,), export, input_names=["tiles"], dynamic_axes=axes, dynamo=False
        )
        for title, runtime in RUNTIMES.items():
            work = _Work(runtime, detector, export, cloths, truth, seconds, list(cloths))
            settings, rates, cpu_rates, errors = zip(*work.on_every_core(), strict=True)
            work.setting = precision, batch = settings[0]
            label = f"{name}{', quick blur' * altered}, {title} {precision}, batch {batch}"
            totals = dict(zip(cloths, np.sum(rates, axis=0).tolist(), strict=True))
            yield Speed(label, totals, float(np.mean(cpu_rates)), max(errors), work)


@dataclass
class _Work:
    runtime: Callable[[Detector, Path], Settings]
    detector: Detector
    export: Path
    cloths: dict[str, np.ndarray]
    truth: np.ndarray
    seconds: float
    timed: list[str]
    setting: tuple[str, int] | None = None
    """The precision and the batch size, once the best have been found."""

    def on_every_core(self) -> list[tuple]:
        global _work  # A fork inherits it, where an argument would have to be pickled.
        cores, _work = sorted(os.sched_getaffinity(0)), self
        self.together = _FORK.Barrier(len(cores), timeout=300)
        with ProcessPoolExecutor(len(cores), _FORK) as pool:
            return list(pool.map(_on_core, cores))


def _on_core(core: int) -> tuple:
    os.sched_setaffinity(0, {core})
    first = next(iter(_work.cloths.values()))

    def trial(setting: tuple[str, int, Run]) -> float:
        _, batch, run = setting
        run(first[:batch])
        return _rates(run, batch, first, _TRIAL_S)[1]

    settings = _work.runtime(_work.detector, _work.export)
    precision, batch, run = max(
        (it for it in settings if _work.setting in (None, it[:2])), key=trial
    )
    maps = run(first[_SAMPLE_TILE:][:batch])
    error = np.linalg.norm(maps[:1] - _work.truth) / np.linalg.norm(_work.truth)
    _work.together.wait()
    rates = np.array([_rates(run, batch, _work.cloths[it], _work.seconds) for it in _work.timed])
    return (precision, batch), rates[:, 0], rates[:, 1].mean(), float(error)


def _rates(run: Run, batch: int, tiles: np.ndarray, seconds: float) -> tuple[float, float]:
    """Megapixels a second, by the clock and by CPU time."""
    began, cpu, count = time.perf_counter(), time.process_time(), 0
    while (elapsed := time.perf_counter() - began) < seconds:
        run(tiles.take(range(count, count + batch), axis=0, mode="wrap"))
        count += batch
    megapixels = count * TILE * TILE / 1e6
    return megapixels / elapsed, megapixels / (time.process_time() - cpu)
