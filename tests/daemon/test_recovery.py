import os
import socket
import sqlite3
import time
from contextlib import closing

import pytest

from edged.events.journal.store import Journal, read_head
from edged.events.messages import Gap
from tests.support.daemon import (
    LIVE,
    ONE,
    alarm,
    edged_with,
    journal,
    running,
    until,
    write_config,
)
from tests.support.ports import free_port


def inspects_after(config, event):
    return any(defect["seq"] > event["seq"] for defect in journal(config, "defect"))


@pytest.mark.parametrize("damage", ["head", "old events", "checkpoint"])
def test_a_damaged_journal_is_set_aside_and_inspection_goes_on(tmp_path, damage):
    plc = {"modbus": {"listen": f"127.0.0.1:{free_port()}"}}
    config = write_config(tmp_path, LIVE, inspection=ONE, plc=plc)
    with Journal(tmp_path / "state", "test") as old:
        checkpoint = {"roll": "R7", "defects": 50, "odometer_mm": 9000}
        old.append([Gap(y_mm=0, length_mm=1, reason="old")] * 9000, checkpoint)
    file = tmp_path / "state/journal.sqlite"
    if damage == "checkpoint":
        with closing(sqlite3.connect(file)) as db, db:
            db.execute("""UPDATE journal SET checkpoint = '{"defects": "rot"}'""")
    else:
        with file.open("r+b") as disk:
            disk.seek(0 if damage == "head" else 4096 * 100)
            disk.write(b"rot!" * 4096)
    with running(config):
        raised = until(lambda: alarm(config, "journal_damaged"))
        until(lambda: inspects_after(config, raised))
    assert "damaged-1" in raised["message"]
    assert read_head(tmp_path / "state").journal != old.id
    assert b"rot" in (tmp_path / "state/damaged-1/journal.sqlite").read_bytes()
    last = journal(config, "defect")[-1]
    assert (last["roll"] == "R7" and int(last["id"]) > 50) == (damage == "old events")


def test_a_damaged_style_named_in_the_config_is_an_alarm_and_is_left_alone(tmp_path):
    (tmp_path / "a.style").write_bytes(b"rot")
    config = write_config(tmp_path, LIVE, inspection=ONE | {"style": "a.style"})
    with running(config):
        raised = until(lambda: alarm(config, "style_unusable"))
        until(lambda: inspects_after(config, raised))
    assert (tmp_path / "a.style").read_bytes() == b"rot"


FAILING_GPU = """
import edged.daemon.inspector as inspector
real_network, real_inspect = inspector.Network, inspector.inspect_tile
def network(models, provider):
    made = real_network(models, "cpu")
    made.provider = "cuda" if provider == "auto" else provider
    return made
def inspect(tile, style, network):
    if network.provider == "cuda":
        raise RuntimeError("CUDA failure 719: unspecified launch failure")
    return real_inspect(tile, style, network)
inspector.Network, inspector.inspect_tile = network, inspect
"""


def test_a_gpu_that_keeps_failing_gives_way_to_the_cpu(tmp_path):
    config = write_config(tmp_path, LIVE, inspection=ONE)
    with running(config, command=edged_with(FAILING_GPU)) as daemon:
        raised = until(lambda: alarm(config, "gpu_failed"))
        until(lambda: inspects_after(config, raised))
        loaded = [line["provider"] for line in daemon.log() if line["event"] == "network loaded"]
    assert loaded == ["cuda", "cuda", "cuda", "cpu"]


def test_downtime_is_on_record_and_a_clock_in_the_past_is_an_alarm(tmp_path):
    config = write_config(tmp_path, LIVE, inspection=ONE)
    for saved_at in (time.time() - 3600, time.time() + 3600):
        with Journal(tmp_path / "state", "test") as old:
            old.append([], {"roll": "R7", "saved_at": saved_at})
        count = len(journal(config, "gap"))
        with running(config):
            until(lambda count=count: len(journal(config, "gap")) > count)
            until(lambda count=count: not count or alarm(config, "clock_jump"))
    assert [gap["seconds"] for gap in journal(config, "gap")] == [pytest.approx(3660, abs=60), None]
    assert "back by" in alarm(config, "clock_jump")["message"]


SWALLOWS = """
import os, edged.daemon.supervisor.processes as processes, edged.daemon.queues as queues
processes.HUNG_S = 3
send = queues.Queue.send
def lossy(queue, message):
    if "inspector" in queue._context.name and os.path.exists("swallow"):
        return os.unlink("swallow")
    send(queue, message)
queues.Queue.send = lossy
"""


def test_the_watchdog_is_fed_on_a_standing_loom_and_not_while_the_way_is_blocked(tmp_path):
    config = write_config(tmp_path, LIVE | {"speed_m_per_min": 0.001}, inspection=ONE)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0edged-test-{os.getpid()}")
        manager.settimeout(60)
        env = os.environ | {"NOTIFY_SOCKET": f"@edged-test-{os.getpid()}"}
        with running(config, command=edged_with(SWALLOWS), env=env, cwd=tmp_path) as daemon:
            assert manager.recv(999).startswith(b"READY=1")
            assert [manager.recv(999) for _ in range(3)] == [b"WATCHDOG=1"] * 3
            # Every process still goes round its loop, but one probe is lost.
            (tmp_path / "swallow").touch()
            fed = 0
            while manager.recv(999) == b"WATCHDOG=1":
                fed += (tmp_path / "swallow").exists() is False
            assert fed <= 2
            assert "Nothing passes" in daemon.log_path.read_text()
            assert b"WATCHDOG=1" in [manager.recv(999) for _ in range(3)]
