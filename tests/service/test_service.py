"""The shipped unit under the real systemd. Only the watchdog's test changes it, to wait less."""

import time

import pytest

from tests.service.loom import Service, installed_by_hand
from tests.support.daemon import until

WATCHDOG_S = 3


@pytest.fixture
def service():
    with installed_by_hand() as box:
        yield Service(box, "loom-17")


def spoil(service):
    """Returns the place of the mistake."""
    line = service.box.run(f"echo 'log_levle: info' >> {service.config}; wc -l < {service.config}")
    return f"{service.config}:{line}"


def test_a_bad_config_is_not_tried_again(service):
    service.configure()
    place = spoil(service)
    assert service.systemctl("start") != 0
    assert service["ExecMainStatus"] == "78"
    assert service["SubState"] == "failed"  # And not auto-restart.
    until(lambda: place in service.log())


def test_ready_reload_and_the_last_good_config(service):
    box, modbus = service.box, {"modbus": {"listen": "127.0.0.1:502"}}
    service.configure(plc=modbus)
    assert box.run(f"systemd-analyze verify --recursive-errors=no {service.unit} 2>&1") == ""
    assert service.systemctl("start") == 0
    pid = service["MainPID"]
    assert box.run(f"stat -c %U /proc/{pid}/task") == "edged"
    assert "Seccomp:\t2" in box.run(f"cat /proc/{pid}/status")
    assert service["StatusText"]
    assert "[0]:" in box.run("mbpoll -0 -1 -r 0 -p 502 127.0.0.1")

    service.configure(plc=modbus, standing_alarm_minutes=5)
    assert service.systemctl("reload") == 0
    until(lambda: service.events(topic="change", what="config"))

    place = spoil(service)
    assert service.systemctl("reload") != 0
    [alarm] = until(lambda: service.events(code="config_error", state="raised"))
    assert place in alarm["message"]
    until(lambda: service["ActiveState"] == "active")
    assert service["MainPID"] == pid
    assert not service.events(topic="gap")

    assert service.systemctl("stop") == 0
    assert service["Result"] == "success"
    written, before = box.run(f"cat {service.config}"), service.events()[-1]["seq"]
    assert service.systemctl("start") == 0

    def raised_again():
        alarms = service.events(code="config_error", state="raised")
        return [alarm for alarm in alarms if alarm["seq"] > before]

    assert place in until(raised_again)[0]["message"]
    assert "[0]:" in box.run("mbpoll -0 -1 -r 0 -p 502 127.0.0.1")
    assert box.run(f"cat {service.config}") == written


@pytest.mark.long
def test_the_watchdog_spares_a_standing_loom_and_restarts_a_frozen_daemon(service):
    drop_in = f"[Service]\nWatchdogSec={WATCHDOG_S}\nTimeoutAbortSec=0.2\nRestartSec=0\n"
    service.box.write(f"/etc/systemd/system/{service.unit}.d/soon.conf", drop_in)
    service.configure({"speed_m_per_min": 0.001})  # A line in 12 s, and a frame in far longer.
    assert service.systemctl("start") == 0
    time.sleep(WATCHDOG_S * 1.5)
    assert (service["NRestarts"], service["ActiveState"]) == ("0", "active")

    service.box.run(f"kill -STOP {service.pid_of('inspector-1')}")
    until(lambda: service["NRestarts"] == "1" and service["ActiveState"] == "active", 25)
    service.box.run(f"kill -STOP {service['MainPID']}")
    until(lambda: service["NRestarts"] == "2", 25)
    until(lambda: service.log().count("Watchdog timeout") == 2, 5)
