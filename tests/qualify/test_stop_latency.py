"""From the delivery of the line that meets a stop rule to the stop register, read by mbpoll."""

import bisect
import re
import subprocess
import sys
import threading
import time

import numpy as np

from edged.simulator import Cloth, Fault, Loom
from tests.support import daemon
from tests.support.daemon import journal, replay, running, save, write_config
from tests.support.ports import free_port

STOPS = 100
MM_PER_LINE = 0.2
SPEED_M_PER_MIN = 10
LINE_S = MM_PER_LINE / (SPEED_M_PER_MIN * 1000 / 60)
RULE_LINES = 100
FAULT_LINES = 130
FIRST_LINE = 2000
# Odd, so that the rule is met at every place within a tile.
PERIOD_LINES = 541

# The real daemon, with a camera that notes when it hands each frame over.
NOTING_DELIVERIES = """
import sys, time
from edged.camera.replay import ReplaySource
from edged.cli import main
notes, frames = open(sys.argv.pop(1), "w", buffering=1), ReplaySource.frames
def noted(*arguments):
    for frame in frames(*arguments):
        print(frame.first_line + len(frame.pixels), time.monotonic(), file=notes)
        yield frame
ReplaySource.frames = noted
main()
"""


def poll_and_acknowledge(poller, mbpoll, first_read):
    for line in poller.stdout:
        if (match := re.match(r"\[(\d)\]:\s+(\d+)", line)) and match[1] == "2":
            requested = match[2] == "1"
        elif match and match[1] == "4" and requested and int(match[2]) not in first_read:
            first_read[int(match[2])] = time.monotonic()
            command = [*mbpoll, "-r", "5", match[2]]
            threading.Timer(0.1, subprocess.run, [command], {"capture_output": True}).start()


def test_a_broken_end_sets_the_stop_register_in_time(tmp_path):
    faults = [
        Fault("broken_end", 40 + 47 * n % 240, FIRST_LINE + n * PERIOD_LINES, 5, FAULT_LINES)
        for n in range(STOPS)
    ]
    cloth = Loom(Cloth("plain", 320), faults=faults).lines(0, faults[-1].y + 1500)
    camera = replay(
        save(tmp_path / "roll.png", cloth), speed_m_per_min=SPEED_M_PER_MIN, lines_per_frame=4
    )
    port, notes, first_read = free_port(), tmp_path / "deliveries", {}
    config = write_config(
        tmp_path,
        camera,
        plc={"modbus": {"listen": f"127.0.0.1:{port}"}},
        stops={"warp_longer_than_mm": RULE_LINES * MM_PER_LINE},
    )
    command = [sys.executable, "-c", NOTING_DELIVERIES, notes]
    mbpoll = ["mbpoll", "-0", "-p", str(port), "127.0.0.1"]
    polling = ["stdbuf", "-oL", *mbpoll, "-r", "2", "-c", "3", "-l", "11"]
    with (
        running(config, command=command) as edged,
        subprocess.Popen(
            polling, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as poller,
    ):
        plc = threading.Thread(target=poll_and_acknowledge, args=(poller, mbpoll, first_read))
        plc.start()
        try:
            assert edged.wait(daemon.PATIENCE_S) == 0
        finally:
            poller.kill()
            plc.join()

    frame_ends, delivered = np.loadtxt(notes).T
    starts = {one["id"]: one["y_mm"] / MM_PER_LINE for one in journal(config, "defect")}
    delays = {}
    for stop in journal(config, "stop", "requested"):
        fault = faults[round((starts[stop["defect"]] - FIRST_LINE) / PERIOD_LINES)]
        frame = bisect.bisect_right(frame_ends, fault.y + RULE_LINES)
        delays.setdefault(fault, first_read[stop["number"]] - delivered[frame])
    median, p99, worst = 1000 * np.percentile(list(delays.values()), [50, 99, 100])
    allowed = 1000 * 100 * LINE_S + 250
    print(
        f"\n{len(delays)} stops at {SPEED_M_PER_MIN} m/min: median {median:.0f} ms, "
        f"99th percentile {p99:.0f} ms, worst {worst:.0f} ms; {allowed:.0f} ms allowed"
    )
    assert len(delays) == STOPS
    assert p99 <= allowed
