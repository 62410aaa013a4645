"""What processes use of the machine, as Linux and the NVIDIA driver count it."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path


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
