import errno
import signal
import subprocess
import threading
import time

import numpy as np
import pytest
import yaml

from edged.camera.registry import open_cameras
from edged.camera.replay import ReplaySource
from edged.camera.source import CameraLostError, Frame
from edged.config import Config, load_config
from edged.daemon.supervisor.supervisor import sole_owner
from edged.errors import EdgedError
from edged.tools.commissioning import cameras, recorder
from tests.support.daemon import EDGED, edged, journal, until, write_config
from tests.support.ports import free_endpoint

SIMULATOR = {"type": "simulator", "width_px": 320, "speed_m_per_min": "max"}


class Camera:
    def __init__(self, frames, live=True):
        self._frames, self.live = frames, live

    def frames(self, first_line=0):
        yield from self._frames


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def record(tmp_path, out, monkeypatch):
    def run(frames=None, cameras=(SIMULATOR,), keys=None, **options):
        if frames is not None:
            monkeypatch.setattr(recorder, "open_source", lambda camera: Camera(frames))
        config = Config(loom="NO", state_dir=tmp_path / "state", cameras=cameras, **keys or {})
        return config, recorder.record(config, out, **options)

    return run


def numbered(frames):
    return {
        frame.first_line + row: (line.dtype, line.shape, line.tobytes())
        for frame in frames
        for row, line in enumerate(frame.pixels)
    }


def replayed(out, first_line=0):
    camera = load_config(out / "replay.yaml").cameras[0]
    return numbered(ReplaySource(camera).frames(first_line))


def noise(first_line, count=32, shape=(64,), top=256, dtype=np.uint8):
    pixels = np.random.default_rng(first_line).integers(top, size=(count, *shape), dtype=dtype)
    return Frame(first_line, pixels)


def test_lines_replay_bit_for_bit_however_dark(record, out):
    frames = [
        noise(0),
        noise(32, top=200, dtype=np.uint16),
        Frame(64, noise(64, top=900, dtype=np.uint16).pixels << 4),
        noise(96, shape=(64, 3), top=65536, dtype=np.uint16),
        Frame(128, np.full((32, 40, 3), 7, np.uint8)),
    ]
    record(frames)
    assert replayed(out) == numbered(frames)


def test_lost_lines_replay_as_gaps_and_backed_up_cloth_once(record, out):
    frames = [noise(5), noise(100), noise(90), noise(120), noise(1000)]
    _, done = record([None, *frames])
    assert replayed(out) == numbered(reversed([frames[0], frames[1], *frames[3:]]))
    assert done.lost_lines == 1032 - len(replayed(out))
    assert min(replayed(out, 110)) == 110
    assert min(replayed(out, 500)) == 1000


def test_cameras_side_by_side_replay_as_they_were_joined(record, out, monkeypatch):
    monkeypatch.setattr(recorder, "FILE_BYTES", 20_000)
    second = {"seed": 1, "offset_mm": 50, "downstream_mm": 3, "mirrored": True}
    config, _ = record(cameras=[SIMULATOR, SIMULATOR | second], metres=0.05)
    live = open_cameras(config.cameras).frames()
    expected = numbered(next(live) for _ in range(20))
    played = numbered(open_cameras(load_config(out / "replay.yaml").cameras).frames())
    assert played == {line: expected[line] for line in range(250)}
    assert len(list(out.glob("camera-2/*.png"))) > 3


def test_the_replay_has_the_settings_and_no_output(record, out):
    keys = {
        "stops": {"warp_longer_than_mm": "off", "repeat": {"count": 3, "within_m": 2}},
        "inspection": {"smallest_defect_mm": 2, "provider": "tensorrt"},
        "fell_to_camera_mm": 300,
        "plc": {"modbus": {}},
        "webhooks": [{"url": "https://mill.example/secret"}],
    }
    config, _ = record([noise(0)], keys=keys)
    replay = load_config(out / "replay.yaml")
    for key in ("loom", "stops", "grading", "fell_to_camera_mm"):
        assert getattr(replay, key) == getattr(config, key)
    assert (replay.inspection.smallest_defect_mm, replay.inspection.provider) == (2, "auto")
    assert (replay.plc.modbus, replay.state_dir) == (None, out / "state")
    assert "secret" not in (out / "replay.yaml").read_text()


def test_nothing_is_overwritten(record, out):
    out.mkdir()
    (out / "replay.yaml").write_text("mine")
    with pytest.raises(EdgedError, match="not an empty folder"):
        record([noise(0)])
    assert (out / "replay.yaml").read_text() == "mine"


def test_a_standing_loom_leaves_nothing_behind(record, out):
    with pytest.raises(EdgedError, match="Run the loom"):
        record((time.sleep(0.01) for _ in range(10_000)), seconds=0.1)
    assert not out.exists()


def test_a_lost_camera_keeps_what_it_gave(record, out):
    def frames():
        yield noise(0)
        raise CameraLostError("Unplugged.")

    with pytest.raises(EdgedError, match=r"Unplugged\.\nThe first 0\.006 m are kept"):
        record(frames())
    assert len(replayed(out)) == 32


def test_a_full_disk_is_explained(record, out, monkeypatch):
    def write(folder, first_line, pixels, real=recorder.write_lines):
        if first_line:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(folder, first_line, pixels)

    monkeypatch.setattr(recorder, "write_lines", write)
    monkeypatch.setattr(recorder, "FILE_BYTES", 1)
    with pytest.raises(EdgedError, match="the disk is full"):
        record()
    assert len(replayed(out)) == 32


def test_a_slow_disk_never_holds_the_camera_up_and_its_losses_are_counted(record, out, monkeypatch):
    all_given = threading.Event()

    def frames():
        yield from map(noise, range(0, 3200, 32))
        all_given.set()

    def write(*arguments, real=recorder.write_lines):
        assert all_given.wait(60)
        return real(*arguments)

    monkeypatch.setattr(recorder, "write_lines", write)
    monkeypatch.setattr(recorder, "FILE_BYTES", 1)
    monkeypatch.setattr(cameras, "BUFFER_BYTES", 10_000)
    _, done = record(frames())
    assert done.dropped_lines == 3200 - len(replayed(out)) > 2900


def test_a_daemon_that_holds_the_camera_is_named(record, tmp_path, monkeypatch):
    monkeypatch.setattr("edged.tools.commissioning.cameras.resumes", lambda cameras: False)
    with sole_owner(tmp_path / "state"), pytest.raises(EdgedError, match="holds the camera"):
        record([noise(0)])


@pytest.mark.parametrize(("text", "message"), [('{"format": 2}', "Upgrade"), ("[", "damaged")])
def test_a_manifest_that_cannot_be_followed_is_refused(record, out, text, message):
    record([noise(0)])
    (out / "camera-1/recording.json").write_text(text)
    with pytest.raises(EdgedError, match=message):
        replayed(out)


def test_ctrl_c_keeps_what_it_has(tmp_path, out):
    config = write_config(tmp_path, SIMULATOR | {"width_px": 2048, "speed_m_per_min": 30})
    with subprocess.Popen([*EDGED, "record", config, "--out", out]) as process:
        try:
            until(lambda: process.poll() is not None or list(out.glob("camera-1/*.png")))
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    lines = replayed(out)
    assert list(lines) == list(range(len(lines)))
    assert not list(out.rglob("*.part"))


def test_the_replay_gives_the_events_of_the_live_run(tmp_path, out):
    camera = SIMULATOR | {"faults_per_m": 30, "length_m": 0.25}
    config = write_config(tmp_path, camera, inspection={"inspectors": 1})
    assert edged("record", config, "--out", out).returncode == 0
    replay = yaml.safe_load((out / "replay.yaml").read_text())
    replay["events"] = {name: free_endpoint() for name in replay["events"]}
    (out / "replay.yaml").write_text(yaml.safe_dump(replay))

    def defects(path):
        assert edged("run", path).returncode == 0
        keys = ("state", "kind", "score", "x_mm", "y_mm", "width_mm", "length_mm")
        return [[event[key] for key in keys] for event in journal(path, "defect")]

    assert defects(config) == defects(out / "replay.yaml") != []
    # The loom has now taught itself a style, which a later recording takes along.
    recorder.record(load_config(config), tmp_path / "later", metres=0.01)
    style = load_config(tmp_path / "later/replay.yaml").inspection.style
    assert style.read_bytes() == (tmp_path / "state/styles/taught-1.style").read_bytes()
