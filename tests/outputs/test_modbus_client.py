"""The real daemon writes to an I/O module, which mbpoll then reads."""

import re
import signal
import subprocess
import sys

import pytest

from tests.support.daemon import journal, running, until, write_config
from tests.support.ports import free_port

LOOM = {"type": "simulator", "width_px": 320, "speed_m_per_min": 8, "faults_per_m": 20}
MODULE = """
import sys
from pymodbus.server import StartTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice
bits = [[SimData(0, values=[False] * 16, datatype=DataType.BITS)] for _ in range(2)]
words = [[SimData(0, values=[0] * 200, datatype=DataType.REGISTERS)] for _ in range(2)]
StartTcpServer(SimDevice(1, (*bits, *words)), address=("127.0.0.1", int(sys.argv[1])))
"""


class Module(subprocess.Popen):
    def __init__(self):
        self.port = free_port()
        super().__init__([sys.executable, "-c", MODULE, str(self.port)])

    def mbpoll(self, *arguments):
        command = ["mbpoll", "-0", "-1", "-p", self.port, "127.0.0.1", *arguments]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        return [int(word) for word in re.findall(r"^\[\d+\]:\s+(\d+)", done.stdout, re.M)]

    def coils(self):
        return self.mbpoll("-t", 0, "-r", 0, "-c", 3)


@pytest.fixture
def module():
    with Module() as module:
        try:
            until(module.coils)
            yield module
        finally:
            module.kill()


def test_coils_and_registers_follow_the_daemon_through_a_frozen_peer(module, tmp_path):
    client = {
        "connect": f"127.0.0.1:{module.port}",
        "armed": True,
        "stop_coil": {"address": 0},
        "light_coil": {"address": 1},
        "healthy_coil": {"address": 2},
        "registers_at": 100,
        "timeout_s": 0.5,
    }
    config = write_config(
        tmp_path,
        LOOM,
        plc={"modbus_client": client},
        stops={"warp_longer_than_mm": 20, "hole_larger_than_mm": 2},
        inspection={"inspectors": 1},
    )

    def alarms(state):
        return [one for one in journal(config, "alarm", state) if one["code"] == "plc_unreachable"]

    module.send_signal(signal.SIGSTOP)
    with running(config) as daemon:
        until(lambda: journal(config, "stop") and alarms("raised"))
        module.send_signal(signal.SIGCONT)
        until(lambda: module.coils() == [1, 1, 1] and alarms("cleared"))

        module.mbpoll("-t", 0, "-r", 0, 0, 0, 0)
        until(lambda: module.coils() == [1, 1, 1])

        request, _, number = module.mbpoll("-r", 102, "-c", 3)
        assert (request, number) == (1, 1)
        module.mbpoll("-r", 105, number)
        until(lambda: journal(config, "stop", "acknowledged"))

        assert daemon.stop() == 0
        assert module.coils()[2] == 0
