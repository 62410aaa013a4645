"""A throwaway machine: the real systemd as PID 1, with its own files, users and loopback."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.daemon import PATIENCE_S, until

NAMESPACES = ["--mount", "--pid", "--net", "--ipc", "--uts", "--cgroup"]


class Box:
    def __init__(self, pid):
        self.pid = pid

    def attempt(self, script, text=None, timeout=PATIENCE_S):
        enter = ["nsenter", f"--target={self.pid}", *NAMESPACES, "--root", "--wd"]
        shell = ["env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "sh", "-ec"]
        return subprocess.run(
            [*enter, *shell, script], input=text, capture_output=True, text=True, timeout=timeout
        )

    def run(self, script, text=None):
        done = self.attempt(script, text)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def write(self, path, text):
        self.run(f"mkdir -p '{Path(path).parent}'; cat > '{path}'", text)


def _own_cgroup():
    [mount, *_] = [each for each in psutil.disk_partitions(all=True) if each.fstype == "cgroup2"]
    return Path(mount.mountpoint + Path("/proc/self/cgroup").read_text().split("0::")[1].strip())


@contextmanager
def _new_cgroup():
    cgroup = Path(tempfile.mkdtemp(prefix="edged-test-", dir=_own_cgroup()))
    cgroup.chmod(0o755)
    try:
        yield cgroup
    finally:
        until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(cgroup, topdown=False):
            Path(folder).rmdir()


def _systemd_under(starter):
    assert starter.poll() is None, "systemd could not be started in namespaces"
    return [each for each in psutil.Process(starter.pid).children() if each.name() == "systemd"]


@contextmanager
def booted(shown):
    """`shown` maps places inside the box to folders outside it."""
    assert os.geteuid() == 0, "the service tests make namespaces and users, so they need root"
    with tempfile.TemporaryDirectory() as scratch, _new_cgroup() as cgroup:
        join = ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', cgroup]
        unshare = ["setpriv", "--pdeathsig=KILL", "unshare", *NAMESPACES, "--kill-child"]
        boot = ["sh", Path(__file__).with_name("boot.sh"), scratch]
        pairs = [f"{folder}:{place}" for place, folder in shown.items()]
        starter = subprocess.Popen([*join, *unshare, *boot, *pairs], stdin=subprocess.DEVNULL)
        try:
            [systemd] = until(lambda: _systemd_under(starter))
            box = Box(systemd.pid)
            until(lambda: not box.attempt("systemctl is-active multi-user.target").returncode, 30)
            yield box
        finally:
            starter.kill()
            starter.wait()
