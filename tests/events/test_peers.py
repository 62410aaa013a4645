import socket
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import zmq

from tests.support.daemon import ONE, running, until, write_config
from tests.support.ports import free_port

LOOM = {"type": "simulator", "width_px": 256, "speed_m_per_min": 1}
GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00NULL".ljust(55, b"\0")


def send_without_end(port, kind):
    """By hand, since ZeroMQ would keep an unfinished message to itself."""
    ready = b"\x05READY\x0bSocket-Type" + len(kind).to_bytes(4) + kind
    with socket.create_connection(("127.0.0.1", port), timeout=60) as peer:
        peer.sendall(GREETING + bytes([4, len(ready)]) + ready)
        peer.recv(64)
        for _ in range(800):
            peer.sendall(b"\x01\x00" * 32_768)


def test_a_message_without_end_is_cut_off_and_a_busy_client_is_not(tmp_path):
    ports = {"publish": free_port(), "replay": free_port()}
    events = {key: f"tcp://127.0.0.1:{port}" for key, port in ports.items()}
    with running(write_config(tmp_path, LOOM, events=events, inspection=ONE)):
        with zmq.Context() as context, context.socket(zmq.REQ) as client:
            client.rcvtimeo, client.linger = 60_000, 0
            client.connect(events["replay"])
            for _ in range(400):
                client.send(b'{"after": 0}'.ljust(4000))
                assert "events" in client.recv_json()
        for key, kind in (("publish", b"SUB"), ("replay", b"DEALER")):
            with pytest.raises(ConnectionError):
                send_without_end(ports[key], kind)


def test_the_next_start_removes_the_sockets_of_a_killed_daemon(tmp_path, monkeypatch):
    with TemporaryDirectory() as short:
        monkeypatch.setenv("TMPDIR", short)
        config = write_config(tmp_path, LOOM, inspection=ONE)
        with running(config) as daemon:
            left = until(lambda: next(Path(short).glob("edged-*/view"), None))
            daemon.kill()
            daemon.wait()
        assert left.exists()
        with running(config) as daemon:
            daemon.terminate()
            assert daemon.wait() == 0
        assert not list(Path(short).glob("edged-*"))
