import subprocess
import sys

import pytest

from tests.service.loom import ROOT, Service, installed_by_hand
from tests.support.daemon import until

INSTALL = "PYTHON=/opt/borrowing-python PIP_NO_DEPS=1 /tmp/bundle/install.sh"


@pytest.fixture
def box(tmp_path):
    """It has no network, and a bundle in /tmp."""
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, ROOT]
    subprocess.run(build, check=True)
    with installed_by_hand({"/opt/wheels": tmp_path}) as box:
        box.run(
            "cp -r /opt/checkout/systemd /tmp/bundle; cp -r /opt/wheels /opt/models /tmp/bundle"
        )
        yield box


@pytest.mark.long
def test_an_upgrade_that_fails_is_undone_and_one_that_works_keeps_the_config(box):
    old, new = Service(box, "loom-1"), Service(box, "loom-2")
    old.configure()
    assert old.systemctl("start") == 0
    written = box.run(f"cat {old.config}")

    box.run("for model in /tmp/bundle/models/*.onnx; do echo torn > $model; done")
    failed = box.attempt(f"{INSTALL} loom-2")
    assert failed.returncode == 1
    assert "edged@loom-1 did not start" in failed.stderr
    assert old["ActiveState"] == "active"
    assert box.run("ls /etc/edged") == "loom-1.yaml"
    assert box.run("ls /opt/edged-versions").startswith("by-hand")

    pid = old["MainPID"]
    box.run("cp /opt/models/* /tmp/bundle/models")
    printed = box.run(f"umask 077; {INSTALL} loom-2")
    assert "by-hand" not in box.run("readlink /opt/edged")
    assert (old["ActiveState"], new["ActiveState"]) == ("active", "active")
    assert old["MainPID"] != pid
    assert new["UnitFileState"] == "enabled"
    assert box.run(f"cat {old.config}") == written
    assert "http://127.0.0.1:8081/" in printed
    box.run(f"edged roll {new.config} --id R7")
    until(lambda: new.events(topic="roll", roll="R7"))


@pytest.mark.parametrize(
    "arguments",
    [[], ["../loom"], ["a b"], ["l" * 65], ["loom", "--with", "cdua"], ["loom", "a", "b"]],
)
def test_bad_usage_is_refused(arguments):
    # Without a Python it could not go on, and change this machine, if a refusal were missing.
    done = subprocess.run(
        [ROOT / "systemd/install.sh", *arguments],
        env={"PYTHON": "/nonexistent", "PATH": "/usr/bin:/bin"},
        capture_output=True,
    )
    assert done.returncode == 2
    assert done.stderr
