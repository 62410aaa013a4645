"""Cameras that are mirrored, back up, stand side by side, or go away."""

import numpy as np
import pytest

from edged.camera import reconnecting
from edged.camera.reconnecting import Reconnecting
from edged.camera.source import CameraLostError, Frame
from edged.errors import EdgedError
from edged.simulator import Cloth, Fault, Loom
from tests.support.daemon import edged, journal, replay, running, save, until, write_config
from tests.support.rolls import Run, play

FAULTS = [Fault("hole", x, y, 20, 20) for x, y in ((150, 600), (540, 900), (900, 1200))]


def places(config):
    done = edged("run", config)
    assert done.returncode == 0, done.stderr
    assert journal(config, "alarm") + journal(config, "gap") == []
    defects = journal(config, "defect", "closed")
    assert {defect["kind"] for defect in defects} == {"hole"}
    return [(defect["x_mm"], defect["y_mm"]) for defect in defects]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("weave", ["twill", "box"])
def test_a_defect_in_the_overlap_of_two_unlike_cameras_is_reported_once(weave, tmp_path):
    cloth = Loom(Cloth(weave, 1100, seed=2), faults=FAULTS).lines(0, 2000)
    vignette = 1 - 0.2 * np.linspace(-1, 1, 600) ** 2
    left = save(tmp_path / "left.png", (cloth[40:, :600] * vignette).astype(np.uint8))
    right = save(tmp_path / "right.png", (cloth[:, :499:-1] * vignette * 0.8).astype(np.uint8))
    # Set a little wrong both ways, as by a ruler.
    second = replay(right, mirrored=True, offset_mm=100.4, downstream_mm=8.2, lines_per_frame=50)
    config = write_config(tmp_path, None, cameras=[replay(left), second])
    assert np.allclose(places(config), [(f.x * 0.2, (f.y - 40) * 0.2) for f in FAULTS], atol=2)


def test_cameras_with_cloth_between_them_are_refused(tmp_path):
    roll = save(tmp_path / "roll.png", Loom(Cloth(width=256)).lines(0, 300))
    config = write_config(tmp_path, None, cameras=[replay(roll), replay(roll, offset_mm=60)])
    refused = edged("run", config)
    assert (refused.returncode, "offset_mm" in refused.stderr) == (1, True)


def test_a_recording_upside_down_and_mirrored(tmp_path):
    cloth = Loom(Cloth(width=1100, seed=2), faults=FAULTS).lines(0, 1500)
    camera = replay(save(tmp_path / "a.png", cloth[::-1, ::-1]), mirrored=True, upside_down=True)
    expected = [(fault.x * 0.2, fault.y * 0.2) for fault in FAULTS]
    assert np.allclose(places(write_config(tmp_path, camera)), expected, atol=2)


def test_cloth_that_backs_up_is_not_counted_twice():
    loom = Loom(Cloth(width=1100, seed=2), faults=FAULTS)
    backed = Run().weave(loom, 1000).weave(loom, 950, first=550, height=33).finish()
    assert backed.events == play(loom, 1500).events


def test_standing_too_long_is_an_alarm(tmp_path):
    camera = {"type": "simulator", "speed_m_per_min": 0.2}
    config = write_config(tmp_path, camera, standing_alarm_minutes=0.01)
    with running(config):
        assert until(lambda: journal(config, "alarm", "cleared"))[0]["code"] == "standing"


class Flaky:
    live = True

    def __init__(self, *lives):
        self.lives = list(lives)

    def frames(self, first_line):
        count, ending = self.lives.pop(0)
        for number in range(count):
            yield Frame(first_line + 10 * number, np.zeros((10, 64), np.uint8))
        if ending:
            raise ending


def test_a_lost_camera_is_opened_again_and_its_absence_is_a_jump(monkeypatch):
    monkeypatch.setattr(reconnecting, "RETRY_S", 0.01)
    lives = (0, CameraLostError("absent")), (3, CameraLostError("gone")), (0, EdgedError("boot"))
    camera = Reconnecting(Flaky(*lives, (2, None)))
    seen = [frame.first_line if frame else camera.trouble for frame in camera.frames()]
    assert seen[:6] == ["absent", 0, 10, 20, "gone", "boot"]
    assert (seen[6] > 30, seen[7] - seen[6], camera.trouble) == (True, 10, "")
    with pytest.raises(EdgedError, match="Gain"):
        next(Reconnecting(Flaky((0, EdgedError("Gain")))).frames())
