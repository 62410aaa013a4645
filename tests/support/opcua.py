"""Runs the OPC UA server on its own."""

import json
import threading
from contextlib import contextmanager

import zmq

from edged.config import load_config
from edged.events.messages import stamp
from edged.outputs.link import Link
from edged.outputs.opcua import server as opcua
from tests.support.daemon import until, write_config
from tests.support.ports import free_port

CAMERA = {"type": "simulator", "width_px": 320, "faults_per_m": 10, "speed_m_per_min": 20}


def configure(folder, **keys):
    port = free_port()
    plc = {"opcua": {"listen": f"127.0.0.1:{port}"} | keys}
    config = write_config(folder, CAMERA, plc=plc, stops={"warp_longer_than_mm": 20})
    return config, port, f"opc.tcp://127.0.0.1:{port}"


@contextmanager
def output_alone(config):
    """Yields a function that publishes as the judge would."""
    ready, finished = threading.Event(), threading.Event()
    with zmq.Context.instance().socket(zmq.XPUB) as judge:
        judge.linger = judge.sndhwm = 0
        endpoint = f"tcp://127.0.0.1:{judge.bind_to_random_port('tcp://127.0.0.1')}"
        link = Link(load_config(config), endpoint, ready.set, finished.is_set)
        thread = threading.Thread(target=opcua.run, args=(link,), daemon=True)
        thread.start()
        until(lambda: ready.is_set() or not thread.is_alive())
        assert ready.is_set()
        judge.recv()

        def publish(body, **extra):
            judge.send_multipart([b"", json.dumps(stamp(body, "test", **extra)).encode()])

        try:
            yield publish
        finally:
            finished.set()
            thread.join()
