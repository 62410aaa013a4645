"""Real video files, and a stream served on loopback."""

import socket
import threading
import time
from contextlib import closing, contextmanager, suppress
from itertools import count, islice

import cv2
import numpy as np
import pytest

from edged.camera.opencv.capture import FrameClock
from edged.camera.opencv.source import OpenCvSource
from edged.camera.source import CameraLostError
from edged.config import load_config
from edged.config.schema.cameras import OpenCvCamera
from edged.errors import ConfigError, EdgedError
from edged.simulator import Cloth, Fault, Loom
from tests.support.daemon import (
    edged,
    journal,
    replay,
    running,
    save,
    until,
    write_config,
)
from tests.support.namespace import isolated
from tests.support.ports import free_port

SECRET = "hunter2"
HOLE = Fault("hole", 100, 700, 20, 20)


@pytest.fixture(scope="module")
def cloth():
    return Loom(Cloth(width=256, seed=2), faults=[HOLE]).lines(0, 1024)


def keys(path, **more):
    return replay(path, type="opencv", **more)


def source(path, **more):
    return OpenCvSource(OpenCvCamera(**keys(path, **more)))


def lines(path, first_line=0, **more):
    return np.concatenate([frame.pixels for frame in source(path, **more).frames(first_line)])


def video(path, pictures, codec="FFV1"):
    height, width = pictures[0].shape[:2]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (width, height))
    assert writer.isOpened()
    for picture in pictures:
        writer.write(picture[..., ::-1].copy() if picture.ndim == 3 else np.dstack([picture] * 3))
    writer.release()
    return path


def defects_of(folder, camera):
    config = write_config(folder, camera)
    done = edged("run", config)
    assert done.returncode == 0, done.stderr
    facts = "topic", "state", "kind", "score", "x_mm", "y_mm", "width_mm", "length_mm", "length_m"
    return [{fact: event.get(fact) for fact in facts} for event in journal(config)]


@contextmanager
def serving(send):
    """`send(connection)` talks to each client, whose connection then stays open and silent."""
    connections = []

    def talk(connection):
        with suppress(OSError):
            send(connection)

    def accept():
        with suppress(OSError):
            while True:
                connections.append(server.accept()[0])
                threading.Thread(target=talk, args=[connections[-1]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.getsockname()[1]}"
        finally:
            server.shutdown(socket.SHUT_RDWR)
            for connection in connections:
                connection.close()


def send_jpegs(connection, pictures):
    connection.recv(4096)
    connection.sendall(
        b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n"
    )
    for picture in pictures:
        jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
        head = b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
        connection.sendall(head + jpeg + b"\r\n")
        time.sleep(0.02)


def test_lossless_video_gives_the_events_of_a_replay_and_lossy_the_same_defect(tmp_path, cloth):
    pictures = np.split(cloth, 16)
    expected = defects_of(tmp_path / "replay", replay(save(tmp_path / "roll.png", cloth)))
    assert defects_of(tmp_path / "exact", keys(video(tmp_path / "roll.mkv", pictures))) == expected
    lossy = defects_of(tmp_path / "lossy", keys(video(tmp_path / "roll.avi", pictures, "MJPG")))
    for events in (expected, lossy):
        [hole] = [event for event in events if event["state"] == "closed"]
        assert (hole["x_mm"], hole["y_mm"]) == pytest.approx((20, 140), abs=2)


def test_an_area_camera_s_video_through_the_daemon(tmp_path, cloth):
    tops = [*range(0, 400, 37), *[400] * 5, 380, *range(410, 830, 29)]
    path = video(
        tmp_path / "area.avi", [cloth[top : top + 192][::-1, ::-1] for top in tops], "MJPG"
    )
    events = defects_of(tmp_path, keys(path, area={"cloth_moves": "down"}))
    [hole] = [event for event in events if event["state"] == "closed"]
    assert (hole["x_mm"], hole["y_mm"]) == pytest.approx((20, (700 - 48) * 0.2), abs=2)
    assert "gap" not in [event["topic"] for event in events]


def test_a_file_is_exact_from_any_line_and_either_way_up(tmp_path, cloth):
    path = video(tmp_path / "roll.mkv", np.split(cloth, 16))
    assert not source(path).live
    assert np.array_equal(lines(path), cloth)
    assert np.array_equal(lines(path, 333), cloth[333:])
    assert next(source(path).frames(333)).first_line == 333
    assert np.array_equal(lines(path, upside_down=True)[:64], cloth[:64][::-1])
    start = time.monotonic()
    lines(path, speed_m_per_min=60)
    assert time.monotonic() - start > 0.2


def test_grey_or_colour_is_decided_by_the_first_picture_with_something_in_it(tmp_path, cloth):
    grey = cloth[:64]
    colour = np.dstack([grey, grey // 2, grey // 4])
    path = video(tmp_path / "colour.mkv", [grey * 0, colour, grey])
    assert np.array_equal(lines(path, 64), np.concatenate([colour, np.dstack([grey] * 3)]))
    assert lines(video(tmp_path / "grey.mkv", [grey, colour])).ndim == 2
    assert lines(video(tmp_path / "grey.mp4", [grey, grey], "mp4v")).ndim == 2


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "MJPG"), ("a.mkv", "FFV1"), ("a.mp4", "mp4v")]
)
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_file_cut_short_is_an_error_that_names_it(tmp_path, cloth, name, codec, kept):
    path = video(tmp_path / name, np.split(cloth, 16), codec)
    assert len(lines(path)) == len(cloth)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(EdgedError, match=name):
        lines(path)


@pytest.mark.parametrize(
    ("camera", "words"),
    [
        (keys("absent.avi"), "absent.avi is not a readable file"),
        (keys(f"rtsp:/me:{SECRET}@127.0.0.1/a"), "neither a readable file nor a URL"),
        (keys(f"rtsp://me:1/{SECRET}@127.0.0.1/a"), "percent-encoded"),
        (keys(0, speed_m_per_min=1), "speed_m_per_min, which does nothing for a device"),
        (keys(0, area={"cloth_moves": "up"}, upside_down=True), "area.cloth_moves"),
        (keys(0, area={"band_px": 64}), "cloth_moves: is missing"),
    ],
)
def test_config_mistakes(tmp_path, camera, words):
    with pytest.raises(ConfigError, match=words) as caught:
        load_config(write_config(tmp_path, camera))
    assert SECRET not in str(caught.value)


def test_check_shows_no_password(tmp_path):
    config = write_config(tmp_path, keys(f"rtsp://me:{SECRET}@127.0.0.1:9/a?password={SECRET}"))
    shown = edged("check", config)
    assert "rtsp://127.0.0.1:9/..." in shown.stdout, shown
    assert SECRET not in shown.stdout + shown.stderr + repr(load_config(config))


def test_an_absent_device_or_stream_is_a_lost_camera(capfd):
    for path in ("/dev/video987", f"rtsp://me:{SECRET}@127.0.0.1:{free_port()}/a"):
        assert source(path).live
        with pytest.raises(CameraLostError, match="cannot be opened") as caught:
            next(source(path).frames())
        assert SECRET not in str(caught.value)
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.mark.parametrize("words", ["stopped sending", "sent nothing", "repeats one picture"])
def test_a_stream_that_ends_hangs_or_goes_stale_is_a_lost_camera(cloth, words):
    def send(connection):
        send_jpegs(
            connection, np.split(cloth, 16) + [cloth[:64]] * (500 if "repeats" in words else 0)
        )
        if "stopped" in words:
            connection.shutdown(socket.SHUT_RDWR)

    seen = []
    with serving(send) as host, pytest.raises(CameraLostError, match=words):
        seen.extend(source(f"http://{host}/", timeout_s=1).frames(100))
    assert [frame.first_line for frame in seen[:28]] == list(range(100, 100 + 28 * 32, 32))
    assert len(seen) <= 34


def test_standing_cloth_under_an_area_camera_is_not_a_lost_camera(cloth):
    noisy = (
        cloth[:128] + np.random.default_rng(n).integers(3, size=(128, 256), dtype="u1")
        for n in count()
    )
    with serving(lambda connection: send_jpegs(connection, noisy)) as host:
        camera = source(f"http://{host}/", timeout_s=1, area={"cloth_moves": "up"})
        with closing(camera.frames()) as frames:
            assert list(islice(frames, 80))[2:] == [None] * 78


def test_frames_that_a_stream_dropped_are_a_jump(tmp_path, cloth):
    data = video(tmp_path / "roll.mkv", np.split(cloth, 32), "MJPG").read_bytes()
    cluster = bytes.fromhex("1f43b675")  # Matroska's mark before each group of frames.
    parts = data.split(cluster)
    del parts[len(parts) // 2]

    def send(connection):
        connection.sendall(cluster.join(parts))
        connection.shutdown(socket.SHUT_WR)

    seen = []
    with serving(send) as host, pytest.raises(CameraLostError):
        seen.extend(source(f"tcp://{host}").frames())
    assert len(seen) < 32
    assert seen[-1].first_line == 31 * 32


def test_jitter_and_a_clock_set_back_drop_nothing():
    clock = FrameClock()
    stamps = [0, 40, 83, 118, 160, 281, 320, 0, 40, 40]
    assert [clock.dropped_before(stamp) for stamp in stamps] == [0, 0, 0, 0, 0, 2, 0, 0, 0, 0]


@pytest.mark.long
@isolated
def test_the_daemon_outlasts_a_stream_that_hangs_and_comes_back(tmp_path):
    loom, visits = Loom(Cloth(width=256, seed=2)), count()

    def send(connection):
        tops = count(512, 16) if next(visits) else range(0, 512, 16)
        send_jpegs(connection, (loom.lines(top, 16) for top in tops))

    def states():
        return [
            alarm["state"] for alarm in journal(config, "alarm") if alarm["code"] == "camera_lost"
        ]

    with serving(send) as host:
        config = write_config(tmp_path, keys(f"http://me:{SECRET}@{host}/?p={SECRET}", timeout_s=1))
        with running(config) as daemon:
            until(lambda: states() == ["raised", "cleared"] and journal(config, "gap"), 30)
            assert daemon.stop() == 0
    assert SECRET not in daemon.log_path.read_text() + str(journal(config))
