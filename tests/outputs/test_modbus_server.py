"""mbpoll as the PLC of the real daemon."""

import os
import random
import signal
import socket
import struct
import time
from contextlib import ExitStack, contextmanager

import pytest

from edged.control import Bypass, send_command
from edged.outputs.modbus_map import SIZE, alarm_bits
from tests.support.daemon import edged, journal, running, until, write_config
from tests.support.modbus import READ_STATE, Plc, closed
from tests.support.ports import free_port

LOOM = {"type": "simulator", "width_px": 320, "speed_m_per_min": 8, "faults_per_m": 20}


@contextmanager
def serving(folder, **keys):
    plc = Plc(free_port())
    plc.config = write_config(
        folder,
        LOOM,
        plc={"modbus": {"listen": f"127.0.0.1:{plc.port}"} | keys},
        stops={"warp_longer_than_mm": 20, "hole_larger_than_mm": 2},
        inspection={"inspectors": 1},
    )
    with running(plc.config) as plc.daemon:
        yield plc


@pytest.fixture(scope="module")
def plc(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("modbus"), plc_silent_after_s=0.5) as plc:
        yield plc


def test_only_the_stops_own_number_acknowledges_it(plc):
    until(lambda: plc["stop_request"])
    stop = journal(plc.config, "stop", "requested")[-1]
    assert (plc["stop_number"], plc["stop_reason"]) == (
        stop["number"],
        {"warp": 1, "hole": 2}[stop["reason"]],
    )
    for wrong in (stop["number"] + 1, stop["number"] - 1):
        plc.write("stop_acknowledge", wrong)
    beat = plc["heartbeat"]
    until(lambda: plc["heartbeat"] > beat + 1)
    assert not journal(plc.config, "stop", "acknowledged")
    plc.write("stop_acknowledge", stop["number"])
    until(lambda: plc["stop_number"] > stop["number"])
    assert [one["number"] for one in journal(plc.config, "stop", "acknowledged")] == [1]


def test_defects_come_in_order_and_wait_for_their_acknowledgement(plc):
    for number in (1, 2):
        until(lambda: plc["defect_valid"])
        defect = journal(plc.config, "defect", "closed")[number - 1]
        plc.write("defect_acknowledge", number + 1)
        assert plc["defect_number"] == number
        assert plc.wide("defect_x", "-B") == round(defect["x_mm"] * 10)
        assert plc.wide("defect_y", "-B") == round(defect["y_mm"])
        plc.write("defect_acknowledge", number)


def test_commands_have_results(plc):
    assert plc.command(1, 1, "Stück 17".encode()) == 1
    until(lambda: journal(plc.config, "roll", "started")[-1]["roll"] == "Stück 17")
    assert plc.command(2, 2, b"no such style") == 2
    assert plc.command(9, 3, b"") == 3
    assert plc.command(1, 4, b"\xff") == 3
    until(lambda: plc["state"] == 2)
    assert plc.command(2, 5, b"taught-1") == 1


def test_a_bypass_does_not_read_as_inspecting(plc):
    until(lambda: plc["state"] == 2)
    send_command(plc.config.parent / "state", Bypass(minutes=5))
    seen = until(lambda: (registers := plc.all()).get("mode") == 2 and registers)
    assert seen["state"] == 4
    send_command(plc.config.parent / "state", Bypass(minutes=0))
    until(lambda: plc["state"] == 2)


def test_a_plc_heartbeat_that_stands_still_is_an_alarm(plc):
    silent = alarm_bits(["plc_silent"])
    assert not plc["alarms"] & silent
    plc.write("plc_heartbeat", 1)
    until(lambda: plc["alarms"] & silent)
    until(lambda: plc.write("plc_heartbeat", random.getrandbits(16)) or not plc["alarms"] & silent)


def test_any_unit_is_answered_but_only_the_plcs_registers_are_written(plc):
    assert all(plc.mbpoll("-a", unit, "-r", 0).returncode == 0 for unit in (0, 17, 255))
    for arguments in (("-r", 2, 0), ("-r", 5, 999, 0), ("-r", SIZE - 1, 0, 0), ("-r", SIZE)):
        assert "Illegal data address" in plc.mbpoll(*arguments).stderr
    assert "Illegal function" in plc.mbpoll("-t", 0, "-r", 0, 1).stderr
    assert plc["stop_acknowledge"] != 999


def test_bad_requests_and_crowds_leave_the_plc_served(plc):
    boot, dice = plc.wide("boot_id"), random.Random(0)
    with ExitStack() as stack:
        steady, garbled, stranger, flood = (stack.enter_context(plc.connect()) for _ in range(4))
        for _ in range(100):
            body = bytes([1, dice.choice([3, 6, 16, 23, 8, 200])])
            body += dice.randbytes(dice.randrange(12))
            garbled.sendall(struct.pack(">HHH", 1, 0, len(body)) + body)
            assert garbled.recv(300)[7] & 0x80
        stranger.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert closed(stranger)
        flood.sendall(READ_STATE * 5000)
        for _ in range(40):
            steady.sendall(READ_STATE)
            assert steady.recv(100)[7] == 3
            stack.enter_context(plc.connect()).sendall(READ_STATE[:9])
        assert closed(garbled)
        assert plc.wide("boot_id") == boot


def test_failures_show_and_lose_neither_a_stop_nor_a_defect_nor_repeat_a_command(tmp_path):
    with serving(tmp_path) as plc:
        until(lambda: plc["stop_request"] and plc["defects_waiting"] > 1)
        plc.write("defect_acknowledge", 1)
        assert plc.command(1, 8, b"once") == 1
        until(lambda: '"command_result":1' in (tmp_path / "state/modbus.json").read_text())

        inspector = plc.daemon.pid_of("inspector-1")
        os.kill(inspector, signal.SIGSTOP)
        time.sleep(5)
        beat = plc["heartbeat"]
        until(lambda: plc["state"] == 4)
        time.sleep(1)
        assert plc["heartbeat"] == beat
        os.kill(inspector, signal.SIGCONT)
        until(lambda: plc["state"] == 2)

        judge, boot = plc.daemon.pid_of("judge"), plc.wide("boot_id")
        for stage in ("judge", "modbus_server"):
            os.kill(plc.daemon.pid_of(stage), signal.SIGKILL)

        def recovered():
            seen = until(plc.all)
            assert (seen["stop_request"], seen["stop_number"]) == (1, 1)
            return seen["state"] in (1, 2) and plc.daemon.pid_of("judge") != judge

        until(recovered)
        assert plc.wide("boot_id") != boot
        assert plc["defect_number"] == 2
        assert plc.command(1, 8, b"twice") == 1
        plc.command(0, 9, b"")
        assert "twice" not in [roll["roll"] for roll in journal(plc.config, "roll")]


def test_peers_unit_word_order_and_overrun(tmp_path):
    keys = {"unit_id": 1, "word_order": "low_first", "defect_queue": 1}
    with serving(tmp_path, allowed_peers=["127.0.0.1"], **keys) as plc:
        with plc.connect(source="127.0.0.2") as unlisted:
            assert closed(unlisted)
        assert plc.mbpoll("-a", 2, "-r", 0).returncode
        until(lambda: plc["defect_overrun"])
        assert plc["defect_number"] > 1
        assert 0 < plc.wide("position") < 65536


def test_a_port_in_use_names_its_key(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        modbus = {"listen": f"127.0.0.1:{taken.getsockname()[1]}"}
        done = edged("run", write_config(tmp_path, LOOM, plc={"modbus": modbus}))
    assert done.returncode == 1
    assert "plc.modbus.listen" in done.stderr
    assert "Traceback" not in done.stderr
