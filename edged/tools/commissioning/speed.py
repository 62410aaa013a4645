"""Times the real detector on a camera's own lines, and compares that with the loom's speed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edged.cloth.flattener import Flattener
from edged.cloth.strips import HALO, Strip
from edged.config import Camera
from edged.config.schema.loom import MOST_INSPECTORS
from edged.daemon.grabber import HEADROOM
from edged.detect.decide.lines import RunningLineFinder
from edged.detect.detector import inspect_tile
from edged.detect.params import Learning
from edged.detect.settings import Settings
from edged.detect.style.adaptation import Adaptation
from edged.detect.style.learning import learn
from edged.features.network import Network
from edged.util.arrays import Pixels
from edged.util.check import Check, judged

# Enough for two refits of the style.
_TIMED_TILES = 16


@dataclass(frozen=True)
class Cost:
    """Seconds a line in each stage of the daemon."""

    grabber: float
    inspector: float
    judge: float


def measure_cost(pixels: Pixels, network: Network, settings: Settings) -> Cost:
    count = settings.tile_lines
    lines = np.take(pixels, np.arange(Learning.FIRST_TILES * count + 2 * HALO), axis=0, mode="wrap")
    flattener = Flattener()

    def strip(number: int) -> Strip:
        top = number % Learning.FIRST_TILES * count
        return Strip(number * count, count, HALO, HALO, lines[top : top + count + 2 * HALO])

    examples = [flattener.flatten(strip(number)) for number in range(Learning.FIRST_TILES)]
    budget = settings.budget(examples[0].columns)
    style, _ = learn(examples, network, settings.pinhole_px, budget, settings.method)
    adaptation = Adaptation(style, settings, examples[0].columns)
    finder, times = RunningLineFinder(settings.mm_per_line), []
    for number in range(Learning.FIRST_TILES, Learning.FIRST_TILES + _TIMED_TILES):
        start = time.perf_counter()
        tile = flattener.flatten(strip(number))
        flattened = time.perf_counter()
        verdict = inspect_tile(tile, adaptation.style, network)
        inspected = time.perf_counter()
        adaptation.add(tile, verdict)
        finder.add(tile, verdict.warp, verdict.findings, budget)
        times.append(np.diff([start, flattened, inspected, time.perf_counter()]))
    return Cost(*map(float, np.mean(times, axis=0) / count))


def line_rate(camera: Camera, measured: float | None) -> float | None:
    """The higher of what was seen and what the config asks for."""
    speed = getattr(camera, "speed_m_per_min", None)
    paced = speed * 1000 / 60 / camera.mm_per_line if isinstance(speed, int | float) else None
    return max(filter(None, [measured, paced, getattr(camera, "line_rate_hz", None)]), default=None)


def speed(
    costs: Sequence[Cost], needed: float | None, mm_per_line: float, inspectors: int, cores: int
) -> Check:
    """`costs` has one entry a camera, and `needed` is in lines a second."""
    grabber, inspector, judge = np.sum([(c.grabber, c.inspector, c.judge) for c in costs], axis=0)
    # The grabber and the judge are one process each, and all stages share the cores.
    others = max(grabber, judge, (grabber + inspector + judge) / cores)
    most = float(1 / max(others, inspector / inspectors))
    to_m_per_min = mm_per_line * 60 / 1000
    message = (
        f"With {inspectors} inspector{'s' * (inspectors > 1)} it can inspect about "
        f"{most * to_m_per_min:.3g} m/min ({most:.0f} lines a second)."
    )
    if needed is None:
        return judged("speed", f"{message} The source waits for it.", lines_per_s=most)
    spare = most / needed
    message += f" That is {spare:.2f} times the camera's {needed * to_m_per_min:.3g} m/min."
    remedy = ""
    if spare < HEADROOM:
        enough = int(np.ceil(inspector * needed * HEADROOM))
        remedy = f"It needs {HEADROOM:g} times. " + (
            f"Set inspection.inspectors to {enough}."
            if others * needed * HEADROOM <= 1 and enough <= MOST_INSPECTORS
            else "Close other programs and try again. If it stays short, use a faster computer or "
            "an NVIDIA GPU, a higher inspection.tile_lines, larger pixels, or slower cloth."
        )
    return judged("speed", message, remedy, lines_per_s=most, needed=needed, spare=spare)
