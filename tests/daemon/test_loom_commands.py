import json
import os
import signal

import cv2
import pytest

from edged.control import LoomRunning, send_command
from edged.simulator import Cloth, Fault, Loom
from tests.support.daemon import edged, journal, replay, running, save, until, write_config

LIVE = {"type": "simulator", "width_px": 512, "speed_m_per_min": 10, "faults_per_m": 10}


def test_a_stop_outlives_a_kill_until_it_is_acknowledged(tmp_path):
    keys = {"stops": {"warp_longer_than_mm": 20}, "fell_to_camera_mm": 1e5}
    config = write_config(tmp_path, LIVE | {"seed": 8}, **keys)  # An end soon breaks.
    with running(config):
        [stop] = until(lambda: journal(config, "stop"))
    with running(config):
        assert edged("ack", config).stdout == "Stop 1 is cleared.\n"
        until(lambda: journal(config, "gap"))  # It is written when cloth is seen again.
    assert journal(config, "stop", "acknowledged")[0]["defect"] == stop["defect"]
    assert journal(config, "gap")[0]["reason"] == "edged was not running"


def test_rolls_bypass_and_pictures(tmp_path):
    config = write_config(tmp_path, LIVE)
    with running(config):
        first = until(lambda: journal(config, "defect", "closed"))[0]
        assert edged("roll", config, "--id", "Stück 7").stdout == "Roll Stück 7 has started.\n"
        assert edged("bypass", config, "--minutes", "0.02").returncode == 0
        gap = until(lambda: journal(config, "gap"))[0]
        until(lambda: journal(config, "defect")[-1]["y_mm"] > gap["y_mm"] + gap["length_mm"])
    assert (gap["reason"], gap["roll"]) == ("bypass", "Stück 7")
    assert cv2.imread(str(tmp_path / f"state/pictures/{first['id']}.jpg")).shape[0] >= 96
    report = json.loads(edged("report", config, "--json").stdout)
    assert report["uninspected_m"] == pytest.approx(gap["length_mm"] / 1000, abs=0.001)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("stage", ["grabber", "inspector-1", "judge"])
def test_a_killed_process_is_started_again_and_a_recording_loses_nothing(tmp_path, stage):
    holes = [Fault("hole", 100, y, 20, 20) for y in range(530, 9000, 640)]
    roll = save(tmp_path / "roll.png", Loom(Cloth(width=256, seed=2), faults=holes).lines(0, 9000))
    config = write_config(tmp_path, replay(roll, speed_m_per_min=25))
    with running(config) as daemon:
        until(lambda: len(journal(config, "defect", "closed")) >= 2)
        os.kill(daemon.pid_of(stage), signal.SIGKILL)
        assert daemon.wait(100) == 0
    places = [defect["y_mm"] for defect in journal(config, "defect", "closed")]
    assert places == pytest.approx([hole.y * 0.2 for hole in holes], abs=2)
    assert [alarm["code"] for alarm in journal(config, "alarm")] == ["restarted"]
    assert journal(config, "roll", "ended")[0]["length_m"] == 1.8


def test_no_lines_from_a_loom_that_runs_is_an_alarm(tmp_path):
    config = write_config(tmp_path, LIVE | {"speed_m_per_min": 0.001})
    with running(config):
        send_command(tmp_path / "state", LoomRunning(running=True))
        assert until(lambda: journal(config, "alarm"))[0]["code"] == "no_lines"
        send_command(tmp_path / "state", LoomRunning(running=False))
        until(lambda: journal(config, "alarm", "cleared"))
