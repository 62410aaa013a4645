"""A run's figures in plain words."""

from collections.abc import Iterator
from typing import Any

from edged.daemon.backlog import HEADROOM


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
