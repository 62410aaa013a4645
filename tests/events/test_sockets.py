import json
import random
import socket

import pytest
import zmq

from edged.errors import EdgedError
from edged.events.client import HoleFiller
from edged.events.journal import Journal, read_events
from edged.events.publisher import Publisher
from edged.events.replay import ReplayServer
from edged.events.sockets import open_socket
from tests.events.helpers import free_endpoints, gaps, status

PATIENCE_MS = 30_000


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path, "a") as journal:
        yield journal


@pytest.fixture
def replay(tmp_path):
    [endpoint] = free_endpoints(1)
    with ReplayServer(tmp_path, endpoint):
        yield endpoint


def ask(endpoint, *frames):
    with open_socket(zmq.REQ, endpoint) as client:
        client.rcvtimeo = PATIENCE_MS
        client.connect(endpoint)
        client.send_multipart(frames)
        return client.recv_json()


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_a_subscriber_gets_what_was_journalled(journal, tmp_path, transport):
    endpoint = free_endpoints(1)[0] if transport == "tcp" else f"ipc://{tmp_path}/s"
    with Publisher(journal, endpoint) as publisher, open_socket(zmq.SUB, endpoint) as subscriber:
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
    endpoint = free_endpoints(1)[0] if transport == "tcp" else f"ipc://{tmp_path}/s"
    with Publisher(journal, endpoint):
        with pytest.raises(EdgedError, match=r"events\.publish: .* in use"):
            Publisher(journal, endpoint)
        server = ReplayServer(tmp_path, endpoint)
        with pytest.raises(EdgedError, match=r"events\.replay: .* in use"), server:
            pass
    Publisher(journal, endpoint).close()


def test_ipc_replaces_a_dead_socket_but_never_a_file(journal, tmp_path):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(tmp_path / "dead"))
    Publisher(journal, f"ipc://{tmp_path}/dead").close()
    (tmp_path / "notes").write_text("keep")
    with pytest.raises(EdgedError, match=r"events\.publish: cannot listen"):
        Publisher(journal, f"ipc://{tmp_path}/notes")
    assert (tmp_path / "notes").read_text() == "keep"


def test_replay_comes_in_pages(journal, replay):
    written = journal.append(gaps(1005))
    head = {"journal": journal.id, "last_seq": 1005}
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


def followed(holes, received):
    return [one for event in received for one in (*holes.missed_before(event), event)]


@pytest.mark.parametrize("seed", range(4))
def test_whatever_is_lost_is_fetched_once_in_order(journal, replay, seed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("edged.events.messages.now", lambda: "2020-01-01T00:00:00.000Z")
        journal.append(gaps(5))
    holes = HoleFiller(replay, PATIENCE_MS)
    written = journal.append(gaps(1300))
    rng = random.Random(seed)
    received = [event for event in written[:90] if rng.random() < 0.2]
    received += rng.sample(written[1200:], 1)
    last = {"topic": "status", "last_seq": journal.last_seq()}
    assert followed(holes, [*received, last]) == [*written, last]


def test_a_new_journal_is_followed_from_its_start(journal, replay):
    holes = HoleFiller(replay, PATIENCE_MS)
    earlier = {"journal": "earlier", "seq": 1}
    written = journal.append(gaps(4))
    assert followed(holes, [earlier, written[-1]]) == [earlier, *written]


def test_live_events_go_on_when_replay_does_not_answer(journal):
    written = journal.append(gaps(4))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        holes = HoleFiller(f"tcp://127.0.0.1:{silent.getsockname()[1]}", timeout_ms=20)
        assert followed(holes, written[2:]) == written[2:]
