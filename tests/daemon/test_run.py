"""The real processes and sockets."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from edged.config import load_config
from edged.simulator import Cloth, Loom
from tests.support.daemon import (
    edged,
    journal,
    replay,
    running,
    save,
    until,
    write_config,
)

LIVE = {"type": "simulator", "width_px": 512, "speed_m_per_min": 20, "faults_per_m": 10}


@pytest.fixture(scope="module")
def roll(tmp_path_factory):
    loom = Loom(Cloth("twill", 640, background="backlight"), fault_rate=20)
    return save(tmp_path_factory.mktemp("roll") / "roll.png", loom.lines(0, 5003))


def test_same_lines_same_events_at_any_frame_height_and_number_of_inspectors(roll, tmp_path):
    journals = []
    for height, inspectors in ((1, 1), (37, 3), (4096, 2)):
        camera = replay(roll, lines_per_frame=height)
        config = write_config(tmp_path / str(height), camera, inspection={"inspectors": inspectors})
        done = edged("run", config)
        assert (done.returncode, done.stdout) == (0, ""), done.stderr
        assert all(json.loads(line)["level"] == "info" for line in done.stderr.splitlines())
        journals.append([event | {"time": 0, "journal": 0} for event in journal(config)])
    assert journals[0] == journals[1] == journals[2]
    assert len(journal(config, "defect", "closed")) >= 8
    assert journal(config, "roll", "ended")[0]["length_m"] == pytest.approx(1.0006)
    assert not journal(config, "gap")


def test_the_readme_subscriber_receives_the_defects(roll, tmp_path):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    [program] = [code for code in re.findall(r"```python\n(.*?)```", readme, re.S) if "zmq" in code]
    assert len(program.splitlines()) <= 10
    config = write_config(tmp_path, replay(roll))
    program = program.replace("tcp://127.0.0.1:5556", load_config(config).events.publish)
    with (tmp_path / "heard").open("w") as heard:
        subscriber = subprocess.Popen([sys.executable, "-u", "-c", program], stdout=heard)
    try:
        until(lambda: psutil.Process(subscriber.pid).num_threads() > 2)
        assert edged("run", config).returncode == 0
        expected = len(journal(config, "defect"))
        until(lambda: len((tmp_path / "heard").read_text().splitlines()) == expected > 0)
    finally:
        subscriber.kill()
        subscriber.wait()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_finishes_the_queue_and_leaves_no_process(tmp_path, number):
    config = write_config(tmp_path, LIVE)
    with running(config) as daemon:
        until(lambda: journal(config, "defect"))
        children = daemon.children()
        os.killpg(daemon.pid, number)
        assert daemon.wait(60) == 0
    assert len(children) >= 3
    assert not any(child.is_running() for child in children)
    assert len(journal(config, "defect", "open")) == len(journal(config, "defect", "closed"))


def test_killing_the_supervisor_leaves_no_process_and_the_roll_goes_on(tmp_path):
    config = write_config(tmp_path, LIVE)
    with running(config) as daemon:
        until(lambda: journal(config, "defect"))
        children = daemon.children()
        daemon.kill()
        until(lambda: all(gone(child) for child in children))
    before = journal(config)
    with running(config) as daemon:
        until(lambda: len(journal(config, "defect", "open")) > len(before))
        assert daemon.stop() == 0
    after = journal(config)
    assert [event["seq"] for event in after] == list(range(1, len(after) + 1))
    assert len(journal(config, "roll")) == 1
    closed = journal(config, "defect", "closed")
    assert len({defect["id"] for defect in closed}) == len(journal(config, "defect", "open"))
    assert closed[-1]["y_mm"] > before[-1]["y_mm"]


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_falling_behind_a_live_camera_is_a_gap(tmp_path):
    camera = LIVE | {"speed_m_per_min": 60, "width_px": 256, "faults_per_m": 0, "length_m": 8}
    config = write_config(tmp_path, camera, inspection={"inspectors": 1})
    with running(config) as daemon:
        os.kill(daemon.pid_of("inspector-1"), signal.SIGSTOP)
        until(lambda: "inspection is behind" in daemon.log_path.read_text())
        os.kill(daemon.pid_of("inspector-1"), signal.SIGCONT)
        assert daemon.wait(100) == 0
    gaps = journal(config, "gap")
    assert {gap["reason"] for gap in gaps} == {"inspection fell behind"}
    assert 0 < sum(gap["length_mm"] for gap in gaps) < 8000
    assert journal(config, "roll", "ended")[0]["length_m"] == 8


def test_a_port_in_use_and_a_second_daemon_are_refused_by_name(tmp_path):
    config = write_config(tmp_path, LIVE)
    with socket.create_server(("127.0.0.1", int(load_config(config).events.publish.split(":")[2]))):
        refused = edged("run", config)
    assert refused.returncode == 1
    assert "events.publish" in refused.stderr.splitlines()[-1]
    with running(config):
        second = edged("run", config)
    assert second.returncode == 1
    assert "another edged" in second.stderr


def test_an_unreadable_recording_fails_after_what_came_before_is_judged(roll, tmp_path):
    (tmp_path / "roll").mkdir()
    (tmp_path / "roll" / "1.png").write_bytes(roll.read_bytes())
    (tmp_path / "roll" / "2.png").write_text("not a picture")
    config = write_config(tmp_path, replay(tmp_path / "roll"))
    failed = edged("run", config)
    assert failed.returncode == 1
    assert "2.png" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert len(journal(config, "defect", "closed")) >= 8
