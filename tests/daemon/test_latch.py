"""A latched stop outlasts a full disk and a lost journal."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from edged.config import load_config
from edged.control import Acknowledge, send_command
from edged.daemon.judge.records import open_records
from edged.events.journal.store import FILE_NAME, read_events, read_head
from edged.outputs.plc_view import View
from tests.support.daemon import LIVE, ONE, alarm, journal, running, until, write_config
from tests.support.disk import SizeLimit, small_disk
from tests.support.events import gaps, overheard
from tests.support.journals import STOP, latch

BREAKS_SOON = LIVE | {"seed": 8}
STOPPING = {"stops": {"warp_longer_than_mm": 20}, "inspection": ONE, "fell_to_camera_mm": 1e5}


@pytest.fixture
def config(tmp_path):
    return load_config(write_config(tmp_path, LIVE))


def test_a_stop_and_waiting_events_outlast_a_kill_on_a_full_disk(tmp_path):
    with small_disk(tmp_path / "state") as disk:
        if isinstance(disk, SizeLimit):
            pytest.skip("needs a file system of its own, and mounting is not allowed")
        calm = {"warp_longer_than_mm": "off", "hole_larger_than_mm": "off"}
        with running(write_config(tmp_path, BREAKS_SOON, **STOPPING | {"stops": calm})) as daemon:
            assert daemon.stop() == 0
        disk.exhaust()
        config = write_config(tmp_path, BREAKS_SOON, **STOPPING)
        with overheard(load_config(config).events.publish) as heard:
            with running(config):
                [stop] = until(lambda: [event for event in heard if event["topic"] == "stop"])
                waiting = [event for event in heard if event.get("journalled") is False]
            assert stop in waiting
            assert View(disk.folder).latched == 1
            with running(config):
                assert send_command(disk.folder, Acknowledge()) == "Stop 1 is cleared."
                disk.free()
                until(lambda: journal(config, "stop", "acknowledged"))
        written = [event | {"seq": 0} for event in journal(config)]
        for event in waiting:
            del event["journalled"]
            assert written.count(event | {"late": True, "seq": 0}) == 1


def test_a_journal_cut_to_nothing_is_an_alarm_and_the_stop_stays(tmp_path):
    config = write_config(tmp_path, BREAKS_SOON, **STOPPING)
    with running(config):
        until(lambda: journal(config, "stop") and journal(config)[-1]["topic"] != "stop")
    os.truncate(tmp_path / "state" / FILE_NAME, 0)
    with running(config):
        until(lambda: alarm(config, "journal_damaged"))
        assert send_command(tmp_path / "state", Acknowledge()) == "Stop 1 is cleared."


def rot_text(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE journal SET checkpoint = CAST(x'7bff7d' AS TEXT)")


LOSSES = {
    "emptied": lambda path: os.truncate(path, 0),
    "deleted": os.unlink,
    "cut short": lambda path: os.truncate(path, 1000),
    "not text": rot_text,
}


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_of_the_journal_is_noticed_at_the_start(config, loss):
    latch(config)
    LOSSES[loss](config.state_dir / FILE_NAME)
    assert View(config.state_dir).latched == 7
    records, checkpoint = open_records(config)
    records.close()
    assert "damaged-1" in records.damage
    assert (checkpoint.roll, checkpoint.stops.latched) == ("R", STOP)


@pytest.mark.parametrize("loss", ["emptied", "deleted"])
def test_a_journal_that_is_lost_while_it_is_open_is_replaced(config, loss):
    def lose(recorder):
        LOSSES[loss](config.state_dir / FILE_NAME)
        recorder.record(gaps(1), None)

    assert "damaged-1" in latch(config, lose).damage
    assert [event["topic"] for event in read_events(config.state_dir)] == ["gap"]
    assert View(config.state_dir).latched == 7


def test_a_journal_that_has_gone_back_in_time_is_kept_and_so_is_the_stop(config, tmp_path):
    with open_records(config)[0] as records:
        records.append(gaps(1), {"roll": "Q"})
    shutil.copy(config.state_dir / FILE_NAME, tmp_path)
    latch(config)
    shutil.copy(tmp_path / FILE_NAME, config.state_dir)
    assert View(config.state_dir).latched == 7
    records, checkpoint = open_records(config)
    records.close()
    assert "after 1" in records.damage
    assert (checkpoint.roll, checkpoint.stops.latched) == ("Q", STOP)
    assert read_head(config.state_dir).last_seq == 1


def test_a_simulated_loom_stands_until_its_stop_is_acknowledged(tmp_path):
    camera = {"type": "simulator", "width_px": 256, "faults_per_m": 10, "speed_m_per_min": 20}
    config = write_config(tmp_path, camera | {"obeys_stops": True}, **STOPPING)

    def standing():
        return [each for each in heard if each.get("state") == "standing"]

    def position_mm():
        return standing() and standing()[-1]["position_mm"]

    with overheard(load_config(config).events.publish) as heard, running(config):
        until(lambda: [it["position_mm"] for it in standing()].count(position_mm()) >= 6)
        last = standing()[-1]
        assert last["stop"]
        send_command(tmp_path / "state", Acknowledge())
        until(lambda: heard[-1].get("position_mm", 0) > last["position_mm"] + 100)
