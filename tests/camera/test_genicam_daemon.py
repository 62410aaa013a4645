"""The real daemon behind Aravis's fake camera."""

import itertools
import threading
import time

import numpy as np
import pytest

from edged.simulator import Cloth, Loom
from tests.support.daemon import ONE, edged, journal, replay, running, save, until, write_config
from tests.support.fake_gige import (
    ADDRESS,
    HEIGHT,
    FakeCamera,
    camera_config,
    camera_process,
    opened,
    until_standing,
)
from tests.support.namespace import isolated

WIDTH, FRAMES = 384, 200  # The fake's frame ids wrap after 135.
ACQUIRING = 0x124
CAMERA = {
    "type": "genicam",
    "address": ADDRESS,
    "encoder": "Line1",
    "lines_per_frame": HEIGHT,
    "mm_per_pixel": 0.2,
    "mm_per_line": 0.2,
}


def weave():
    lines = Loom(Cloth("twill", WIDTH), fault_rate=20).lines(0, FRAMES * HEIGHT)
    return lines.reshape(FRAMES, HEIGHT, WIDTH)


def defects(config):
    return [event | {"time": 0, "journal": 0} for event in journal(config, "defect")]


@isolated
def test_cloth_arrives_bit_exact_and_gives_the_events_of_its_replay(tmp_path):
    cloth = weave()
    with FakeCamera(cloth, WIDTH, rate=200) as fake, opened() as frames:
        taken = until_standing(frames, lambda: fake.sent == FRAMES)
    assert [frame.first_line for frame in taken] == list(range(0, FRAMES * HEIGHT, HEIGHT))
    assert np.array_equal([frame.pixels for frame in taken], cloth)

    roll = save(tmp_path / "roll.png", cloth.reshape(-1, WIDTH))
    replayed, live = write_config(tmp_path / "a", replay(roll)), write_config(tmp_path, CAMERA)
    assert edged("run", replayed).returncode == 0
    with FakeCamera(cloth, WIDTH, rate=50) as fake, running(live) as daemon:
        until(lambda: fake.sent == FRAMES and len(defects(live)) > len(defects(replayed)) / 2)
        time.sleep(1)  # For the last frames, which no event announces.
        assert daemon.stop() == 0
    assert len(journal(replayed, "defect", "closed")) >= 3
    assert defects(live) == defects(replayed)
    assert not journal(live, "gap")


@pytest.mark.long
@isolated
def test_lost_packets_are_gaps_and_a_killed_camera_is_taken_up_again(tmp_path):
    def alarms(state):
        return [
            alarm for alarm in journal(config, "alarm", state) if alarm["code"] == "camera_lost"
        ]

    config, cloth = write_config(tmp_path, CAMERA), weave()
    options = {"path": tmp_path / "cloth.npy", "frames": cloth, "rate": 30, "endless": True}
    with camera_process(loss=0.01, **options) as camera, running(config) as daemon:
        for gap in until(lambda: len(gaps := journal(config, "gap")) >= 2 and gaps):
            frames = np.array([gap["y_mm"], gap["length_mm"]]) / (0.2 * HEIGHT)
            assert frames == pytest.approx(frames.round())
        camera.kill()
        until(lambda: alarms("raised"))
        with camera_process(**options):
            until(lambda: alarms("cleared"))
            back = alarms("cleared")[0]["seq"]
            until(lambda: any(event["seq"] > back for event in journal(config, "defect", "open")))
            assert daemon.stop() == 0
    assert max(gap["length_mm"] for gap in journal(config, "gap")) > 30 * HEIGHT * 0.2


@pytest.mark.long
@isolated
def test_the_encoders_position_measures_downtime(tmp_path):
    chunk = {"encoder_position": "ChunkEncoderValue", "features": ["ChunkModeActive = 1"]}
    config, cloth = write_config(tmp_path, CAMERA | chunk | {"counts_per_line": -4}), weave()
    with FakeCamera(width=WIDTH) as fake:
        for first_line in (0, FRAMES * HEIGHT + 5000):  # A metre passes between the two runs.
            with running(config) as daemon:
                until(lambda: fake.read(ACQUIRING))
                for number, pixels in enumerate(cloth):
                    position = 100 - 4 * (first_line + number * HEIGHT)
                    fake.send(fake.packets(number + 1, pixels, position))
                    time.sleep(0.04)
                assert daemon.stop() == 0
    [gap] = journal(config, "gap")
    assert gap["unmeasured_mm"] == 0
    end_mm = gap["y_mm"] + gap["length_mm"]
    assert end_mm == pytest.approx(0.2 * FRAMES * HEIGHT + 1000, abs=50)


@isolated
@pytest.mark.long
def test_an_encoder_that_counts_backwards_is_a_gap_an_alarm_and_a_failed_check(tmp_path):
    keys = {"encoder_position": "ChunkEncoderValue", "features": ["ChunkModeActive = 1"]}
    camera = camera_config(mm_per_line=1, **keys).model_dump(exclude_unset=True)
    config = write_config(tmp_path, camera | keys | {"type": "genicam"}, inspection=ONE)
    pixels = np.random.default_rng(0).integers(256, size=(HEIGHT, 256), dtype=np.uint8)
    done = threading.Event()

    def weave():
        for number in itertools.count(1):
            if done.wait(0.01):
                return
            if fake.read(0xD00) % 2**16:  # Someone has opened the stream.
                fake.send(fake.packets(number, pixels, -number * HEIGHT))

    with FakeCamera() as fake:
        (weaver := threading.Thread(target=weave)).start()
        try:
            assert "counts backwards" in edged("doctor", config).stdout
            with running(config) as daemon:
                until(lambda: any(it["code"] == "lines_dropped" for it in journal(config, "alarm")))
                daemon.terminate()
                daemon.wait()
        finally:
            done.set()
            weaver.join()
    assert "the encoder counted backwards" in [it["reason"] for it in journal(config, "gap")]
