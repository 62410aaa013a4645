"""The effect of each output's key that no test of that output shows."""

import asyncio
import socket
import socketserver
import struct
import threading
import time
from contextlib import ExitStack, contextmanager
from itertools import pairwise

import pytest
from asyncua import Client, ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256

from edged.outputs.modbus import client as modbus_client
from edged.outputs.modbus import server as modbus_server
from edged.outputs.modbus_map import REGISTERS
from edged.outputs.mqtt import publisher as mqtt
from edged.outputs.plc_view import View
from edged.tools.keys import OPCUA_CERTIFICATE, OPCUA_KEY, make_keys
from tests.support.brokers import Judge, Mosquitto, at
from tests.support.daemon import (
    until,
)
from tests.support.modbus import READ_STATE, closed
from tests.support.opcua import configure, output_alone
from tests.support.ports import free_port


@pytest.fixture
def whole_status(monkeypatch):
    """The stand-in judge sends less of a status than Modbus shows."""
    update = View.update
    rest = {"stop": None, "last_stop": 0, "position_mm": 0x00010002}
    monkeypatch.setattr(
        View,
        "update",
        lambda view, status, healthy: update(view, status and status | rest, healthy),
    )


@pytest.mark.usefixtures("whole_status")
def test_the_modbus_server_limits_connections_and_expects_a_heartbeat(tmp_path):
    port = free_port()
    keys = {"max_connections": 2, "expect_heartbeat": True, "plc_silent_after_s": 0.5}
    judge = Judge(tmp_path, plc={"modbus": {"listen": f"127.0.0.1:{port}"} | keys})
    with judge.output(modbus_server.run), ExitStack() as stack:
        peers = []
        for _ in range(3):
            peers.append(stack.enter_context(socket.create_connection(("127.0.0.1", port), 10)))
            peers[-1].sendall(READ_STATE)
            assert peers[-1].recv(100)
        assert closed(peers[0])
        until(lambda: "plc_silent" in judge.alarms, 30)


@contextmanager
def io_module(answer_after_s=0):
    """Answers register requests, and notes each write's time, unit id, address and data."""
    writes = []

    class Module(socketserver.StreamRequestHandler):
        def handle(self):
            while header := self.rfile.read(6):
                body = self.rfile.read(int.from_bytes(header[4:]))
                if body[1] == 16:
                    writes.append((time.monotonic(), body[0], int.from_bytes(body[2:4]), body[7:]))
                answer = body[:6] if body[1] == 16 else body[:2] + b"\2\0\0"
                time.sleep(answer_after_s)
                self.wfile.write(header[:4] + struct.pack(">H", len(answer)) + answer)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Module) as server:
        server.daemon_threads, server.handle_error = True, lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", writes
        finally:
            server.shutdown()


@pytest.mark.usefixtures("whole_status")
def test_the_modbus_client_writes_to_its_unit_in_its_word_order_and_cycle(tmp_path):
    keys = {"registers_at": 0, "unit_id": 9, "word_order": "low_first", "cycle_s": 0.5}
    with io_module() as (address, writes):
        judge = Judge(tmp_path, plc={"modbus_client": {"connect": address} | keys})
        with judge.output(modbus_client.run):
            until(lambda: len(writes) >= 8, 30)
    assert {unit for _, unit, _, _ in writes} == {9}
    _, _, first, data = [write for write in writes if write[2]][-1]
    assert struct.unpack_from(">2H", data, 2 * (REGISTERS["position"].address - first)) == (2, 1)
    assert max(b[0] - a[0] for a, b in pairwise(writes)) > 0.4


@pytest.mark.usefixtures("whole_status")
def test_the_modbus_client_waits_only_for_its_timeout(tmp_path):
    with io_module(answer_after_s=0.3) as (address, _):
        keys = {"connect": address, "registers_at": 0, "timeout_s": 0.05}
        judge = Judge(tmp_path, plc={"modbus_client": keys})
        with judge.output(modbus_client.run):
            assert "no answer" in until(lambda: judge.alarms.get("plc_unreachable"), 30)


def test_the_broker_sees_the_client_id_and_a_status_as_often_as_told(tmp_path):
    settings = "allow_anonymous true\nacl_file " + str(tmp_path / "acl")
    (tmp_path / "acl").write_text("pattern write %c/#\n")  # Only under the client's own id.
    with Mosquitto(tmp_path, settings) as broker:
        keys = {"client_id": "shed", "topic_prefix": "shed", "status_every_s": 0.1}
        with Judge(tmp_path, mqtt=at(broker, **keys)).output(mqtt.run):
            until(lambda: len(broker.states()) >= 8, 25)  # The default would take 35 s.


def test_opc_ua_admits_the_configured_password(tmp_path):
    make_keys(tmp_path, [], [])
    keys = {"certificate": OPCUA_CERTIFICATE, "key": OPCUA_KEY, "user": "plc", "password": "right"}
    config, _, url = configure(tmp_path, **keys)

    async def sign_in(password):
        client = Client(url, timeout=30)
        client.set_user("plc")
        client.set_password(password)
        files = (str(tmp_path / name) for name in (OPCUA_CERTIFICATE, OPCUA_KEY))
        await client.set_security(SecurityPolicyBasic256Sha256, *files)
        async with client:
            return await client.nodes.server_state.read_value()

    with output_alone(config):
        assert asyncio.run(sign_in("right")) == ua.ServerState.Running
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            asyncio.run(sign_in("wrong"))
