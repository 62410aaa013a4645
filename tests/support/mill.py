"""A real mill, and a real PostgreSQL."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import yaml

from tests.support.daemon import EDGED, until
from tests.support.ports import free_port


class Postgres:
    """It refuses to run as root, so its folder is not among the test's own."""

    def __init__(self):
        self._folder, self._port = Path(tempfile.mkdtemp()), free_port()
        self._user = {"user": "postgres"} if os.geteuid() == 0 else {}
        self.url = f"postgresql://edged@127.0.0.1:{self._port}/postgres"
        if self._user:
            shutil.chown(self._folder, "postgres")
        self._run("initdb", "--username=edged", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self._folder / "log")

    def kill(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def _run(self, program, *arguments):
        path = max(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
        command = [path, *arguments, "-D", self._folder / "data"]
        subprocess.run(command, check=True, cwd="/", stdout=subprocess.DEVNULL, **self._user)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.kill()
        shutil.rmtree(self._folder)


class Mill:
    def __init__(self, folder, broker_port, **keys):
        listen = f"127.0.0.1:{free_port()}"
        self.config, self.url = folder / "mill.yaml", f"http://{listen}"
        keys = {"mqtt": {"host": "127.0.0.1", "port": broker_port}, "listen": listen} | keys
        self.config.write_text(yaml.safe_dump({"state_dir": "mill"} | keys))

    def start(self):
        self.process = subprocess.Popen([*EDGED, "mill", self.config])
        until(lambda: (answer := self.get("/healthz")) and answer.status_code == 200)

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()

    def get(self, path, **query):
        with suppress(httpx.TransportError):
            own = {} if path == "/api/looms" else {"X-Edged": "1"}
            return httpx.get(
                self.url + path, params=query, headers=own, trust_env=False, timeout=60
            )
        return None

    def looms(self):
        return {each["loom"]: each for each in self.get("/api/looms").json()}


@contextmanager
def gathering(folder, broker_port, **keys):
    mill = Mill(folder, broker_port, **keys)
    try:
        mill.start()
        yield mill
    finally:
        mill.kill()
