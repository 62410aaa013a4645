import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.sampled(1)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout(origin, tmp_path):
    source = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        call(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, ROOT)
        [source] = tmp_path.glob("*.whl")
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    # The dependencies are borrowed. Their folder's own .pth files, and so the checkout, are not.
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    python = tmp_path / "venv/bin/python"
    call(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", source)
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(packages) in call(python, "-c", "import edged; print(edged.__file__)", cwd=tmp_path)
    fresh = os.environ | {"EDGED_MODEL_DIR": str(tmp_path / "models")}
    printed = call(tmp_path / "venv/bin/edged", "demo", "--seconds", "4", cwd=tmp_path, env=fresh)
    assert "defect" in printed
