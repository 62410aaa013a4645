"""A daemon on a small disk and a clock of its own, and those who watch it."""

import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil

from edged.camera.simulated import simulated_loom
from edged.config import Config, load_config
from edged.control import Acknowledge, send_command
from edged.errors import EdgedError
from edged.events.journal.database import FILE_NAME, snapshot
from edged.events.journal.spare import latest_checkpoint
from tests.soak.launcher import PLACE, TILE
from tests.soak.records import Records, Sample
from tests.soak.woven import woven
from tests.support.daemon import journal, running, until, write_config
from tests.support.disk import SmallDisk
from tests.support.events import collecting, overheard
from tests.support.ports import free_port

MM_PER_LINE = 0.5
SPEED_M_PER_MIN = 48
LAUNCHER = [sys.executable, "-m", "tests.soak.launcher"]
_READ_ONE_REGISTER = struct.pack(">HHHBBHH", 1, 0, 6, 1, 4, 0, 1)


class Rig(ExitStack):
    """Enter it in a private mount namespace."""

    def __init__(self, folder, seed, hung_s, disk_mb, spacing, most_m):
        """The cloth has a trouble every `spacing` lines, for `most_m` metres."""
        super().__init__()
        self._cloth = seed, spacing, round(most_m * 1000 / MM_PER_LINE)
        self.folder, self.hung_s, self._disk_mb = folder, hung_s, disk_mb
        self._modbus_port, self._panel_port = free_port(), free_port()
        camera = {"type": "simulator", "width_px": 256, "seed": seed, "lines_per_frame": 64}
        camera |= {"mm_per_pixel": MM_PER_LINE, "mm_per_line": MM_PER_LINE}
        keys = {"plc": {"modbus": {"listen": f"127.0.0.1:{self._modbus_port}"}}}
        if "panel" in Config.model_fields:
            keys["panel"] = {"listen": f"127.0.0.1:{self._panel_port}"}
        self.config = write_config(
            folder,
            camera | {"speed_m_per_min": SPEED_M_PER_MIN},
            inspection={"inspectors": 1, "provider": "cpu"},
            **keys,
        )
        self._settings = load_config(self.config)
        self.disk = SmallDisk(folder / "state")
        self.starts_mm, self.troubles, self.surprises = [], [], []
        self.stages, self._offset_s, self._log_read = {}, 0, 0
        self._tiles, self._places = folder / "tiles", folder / "places"

    def __enter__(self):
        self.disk.folder.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={self._disk_mb}m", "tmpfs", self.disk.folder]
        subprocess.run(mount, check=True)
        self.callback(subprocess.run, ["umount", "--lazy", self.disk.folder], check=True)
        self.callback(self._keep_journal)
        self._tiles.touch()
        self._places.touch()
        self.shift_clock(0)
        self.heard = self.enter_context(overheard(self._settings.events.publish))
        self._life = self.enter_context(ExitStack())
        self.start()
        self.samples = self.enter_context(collecting(self._sample))
        self.enter_context(collecting(self._acknowledge))
        return self

    def start(self):
        """As systemd would: what is left of the last daemon goes first."""
        self._life.close()
        until(lambda: not any(map(is_alive, self.stages.values())))
        if self.starts_mm:
            self.daemon.log_path.rename(self.folder / f"log.{len(self.starts_mm)}")
        libraries = list(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
        assert libraries, "the soak needs the Debian package libfaketime"
        environment = os.environ | {
            "LD_PRELOAD": str(libraries[0]),
            "FAKETIME_TIMESTAMP_FILE": str(self.folder / "clock"),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
            "TMPDIR": str(self.folder),
            "SOAK_TILES": str(self._tiles),
            "SOAK_PLACES": str(self._places),
            "SOAK_CLOTH": json.dumps(self._cloth),
            "SOAK_START": str(len(self.starts_mm)),
            "SOAK_HUNG_S": str(self.hung_s),
        }
        # After a kill on a full disk, the spare checkpoint is ahead of the journal's.
        checkpoint = latest_checkpoint(self.disk.folder) if self.starts_mm else {"odometer_mm": 0}
        self.starts_mm.append(checkpoint["odometer_mm"])
        self.daemon = self._life.enter_context(
            running(self.config, command=LAUNCHER, env=environment)
        )
        # libfaketime leaves these behind when it is killed.
        for name in ("faketime_shm_", "sem.faketime_sem_"):
            self.callback(Path(f"/dev/shm/{name}{self.daemon.pid}").unlink, missing_ok=True)
        self.stages, self._log_read = {"supervisor": self.daemon.pid}, 0
        self.read_stages()

    def read_stages(self):
        """Each process's latest pid, by name."""
        with self.daemon.log_path.open("rb") as log:
            log.seek(self._log_read)
            text = log.read().rpartition(b"\n")[0]
        self._log_read += len(text)
        started = [json.loads(line) for line in text.split(b"\n") if b'"process started"' in line]
        self.stages = self.stages | {line["stage"]: line["pid"] for line in started}
        return self.stages

    def shift_clock(self, seconds):
        self._offset_s += seconds
        (self.folder / "clock.new").write_text(f"{self._offset_s:+d}\n")
        (self.folder / "clock.new").replace(self.folder / "clock")

    def odometer_mm(self):
        if not (path := self.disk.folder / FILE_NAME).exists():
            return 0
        with snapshot(path) as db:
            [text] = db.execute("SELECT checkpoint FROM journal").fetchone()
        return json.loads(text)["odometer_mm"]

    def tiles_judged(self):
        return self._tiles.stat().st_size // TILE.size

    def status(self):
        return next((e for e in reversed(self.heard) if e["topic"] == "status"), {"alarms": []})

    def outputs_answer(self):
        with suppress(OSError, HTTPException):
            with socket.create_connection(("127.0.0.1", self._modbus_port), 1) as plc:
                plc.sendall(_READ_ONE_REGISTER)
                if plc.recv(64)[7:8] != b"\x04":
                    return False
            if "panel" in self.stages:
                with closing(HTTPConnection("127.0.0.1", self._panel_port, timeout=1)) as panel:
                    panel.request("GET", "/metrics")
                    return panel.getresponse().status == 200
            return True
        return False

    def finish(self, began, calm_from):
        ended = time.monotonic()
        if status := self.daemon.stop():
            self.surprises.append(f"SIGTERM ended the daemon with status {status}")
        odometer_mm, loom = self.odometer_mm(), simulated_loom(self._settings.cameras[0])
        places = list(PLACE.iter_unpack(self._places.read_bytes()))
        tiles = [
            (at, self.starts_mm[start] + first * MM_PER_LINE, count * MM_PER_LINE)
            for at, start, first, count in TILE.iter_unpack(self._tiles.read_bytes())
        ]
        return Records(
            began=began,
            calm_from=calm_from,
            ended=ended,
            odometer_mm=odometer_mm,
            starts_mm=self.starts_mm,
            tiles=tiles,
            **woven(loom, self._cloth, places, [*self.starts_mm, odometer_mm], MM_PER_LINE),
            journal=journal(self.config),
            heard=list(self.heard),
            troubles=self.troubles,
            samples=[sample for moment in self.samples for sample in moment if sample.at < ended],
            surprises=self.surprises,
        )

    def _keep_journal(self):
        for path in self.disk.folder.glob(f"{FILE_NAME}*"):
            shutil.copy(path, self.folder)

    def _acknowledge(self):
        """As a weaver would, since no stop can be requested while another waits."""
        time.sleep(0.5)
        if self.status().get("stop"):
            with suppress(EdgedError, OSError):  # The daemon may be dead or frozen.
                send_command(self.disk.folder, Acknowledge(), 1)

    def _sample(self):
        time.sleep(0.4)
        samples = []
        for name, pid in self.stages.items():
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                handles, rss = process.num_fds(), process.memory_info().rss
                samples += [Sample(time.monotonic(), name, pid, rss, handles)] * bool(rss)
        self.outputs_answer()  # So that a leak for each connection would show.
        return samples


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False
