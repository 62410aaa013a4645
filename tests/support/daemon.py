"""Runs the real `edged` command."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import cv2
import psutil
import yaml

from edged.errors import EdgedError
from edged.events.journal.store import read_events
from tests.support import forking
from tests.support.ports import free_endpoint

EDGED = [sys.executable, "-m", "edged"]
PATIENCE_S = 120


def edged(*arguments, timeout=PATIENCE_S, **options):
    if forking.WANTED and not options:
        return forking.run_forked(arguments, timeout)
    command = [*EDGED, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def edged_with(preamble):
    """The command, with Python to run first. The daemon's children inherit what that changes."""
    return [sys.executable, "-c", f"{preamble}\nimport edged.cli; edged.cli.main()"]


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), pixels[..., ::-1] if pixels.ndim == 3 else pixels)
    return path


def replay(path, **keys):
    return {"type": "replay", "path": str(path), "mm_per_pixel": 0.2, "mm_per_line": 0.2} | keys


def write_config(folder, camera, **keys):
    folder.mkdir(parents=True, exist_ok=True)
    events = {name: free_endpoint() for name in ("publish", "replay")}
    config = {"loom": "test", "state_dir": "state", "cameras": [camera], "events": events} | keys
    (folder / "loom.yaml").write_text(yaml.safe_dump(config))
    return folder / "loom.yaml"


def journal(config, topic=None, state=None):
    return [
        event
        for event in read_events(config.parent / "state")
        if topic in (None, event["topic"]) and state in (None, event.get("state"))
    ]


def until(condition, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


class Daemon:
    """It also has the methods of its process."""

    def __init__(self, config, command=EDGED, **options):
        self.log_path = config.parent / "log"
        with self.log_path.open("w") as log:
            if forking.WANTED and command is EDGED and not options:
                self._process = forking.Forked(["run", config], os.devnull, self.log_path)
            else:
                self._process = subprocess.Popen(
                    [*command, "run", config], stderr=log, start_new_session=True, **options
                )

    def __getattr__(self, name):
        return getattr(self._process, name)

    def log(self):
        lines = self.log_path.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith("{")]

    def pid_of(self, stage):
        return [line["pid"] for line in self.log() if line.get("stage") == stage][-1]

    def children(self):
        return psutil.Process(self.pid).children(recursive=True)

    def stop(self):
        self.terminate()
        return self.wait(PATIENCE_S)


@contextmanager
def running(config, **options):
    daemon = Daemon(config, **options)
    try:
        until(lambda: daemon.poll() is not None or "started" in [n["event"] for n in daemon.log()])
        assert not daemon.poll(), daemon.log_path.read_text()
        yield daemon
    finally:
        with suppress(ProcessLookupError):
            os.killpg(daemon.pid, signal.SIGKILL)
        daemon.wait()


LIVE = {"type": "simulator", "width_px": 256, "speed_m_per_min": 10, "faults_per_m": 10}
ONE = {"inspectors": 1}


def alarm(config, code):
    with suppress(EdgedError):  # The journal may be the damaged one still.
        return next((a for a in journal(config, "alarm", "raised") if a["code"] == code), None)
    return None
