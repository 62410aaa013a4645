import json
import socket
from contextlib import suppress

import pytest
import zmq

from edged.config import Events
from edged.errors import EdgedError
from edged.events.journal.store import read_events
from edged.events.transport.publisher import Publisher
from edged.events.transport.replay import ReplayServer
from edged.events.transport.sockets import open_socket
from tests.support.daemon import until
from tests.support.events import gaps, status
from tests.support.ports import free_endpoint

PATIENCE_MS = 30_000


@pytest.fixture
def replay(tmp_path):
    endpoint = free_endpoint()
    with ReplayServer(tmp_path, Events(replay=endpoint)):
        yield endpoint


def ask(endpoint, *frames):
    with open_socket(zmq.REQ, endpoint) as client:
        client.rcvtimeo = PATIENCE_MS
        client.connect(endpoint)
        client.send_multipart(frames)
        return client.recv_json()


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_a_subscriber_gets_what_was_journalled(journal, tmp_path, transport):
    endpoint = free_endpoint() if transport == "tcp" else f"ipc://{tmp_path}/s"
    with (
        Publisher(journal, Events(publish=endpoint)) as publisher,
        open_socket(zmq.SUB, endpoint) as subscriber,
    ):
        subscriber.rcvtimeo = PATIENCE_MS
        subscriber.subscribe(b"")
        subscriber.connect(endpoint)
        while not subscriber.poll(20):
            publisher.publish_status(status())
        [sent] = publisher.publish(gaps(1), {"y": 1})
        topic, body = subscriber.recv_multipart()
        assert topic == b"status"
        assert "seq" not in json.loads(body)
        while topic == b"status":
            topic, body = subscriber.recv_multipart()
    assert (topic, json.loads(body)) == (b"gap", sent)
    assert list(read_events(tmp_path)) == [sent]
    assert journal.checkpoint() == {"y": 1}


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_an_endpoint_in_use_names_its_key(journal, tmp_path, transport):
    endpoint = free_endpoint() if transport == "tcp" else f"ipc://{tmp_path}/s"
    with Publisher(journal, Events(publish=endpoint)):
        with pytest.raises(EdgedError, match=r"events\.publish: .* in use"):
            Publisher(journal, Events(publish=endpoint))
        server = ReplayServer(tmp_path, Events(replay=endpoint))
        with pytest.raises(EdgedError, match=r"events\.replay: .* in use"), server:
            pass
    Publisher(journal, Events(publish=endpoint)).close()


def test_ipc_replaces_a_dead_socket_but_never_a_file(journal, tmp_path):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(tmp_path / "dead"))
    Publisher(journal, Events(publish=f"ipc://{tmp_path}/dead")).close()
    (tmp_path / "notes").write_text("keep")
    with pytest.raises(EdgedError, match=r"events\.publish: cannot listen"):
        Publisher(journal, Events(publish=f"ipc://{tmp_path}/notes"))
    assert (tmp_path / "notes").read_text() == "keep"


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_a_peer_that_floods_subscriptions_is_disconnected(journal, tmp_path, transport):
    endpoint = free_endpoint() if transport == "tcp" else f"ipc://{tmp_path}/s"
    with (
        Publisher(journal, Events(publish=endpoint)) as publisher,
        open_socket(zmq.SUB, endpoint) as flooder,
        flooder.get_monitor_socket(zmq.EVENT_DISCONNECTED) as disconnected,
    ):
        for number in range(500):
            flooder.subscribe(b"junk%d" % number)
        flooder.connect(endpoint)
        until(lambda: publisher.publish_status(status()) and disconnected.poll(0), 10)
        flooder.disable_monitor()


def test_a_burst_of_subscriptions_is_cut_off_before_any_event_is_sent(journal):
    endpoint = free_endpoint()
    with (
        Publisher(journal, Events(publish=endpoint)),
        open_socket(zmq.SUB, endpoint) as flooder,
        flooder.get_monitor_socket(zmq.EVENT_DISCONNECTED) as disconnected,
    ):
        for number in range(50):
            flooder.subscribe(b"%0500d" % number)
        flooder.connect(endpoint)
        assert disconnected.poll(PATIENCE_MS)
        flooder.disable_monitor()


def test_bytes_that_are_not_zeromq_make_no_subscriber(journal):
    endpoint = free_endpoint()
    address = ("127.0.0.1", int(endpoint.rpartition(":")[2]))
    with (
        Publisher(journal, Events(publish=endpoint)),
        socket.create_connection(address, PATIENCE_MS / 1000) as stranger,
    ):
        stranger.sendall(b"GET / HTTP/1.1\r\n\r\n")
        with stranger.makefile("rb") as answer, suppress(ConnectionResetError):
            assert answer.read() in (b"", b"\xff" + bytes(7) + b"\x01\x7f")


def test_replay_comes_in_pages(journal, replay):
    written = journal.append(gaps(1005))
    head = {"journal": journal.id, "first_seq": 1, "last_seq": 1005, "missing": []}
    assert ask(replay, b'{"after": 0}') == head | {"events": written[:1000]}
    assert ask(replay, b'{"after": 1000}') == head | {"events": written[1000:]}
    assert ask(replay, b'{"after": 9999}') == head | {"events": []}


def test_bad_requests_harm_nothing(journal, replay):
    values = [b"-1", b"true", b'"1"', b"1.5", b"9" * 30]
    for request in [b"", b"\xff", b"{}", b"[" * 4000, *(b'{"after": %s}' % v for v in values)]:
        assert "after" in ask(replay, request)["error"]
    assert "error" in ask(replay, b'{"after": 0}', b"more")
    with open_socket(zmq.DEALER, replay, PATIENCE_MS) as client:
        client.connect(replay)
        client.send(b"no envelope")
        client.send_multipart([b"", b" " * 5000])
    assert ask(replay, b'{"after": 0}')["journal"] == journal.id
