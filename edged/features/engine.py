"""Builds a TensorRT engine into the cache, in a process of its own, since that takes minutes."""

import fcntl
import subprocess
import sys
from pathlib import Path

from edged.features.graphs import feature_graph, read_model
from edged.features.providers import ENGINES, engine_folder, load_session, prepare_gpu


def start_build(model: Path) -> "subprocess.Popen[bytes]":
    """It exits with 0 once the engine is in the cache, which is soon if it already was."""
    command = [sys.executable, "-m", "edged.features.engine", str(model)]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def _build(model: Path) -> None:
    ENGINES.mkdir(parents=True, exist_ok=True)
    with (ENGINES / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Every inspector asks, and one builds.
        prepare_gpu("tensorrt")
        graph, _ = feature_graph(read_model(model).narrow, "fp16")
        engine_folder(graph).mkdir(exist_ok=True)
        load_session(graph, "tensorrt")


if __name__ == "__main__":
    _build(Path(sys.argv[1]))
