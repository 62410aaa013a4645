import re
import subprocess

from tests.service.loom import ROOT


def test_the_unit_is_hardened():
    unit = ROOT / "systemd/edged@.service"
    command = ["systemd-analyze", "security", "--offline=true", unit]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert float(re.search(r"Overall exposure level for .*: (\d+\.\d)", report)[1]) <= 2.5
