import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.long
def test_a_short_soak_passes():
    options = ["--short", "--seed", "1", "--minutes", "0", "--metres", "10"]
    command = [sys.executable, "-m", "tests.soak", *options]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
