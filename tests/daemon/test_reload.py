import os
import signal
import socket

import httpx
import pytest
import yaml
from pymodbus.client import ModbusTcpClient

from edged.config import Config
from edged.config.reload import changed_keys, without_restart
from tests.support.daemon import edged, journal, running, until, write_config
from tests.support.ports import free_port

LIVE = {"type": "simulator", "width_px": 256, "speed_m_per_min": 10, "faults_per_m": 10}
ONE = {"inspectors": 1}


def edit(config, daemon, **keys):
    config.write_text(yaml.safe_dump(yaml.safe_load(config.read_text()) | keys))
    daemon.send_signal(signal.SIGHUP)


def alarms(config, code, state="raised"):
    return [alarm for alarm in journal(config, "alarm", state) if alarm["code"] == code]


def heartbeat_on(port):
    with ModbusTcpClient("127.0.0.1", port=port) as plc:
        return plc.connected and plc.read_holding_registers(0).registers[0]


def test_keys_that_need_a_restart_stay_as_they_run():
    old = Config(loom="a", cameras=[LIVE], inspection=ONE)
    inspection = {"inspectors": 2, "smallest_defect_mm": 3}
    new = Config(loom="a", cameras=[LIVE | {"seed": 1}], inspection=inspection, log_level="error")
    applied = without_restart(old, new)
    assert changed_keys(old, applied) == ["inspection.smallest_defect_mm", "log_level"]
    assert changed_keys(applied, new) == ["cameras[0].seed", "inspection.inspectors"]


def test_a_reload_applies_rules_and_outputs_and_loses_no_line(tmp_path):
    off = {"warp_longer_than_mm": "off", "hole_larger_than_mm": "off"}
    config, port = write_config(tmp_path, LIVE, stops=off, inspection=ONE), free_port()
    with running(config) as daemon:
        until(lambda: len(journal(config, "defect", "closed")) > 3)
        assert not journal(config, "stop")
        stages = [daemon.pid_of(stage) for stage in ("grabber", "judge")]
        plc = {"modbus": {"listen": f"127.0.0.1:{port}"}}
        edit(
            config, daemon, stops={"warp_longer_than_mm": 10}, plc=plc, cameras=[LIVE | {"seed": 4}]
        )
        until(lambda: journal(config, "stop") and heartbeat_on(port))
        assert "stops.warp_longer_than_mm" in journal(config, "change")[0]["value"]
        assert "cameras[0].seed" in alarms(config, "restart_needed")[0]["message"]
        edit(config, daemon, plc={}, cameras=[LIVE])
        until(lambda: alarms(config, "restart_needed", "cleared"))
        assert not heartbeat_on(port)
        assert stages == [daemon.pid_of(stage) for stage in ("grabber", "judge")]
        assert daemon.stop() == 0
    assert not journal(config, "gap")


def test_a_bad_edit_leaves_the_running_config_in_force(tmp_path):
    port = free_port()
    plc = {"modbus": {"listen": f"127.0.0.1:{port}"}}
    config = write_config(tmp_path, LIVE, plc=plc, inspection=ONE)
    good = config.read_text()
    with running(config) as daemon, socket.create_server(("127.0.0.1", 0)) as taken:
        config.write_text(f"stosp: 1\n{good}")
        daemon.send_signal(signal.SIGHUP)
        assert "loom.yaml:1: stosp" in until(lambda: alarms(config, "config_error"))[0]["message"]
        config.write_text(good)
        edit(config, daemon, plc={"modbus": {"listen": f"127.0.0.1:{taken.getsockname()[1]}"}})
        until(lambda: "plc.modbus.listen" in alarms(config, "config_error")[-1]["message"])
        until(lambda: heartbeat_on(port))
        edit(config, daemon, plc=plc)
        until(lambda: len(alarms(config, "config_error", "cleared")) == 2)
    assert not journal(config, "change")


def test_the_panel_comes_with_a_reload(tmp_path):
    config, port = write_config(tmp_path, LIVE, inspection=ONE), free_port()
    with running(config) as daemon:
        edit(config, daemon, panel={"listen": f"127.0.0.1:{port}"})
        until(lambda: journal(config, "change"))
        until(lambda: httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False).is_success)


@pytest.mark.parametrize("fault", ["typo", "port"])
def test_a_service_runs_its_last_good_config_and_leaves_the_file_alone(tmp_path, fault):
    config = write_config(tmp_path, LIVE, inspection=ONE)
    good, service = config.read_text(), os.environ | {"STATE_DIRECTORY": str(tmp_path / "state")}
    config.write_text(f"stosp: 1\n{good}")
    assert edged("run", config, env=service).returncode == 78
    config.write_text(good)
    with running(config, env=service):
        pass
    with socket.create_server(("127.0.0.1", 0)) as taken:
        clash = f"plc: {{modbus: {{listen: '127.0.0.1:{taken.getsockname()[1]}'}}}}"
        config.write_text(bad := f"{'stosp: 1' if fault == 'typo' else clash}\n{good}")
        with running(config, env=service):
            [alarm] = until(lambda: alarms(config, "config_error"))
            until(lambda: journal(config)[-1]["topic"] == "defect")
    assert ("loom.yaml:1" if fault == "typo" else "plc.modbus.listen") in alarm["message"]
    assert config.read_text() == bad
    assert (tmp_path / "state/last-good.yaml").read_text() == good
