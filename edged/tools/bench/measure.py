"""Measures one run: the throughput at full speed, then the latency at half of it."""

import os
import subprocess
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from edged.cloth.strips import HALO
from edged.config.schema.defaults import usable_cores
from edged.daemon.grabber import HEADROOM
from edged.tools.bench.daemon import Daemon
from edged.tools.bench.plan import Plan
from edged.tools.bench.source import LoopSource
from edged.util.tuning import release_memory

Figures = dict[str, Any]

_FLAT_OUT_SHARE = 0.6
# A full queue would only measure its own length.
_PACED_SHARE = 0.5
_FEWEST_TILES = 8
# Many inspectors finish together, and one such burst would pass for a great speed.
_FEWEST_REFILLS = 3


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory_mb(pids: Iterable[int]) -> float:
    """Proportional set size, which counts shared pages once."""
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(text.partition("\nPss:")[2].split()[0]) for text in rollups) * 1024 / 1e6


def gpu_memory_mb() -> float | None:
    """Of all programs, since in a container the driver cannot tell which are ours."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    try:
        used = subprocess.run(query, capture_output=True, check=True, timeout=30).stdout
        return round(sum(map(float, used.split())) * 2**20 / 1e6)
    except (OSError, ValueError, subprocess.SubprocessError):  # A Jetson has no such figure.
        return None


def measure(plan: Plan, seconds: float) -> Figures:
    source = LoopSource(plan.loop, plan.frame_lines)
    release_memory()  # What weaving the cloth took is not the daemon's.
    with (
        TemporaryDirectory(prefix="edged-bench-") as folder,
        closing(Daemon(plan.config_in(Path(folder)), source)) as daemon,
    ):
        _warm_up(plan, daemon, source)
        providers = [daemon.provider]
        early = None if daemon.provider == "cpu" else gpu_memory_mb()
        speed = _flat_out(plan, daemon, source, seconds * _FLAT_OUT_SHARE)
        providers.append(daemon.provider)
        # This process too, since it shares the daemon's libraries and would hide part of them.
        memory = memory_mb([os.getpid(), *daemon.stages().values()])
        latency = _paced(
            plan, daemon, source, speed["lines_per_s"], seconds * (1 - _FLAT_OUT_SHARE)
        )
        late = None if early is None else gpu_memory_mb()
        daemon.stages()  # It refuses a run in which a process was replaced.
    camera, needed = plan.loom.cameras[0], plan.needed_m_per_min
    return {
        "cloth": plan.cloth,
        "width_px": plan.loop.shape[1],
        "width_from": plan.width_from,
        "mm_per_pixel": camera.mm_per_pixel,
        "mm_per_line": camera.mm_per_line,
        "method": plan.inspection.method,
        "provider": ", then ".join(dict.fromkeys(providers)),
        "inspectors": plan.inspection.inspectors,
        "tile_lines": plan.tile_lines,
        "frame_lines": plan.frame_lines,
        "cores": usable_cores(),
        **speed,
        "needed_m_per_min": needed,
        "times_needed": needed and round(speed["m_per_min"] / needed, 2),
        "latency": latency,
        "memory_mb": round(memory),
        "gpu_memory_mb": None if early is None else {"early": early, "late": late},
        "laps": round(daemon.line / len(plan.loop), 1),
        "defects": dict(daemon.defects),
        "alarms": dict(daemon.alarms),
    }


def _warm_up(plan: Plan, daemon: Daemon, source: LoopSource) -> None:
    daemon.wait(lambda: daemon.state, "the daemon to start")
    source.pace.begun = True
    daemon.wait(lambda: daemon.state == "inspecting", "a style to be taught")
    if (wanted := plan.inspection.provider) != "auto":
        daemon.wait(lambda: daemon.provider == wanted, f"{wanted} to take over")
    # Tiles that were under way during teaching are scored by the judge, not by the inspectors.
    steady = source.pace.fed + plan.inspection.inspectors * plan.tile_lines
    daemon.wait(lambda: daemon.line >= steady, "the first tiles")


def _flat_out(plan: Plan, daemon: Daemon, source: LoopSource, seconds: float) -> Figures:
    stages, began = daemon.stages(), time.monotonic()
    before = {name: cpu_seconds(pid) for name, pid in stages.items()}

    def timed() -> list[tuple[float, int]]:
        return [each for each in daemon.judged if each[0] >= began]

    fed = source.pace.fed
    enough = fed + _FEWEST_REFILLS * (fed - daemon.line)
    daemon.wait(lambda: daemon.line >= enough and len(timed()) > _FEWEST_TILES, "tiles", seconds)
    used: Counter[str] = Counter()
    for name, pid in daemon.stages().items():
        used.update({name.partition("-")[0]: cpu_seconds(pid) - before[name]})
    busy = used.total() / (time.monotonic() - began)
    # Verdicts come in bursts, which would sway a rate taken from the two ends alone.
    times, lines = np.transpose(timed())
    lines_per_s = float(np.polyfit(times - began, lines, 1)[0])
    return {
        "lines_per_s": round(lines_per_s, 1),
        "mpx_per_s": round(lines_per_s * plan.loop.shape[1] / 1e6, 3),
        "m_per_min": _m_per_min(plan, lines_per_s),
        "busy_cores": round(busy, 2),
        "cpu_share": {name: round(each / (used.total() or 1), 3) for name, each in used.items()},
    }


def _paced(plan: Plan, daemon: Daemon, source: LoopSource, most: float, seconds: float) -> Figures:
    pace = source.pace
    queue_s = (pace.fed - daemon.line) / most
    pace.from_line, pace.from_s = pace.fed, time.monotonic() + queue_s
    pace.lines_per_s = most * _PACED_SHARE
    first = pace.fed + plan.frame_lines

    def delays() -> list[float]:
        return [at - source.due(line + HALO) for at, line in daemon.judged if line > first]

    daemon.wait(lambda: len(delays()) >= _FEWEST_TILES, "tiles", queue_s + seconds)
    milliseconds = np.percentile(delays(), [50, 95, 99, 100]) * 1000
    names = "p50_ms", "p95_ms", "p99_ms", "max_ms"
    return {
        "at_m_per_min": _m_per_min(plan, pace.lines_per_s),
        "tiles": len(delays()),
        **dict(zip(names, milliseconds.round(1).tolist(), strict=True)),
    }


def _m_per_min(plan: Plan, lines_per_s: float) -> float:
    return round(lines_per_s * plan.loom.cameras[0].mm_per_line * 60 / 1000, 3)


def describe(run: dict[str, Any]) -> Iterator[str]:
    latency, gpu = run["latency"], run["gpu_memory_mb"]
    shares = sorted(run["cpu_share"].items(), key=lambda share: -share[1])
    rows = {
        "Cloth": "{cloth}, {mm_per_pixel:g} by {mm_per_line:g} mm a pixel".format_map(run),
        "Width": "{width_px} px, from {width_from}".format_map(run),
        "Detector": "{method} on {provider}; inspectors {inspectors}, tiles of {tile_lines} lines, "
        "frames of {frame_lines}".format_map(run),
        "Throughput": "{mpx_per_s:.2f} Mpx/s, {m_per_min:.2f} m/min".format_map(run),
        "Latency": "median {p50_ms:.0f} ms, 95% {p95_ms:.0f}, 99% {p99_ms:.0f}, "
        "most {max_ms:.0f}, over {tiles} tiles at {at_m_per_min:.2f} m/min".format_map(latency),
        "CPU": "{busy_cores:.1f} of {cores} cores busy: ".format_map(run)
        + ", ".join(f"{name} {share:.0%}" for name, share in shares),
        "Memory": f"{run['memory_mb']} MB in all processes",
        "GPU memory": gpu and "{early} MB early, {late} MB late".format_map(gpu),
        "Defects": f"{_counted(run['defects'])} in {run['laps']:g} laps of the cloth",
        "Alarms": _counted(run["alarms"]),
    }
    yield from (f"{name:<12}{row}" for name, row in rows.items() if row)
    yield ""
    yield f"This computer can inspect such cloth at up to {run['m_per_min']:.2f} m/min."
    if needed := run["needed_m_per_min"]:
        times = run["times_needed"]
        yield f"That is {times:.2f} times the config's {needed:g} m/min: {_verdict(times)}"


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"


def _verdict(times: float) -> str:
    if times >= HEADROOM:
        return "fast enough."
    return (
        f"{'too slow' if times < 1 else 'too little to spare'}. It needs {HEADROOM:g} times. "
        "Close other programs, or use more cores, an NVIDIA GPU, larger pixels or slower cloth."
    )
