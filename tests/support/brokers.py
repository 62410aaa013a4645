"""A real MQTT broker, and a judge that only publishes."""

import getpass
import json
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager
from itertools import count

import zmq

from edged.config import load_config
from edged.events.journal.store import Journal
from edged.events.messages import Gap
from edged.outputs.link import Link
from tests.support.daemon import until, write_config
from tests.support.ports import free_port
from tests.support.prepare import find_program

SIMULATOR = {"type": "simulator", "width_px": 256, "faults_per_m": 20}
PATIENCE_S = 30


class Mosquitto:
    """A real broker, with a subscriber whose session outlasts a restart."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.folder, self.port, self._own_port = folder, free_port(), free_port()
        self._processes = []
        (folder / "mosquitto.conf").write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\nmax_queued_messages 0\n"
            f"persistence true\npersistence_location {folder}/\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
            f"listener {self._own_port} 127.0.0.1\nallow_anonymous true\n"
        )
        self._subscribe = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(self._own_port)]
        self._subscribe += ["-q", "1", "-t", "#"]

    def __enter__(self):
        command = [find_program("mosquitto"), "-c", self.folder / "mosquitto.conf"]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        until(self._listening, PATIENCE_S)
        session = [*self._subscribe, "-c", "-i", "witness", "-F", "%t\t%q\t%p"]
        with (self.folder / "heard").open("a") as heard:
            subprocess.run([*session, "-E"], stdout=heard, check=True)
            self._processes = [subprocess.Popen(session, stdout=heard), self.process]
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGCONT)
        for process in reversed(self._processes):
            process.terminate()
            process.wait()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._own_port)) == 0

    def heard(self):
        lines = (line.split("\t") for line in (self.folder / "heard").read_text().split("\n")[:-1])
        return [(topic, int(qos), json.loads(payload)) for topic, qos, payload in lines]

    def seqs(self):
        return [event["seq"] for _, _, event in self.heard() if "seq" in event]

    def states(self):
        return [event["state"] for _, _, event in self.heard() if event["topic"] == "status"]

    def retained(self):
        command = [*self._subscribe, "--retained-only", "-C", "1", "-W", str(PATIENCE_S)]
        return json.loads(subprocess.check_output(command))


class Judge:
    """Stands in for the daemon: journals events, publishes a status and takes alarms."""

    def __init__(self, folder, **keys):
        self.path = write_config(folder, SIMULATOR, **keys)
        self.config = load_config(self.path)
        self.alarms = {}

    def record(self, bodies):
        with Journal(self.config.state_dir, self.config.loom) as record:
            return record.append(bodies)

    @contextmanager
    def output(self, run):
        alarms, finished, ready = self.alarms, threading.Event(), threading.Event()

        class OwnLink(Link):
            def command(self, command, timeout_s=2):
                alarms.pop(command.code, None)
                alarms.update({command.code: command.detail} if command.raised else {})

        def publish():
            for beat in count():
                status = {"topic": "status", "state": "inspecting", "heartbeat": beat}
                body = json.dumps(status | {"alarms": list(alarms)})
                publisher.send_multipart([b"status", body.encode()])
                if finished.wait(0.05):
                    return

        self.config.state_dir.mkdir(exist_ok=True)
        with zmq.Context() as context, context.socket(zmq.PUB) as publisher:
            publisher.linger = 0
            endpoint = f"tcp://127.0.0.1:{publisher.bind_to_random_port('tcp://127.0.0.1')}"
            link = OwnLink(self.config, endpoint, ready.set, finished.is_set)
            threads = [threading.Thread(target=publish), threading.Thread(target=run, args=[link])]
            for thread in threads:
                thread.start()
            try:
                assert ready.wait(PATIENCE_S)
                yield
            finally:
                finished.set()
                for thread in threads:
                    thread.join()


def gaps(number):
    return [Gap(y_mm=0, length_mm=1, reason="dark")] * number


def at(broker, **keys):
    return {"host": "127.0.0.1", "port": broker.port} | keys


def certificate(folder):
    """Self-signed, for 127.0.0.1."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-out", cert, "-keyout", key]
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
    return cert, key
