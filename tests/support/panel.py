"""The real panel on a real port, with the test in the judge's place."""

import json
import threading
from contextlib import contextmanager

import httpx
import zmq

from edged.config import load_config
from edged.events.journal.store import Journal
from edged.events.messages import Status, stamp
from edged.outputs.link import Link
from edged.panel.server import run
from edged.quality.checkpoint import Checkpoint
from tests.support.daemon import until, write_config
from tests.support.ports import free_port


class Served:
    def __init__(self, folder, **panel):
        panel = {"listen": f"127.0.0.1:{free_port()}"} | panel
        self.path = write_config(folder, {"type": "simulator"}, panel=panel)
        self.config = load_config(self.path)
        self.url = f"http://{panel['listen']}"
        self.http = httpx.Client(base_url=self.url, headers={"X-Edged": "1"}, trust_env=False)
        self.events, self.view = (zmq.Context.instance().socket(zmq.XPUB) for _ in range(2))
        self.ready, self.finished = threading.Event(), threading.Event()
        events, view = (
            f"tcp://127.0.0.1:{socket.bind_to_random_port('tcp://127.0.0.1')}"
            for socket in (self.events, self.view)
        )
        self.link = Link(self.config, events, self.ready.set, self.finished.is_set, view=view)
        self._heartbeat = 0

    def record(self, bodies, **checkpoint):
        with Journal(self.config.state_dir, "test") as journal:
            events = journal.append(bodies, Checkpoint(**checkpoint).model_dump(mode="json"))
        self._send(events[-1])

    def status(self, **fields):
        self._heartbeat += 1
        known = {"state": "inspecting", "position_mm": 2500, "speed_m_per_min": 0.5}
        known |= {"provider": "cpu", "open_defects": 0, "heartbeat": self._heartbeat}
        self._send(stamp(Status(**known | fields), "test"))

    def _send(self, event):
        self.events.send_multipart([event["topic"].encode(), json.dumps(event).encode()])


@contextmanager
def served(folder, **panel):
    it = Served(folder, **panel)
    thread = threading.Thread(target=run, args=[it.link], daemon=True)
    thread.start()
    try:
        until(it.ready.is_set, 20)
        assert it.events.poll(20_000)
        yield it
    finally:
        it.http.close()
        it.finished.set()
        thread.join(20)
        it.events.close(0)
        it.view.close(0)
    assert not thread.is_alive()
