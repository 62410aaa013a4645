"""Takes the looms' messages from the broker, and asks again for any that are missing."""

import queue
import threading
import time
from urllib.parse import unquote

import sqlalchemy as sql
import structlog
from paho.mqtt.client import MQTTMessage

from edged.config.schema.mill import MillConfig
from edged.mill.messages import BODIES, MOST_BYTES, Message
from edged.mill.store import MOST_LOOMS, Store
from edged.outputs.mqtt.broker import REPLY, REQUEST, client_for, topic_level
from edged.outputs.mqtt.repeats import Reply
from edged.util.text import printable

_MOST_WAITING, _MOST_IN_A_BATCH = 20_000, 2000
_LONGEST_NAME = 60
_KEEPALIVE_S, _RETRY_S = 10, 1
# A hole may fill by itself, since the broker may still hold its events.
_FIRST_ASK_S, _ASK_AGAIN_S = 2, 5
_OLD_LOOM_PATIENCE_S = 30

log = structlog.get_logger()


class Gatherer:
    """The broker is told that an event has come only once it is in the database."""

    def __init__(self, config: MillConfig, store: Store) -> None:
        # Until the first read, an empty list of looms must not pass for a healthy mill.
        self.database_trouble: str | None = "not read yet"
        self._config, self._store = config, store
        self._waiting: queue.Queue[tuple[Message, MQTTMessage]] = queue.Queue(_MOST_WAITING)
        self._statuses: dict[str, Message] = {}
        """Only each loom's latest matters."""
        self._holes: dict[tuple[str, str], tuple[int, float, float]] = {}
        """For each journal: the seq before its hole, when that was first seen, and when to ask."""
        self._search_at = 0.0
        self._closing = threading.Event()
        client = self._client = client_for(
            config.mqtt, "edged_mill", clean_session=False, manual_ack=True
        )
        client.reconnect_delay_set(1, 4)
        client.on_connect = lambda *_: self._subscribe()
        client.on_message = lambda _client, _data, message: self._receive(message)

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    def _subscribe(self) -> None:
        prefix = self._config.mqtt.topic_prefix
        # An old status is of no use, so the broker is not to keep any for us.
        levels = dict.fromkeys(BODIES, 1) | {"status": 0, REPLY: 0}
        self._client.subscribe([(f"{prefix}/+/{topic}", qos) for topic, qos in levels.items()])

    def _receive(self, raw: MQTTMessage) -> None:
        *_, level, topic = "", *raw.topic.split("/")
        name, payload = unquote(level), bytes(raw.payload[: MOST_BYTES + 1])
        message = Message(name, topic, payload, time.time(), raw.retain)
        if not payload or not 0 < len(name) <= _LONGEST_NAME or printable(name) != name:
            self._client.ack(raw.mid, raw.qos)
        elif topic == "status" and not raw.qos:
            if len(self._statuses) < MOST_LOOMS:
                self._statuses[name] = message
        elif self._waiting.full():  # It is asked for again later.
            self._client.ack(raw.mid, raw.qos)
        else:
            raw.payload = b""
            self._waiting.put((message, raw))

    def run(self) -> None:
        """Until `close`."""
        self._client.connect_async(
            self._config.mqtt.host, self._config.mqtt.broker_port, _KEEPALIVE_S
        )
        self._client.loop_start()
        batch: list[tuple[Message, MQTTMessage]] = []
        while not self._closing.is_set():
            batch = batch or self._next_batch()
            statuses = [self._statuses.pop(name) for name in list(self._statuses)]
            try:
                messages = sorted([*(it for it, _ in batch), *statuses], key=lambda it: it.received)
                self._store.take(messages, self._ask())
            except sql.exc.SQLAlchemyError as error:
                trouble = str(getattr(error, "orig", error)).partition("\n")[0]
                if trouble != self.database_trouble:
                    log.error("the database does not answer", cause=trouble)
                self.database_trouble = trouble
                self._closing.wait(_RETRY_S)
                continue
            for _, raw in batch:
                self._client.ack(raw.mid, raw.qos)
            batch, self.database_trouble = [], None
        self._client.disconnect()

    def close(self) -> None:
        self._closing.set()

    def _next_batch(self) -> list[tuple[Message, MQTTMessage]]:
        try:
            batch = [self._waiting.get(timeout=0.2)]
        except queue.Empty:
            return []
        time.sleep(0.02)  # The broker sends a few at a time, and one commit can serve them all.
        return batch + [
            self._waiting.get() for _ in range(min(self._waiting.qsize(), _MOST_IN_A_BATCH))
        ]

    def _ask(self) -> list[tuple[str, Reply]]:
        """Returns a reply in the name of each loom that is too old to give one."""
        now, earlier, made_up = time.monotonic(), self._holes, []
        if now < self._search_at or not self.connected:
            return []
        holes = list(self._store.holes())
        self._holes, self._search_at = {}, time.monotonic() + 0.5 + 5 * (time.monotonic() - now)
        for name, request in holes:
            loom, key = self._store.looms[name], (name, request.journal)
            after, since, due = earlier.get(key, (request.after, now, now + _FIRST_ASK_S))
            if after != request.after:
                since, due = now, now
            if now >= due:
                topic = f"{self._config.mqtt.topic_prefix}/{topic_level(name)}/{REQUEST}"
                self._client.publish(topic, request.model_dump_json())
                due = now + _ASK_AGAIN_S
            if now - since > _OLD_LOOM_PATIENCE_S and not loom.answers:
                made_up.append((name, Reply(**dict(request))))
            self._holes[key] = request.after, since, due
        return made_up
