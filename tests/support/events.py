import json
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import zmq
from jsonschema import Draft202012Validator
from zmq.auth import create_certificates

from edged.events.messages import Gap, Status
from edged.events.transport.sockets import open_socket

PATIENCE_S = 60
SCHEMA = json.loads((Path(__file__).parents[2] / "docs/events.schema.json").read_text())
validate = Draft202012Validator(SCHEMA).validate


def gaps(count):
    return [Gap(y_mm=n, odometer_mm=n, length_mm=1, reason="behind") for n in range(count)]


def status(state="inspecting"):
    return Status(state=state, position_mm=5, speed_m_per_min=0.5, provider="cpu", open_defects=0)


def make_keys(folder):
    """`mes` is admitted, and `stranger` is not."""
    (folder / "clients").mkdir(parents=True)
    for name in ("server", "mes", "stranger"):
        create_certificates(folder, name)
    shutil.move(folder / "mes.key", folder / "clients")
    return folder


@contextmanager
def collecting(receive):
    """A list that a thread fills with whatever `receive` returns."""
    collected, done = [], threading.Event()

    def collect():
        while not done.is_set():
            if (item := receive()) is not None:
                collected.append(item)

    thread = threading.Thread(target=collect)
    thread.start()
    try:
        yield collected
    finally:
        done.set()
        thread.join()


@contextmanager
def overheard(endpoint):
    """What a subscriber with no library of ours gets."""
    with open_socket(zmq.SUB, endpoint) as subscriber:
        subscriber.rcvhwm, subscriber.reconnect_ivl = 0, 10
        subscriber.subscribe(b"")
        subscriber.connect(endpoint)

        def receive():
            return json.loads(subscriber.recv_multipart()[1]) if subscriber.poll(50) else None

        with collecting(receive) as events:
            yield events
