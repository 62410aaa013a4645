"""Starts `edged` as a fork of a process that has loaded it, which saves a second or two each time.

It is still a process of its own that runs the command's `main`. `make test` asks for this. Tests of
the start itself, and all of `make qualify`, start Python anew.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WANTED = bool(os.environ.get("FORK_EDGED"))
_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        __name__,
        "edged.cli",
        "edged.daemon.supervisor.supervisor",
        "edged.panel.routes",
        "edged.report.render",
        "edged.tools.stills.api",
        "edged.tools.stills.batch",
    ]
)


class Forked:
    """As much of `subprocess.Popen` as the tests use. It leads a session of its own."""

    def __init__(self, arguments, stdout, stderr):
        self.args = ["edged", *map(str, arguments)]
        outputs = {1: stdout, 2: stderr}
        self._process = _SERVER.Process(target=_main, args=(self.args, dict(os.environ), outputs))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_forked(arguments, timeout):
    with tempfile.TemporaryDirectory() as folder:
        stdout, stderr = Path(folder, "out"), Path(folder, "err")
        process = Forked(arguments, stdout, stderr)
        try:
            status = process.wait(timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(
            process.args, status, stdout.read_text(), stderr.read_text()
        )


def _main(arguments, environment, outputs):
    from edged.cli import main

    os.setsid()
    for descriptor, path in outputs.items():
        with Path(path).open("a") as file:
            os.dup2(file.fileno(), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    sys.argv = arguments
    main()
