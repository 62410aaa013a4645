"""Starting, restarting and standing, with a stored style, Modbus, the panel and a long journal."""

import json
import os
import signal
import statistics
import time
from urllib.request import Request, urlopen

import numpy as np
import psutil
import pytest
import zmq

from edged.config import load_config
from edged.simulator import Cloth, Loom
from edged.web.access import OWN_HEADER
from tests.qualify.scale import USUAL_DEFECTS, timed, write_journal
from tests.support.daemon import edged, replay, running, save, write_config
from tests.support.ports import free_port

IDLE_S = 6
HUGE_DEFECTS = 100_000


def outputs():
    modbus, panel = ({"listen": f"127.0.0.1:{free_port()}"} for _ in range(2))
    return {"plc": {"modbus": modbus}, "panel": panel}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loom")
    write_journal(folder / "state", 1_000_000, huge=HUGE_DEFECTS, latest=USUAL_DEFECTS)
    camera = {"type": "simulator", "faults_per_m": 0, "length_m": 1, "speed_m_per_min": "max"}
    assert edged("run", config := write_config(folder, camera)).returncode == 0  # Teaches a style.
    assert edged("rolls", config, timeout=600).returncode == 0  # Makes the records, once.
    return folder


@pytest.fixture
def statuses():
    """Waits for a status that meets a condition, and returns it."""
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.rcvtimeo, socket.linger = 30_000, 0
        socket.subscribe(b"status")

        def wait(condition):
            while not condition(status := json.loads(socket.recv_multipart()[1])):
                pass
            return status

        yield lambda config: socket.connect(load_config(config).events.publish) and wait


@pytest.mark.parametrize("lanes", [10, 100])
def test_help_and_check_answer_in_half_a_second(tmp_path, lanes):
    stops = {"ignore_lanes": [{"from_mm": n, "to_mm": n + 1} for n in range(lanes)]}
    config = write_config(tmp_path, {"type": "simulator"}, stops=stops, **outputs())
    print()
    for arguments in (["--help"], ["check", config]):
        assert statistics.median(timed(*arguments) for _ in range(3)) < 0.5


def test_a_restart_is_inspecting_within_3_s(folder, statuses):
    camera = {"type": "simulator", "faults_per_m": 0, "speed_m_per_min": 10}
    config = write_config(folder, camera, **outputs())
    wait, began = statuses(config), time.perf_counter()
    with running(config) as daemon:

        def judging(first):
            moved = wait(lambda status: status["position_mm"] > first["position_mm"])
            assert moved["state"] == "inspecting"
            return time.perf_counter() - began

        start_s = judging(wait(bool))
        spent_s = sum(map(cpu_s, [psutil.Process(daemon.pid), *daemon.children()]))
        began = time.perf_counter()
        os.kill(daemon.pid_of("judge"), signal.SIGKILL)
        kill_s = judging(wait(lambda status: "restarted" in status["alarms"]))
        print(f"\nTo a status with cloth judged: {start_s:.2f} s, and {spent_s:.2f} s CPU in all")
        print(f"After kill -9 of the judge: {kill_s:.2f} s")
        site = f"http://{load_config(config).panel.listen}"
        for roll, count in {"latest": USUAL_DEFECTS, "huge": HUGE_DEFECTS}.items():
            began = time.perf_counter()
            for path in ("", "api/state", f"api/roll?roll={roll}"):
                with urlopen(Request(f"{site}/{path}", headers={OWN_HEADER: "1"})) as reply:
                    body = reply.read()
            load_s = time.perf_counter() - began
            print(f"The panel's page, state and roll of {count} defects: {load_s:.3f} s")
            assert len(json.loads(body)["defects"]["id"]) == count
    assert max(start_s, kill_s) < 3


@pytest.mark.parametrize("encoder", [True, False])
def test_a_standing_loom_takes_under_2_percent_of_a_core(folder, statuses, encoder):
    """With an encoder no lines come. Without, the same line comes 42 times a second."""
    if encoder:
        camera = {"type": "simulator", "speed_m_per_min": 0.001}
    else:
        line = Loom(Cloth(width=1024)).lines(0, 1)
        noisy = line + np.random.default_rng(0).normal(0, 1.5, (4000, 1024))
        still = save(folder / "still.png", noisy.clip(0, 255).astype(np.uint8))
        camera = replay(still, speed_m_per_min=0.5)
    config = write_config(folder, camera, **outputs())
    wait = statuses(config)
    with running(config) as daemon:
        wait(lambda status: status["state"] == "standing")
        time.sleep(1)
        names = {line["pid"]: line["stage"] for line in daemon.log() if "stage" in line}
        processes = [psutil.Process(daemon.pid), *daemon.children()]
        before = [cpu_s(process) for process in processes]
        time.sleep(IDLE_S)
        shares = {
            names.get(process.pid, "supervisor"): 100 * (cpu_s(process) - earlier) / IDLE_S
            for process, earlier in zip(processes, before, strict=True)
        }
    parts = ", ".join(f"{name} {share:.2f}" for name, share in shares.items())
    print(f"\nStanding, encoder {encoder}: {sum(shares.values()):.2f}% of a core ({parts})")
    assert sum(shares.values()) < 2


def cpu_s(process):
    """From the process's CPU clock, since /proc counts in steps of 10 ms."""
    return time.clock_gettime(~process.pid << 3 | 2)


def test_keeping_recent_cloth_costs_at_most_a_tenth(tmp_path):
    from edged.simulator import Cloth, Loom
    from tests.qualify.scale import timed
    from tests.support.daemon import replay, save, write_config

    camera = replay(save(tmp_path / "a.bmp", Loom(Cloth("twill", 4096, 1)).lines(0, 8192)))
    print()
    times = [
        min(
            timed("run", write_config(tmp_path / f"{kept}{turn}", camera, recent_cloth=kept))
            for turn in range(2)
        )
        for kept in ("off", "on")
    ]
    assert times[1] <= 1.1 * times[0]
