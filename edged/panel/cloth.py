"""The latest strips of live cloth. The judge makes them only while someone is subscribed."""

import base64
import json
import time
from collections import deque
from typing import Any

import zmq
from starlette.exceptions import HTTPException

MOST_VIEWERS = 8
_GONE_AFTER_S = 3
_MOST_STRIPS = 64


class Cloth:
    def __init__(self, endpoint: str) -> None:
        self._endpoint = endpoint
        self._socket: zmq.Socket[bytes] | None = None
        self._strips: deque[tuple[int, dict[str, Any]]] = deque(maxlen=_MOST_STRIPS)
        self._count = 0
        self._viewers: dict[str, tuple[float, int]] = {}
        """When each last asked, and the last strip that it has had."""

    def news_for(self, viewer: str) -> list[dict[str, Any]]:
        if viewer not in self._viewers and len(self._viewers) >= MOST_VIEWERS:
            raise HTTPException(429, f"{MOST_VIEWERS} screens show the cloth already. Close one.")
        if self._socket is None:
            context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
            self._socket = context.socket(zmq.SUB)
            self._socket.linger, self._socket.rcvhwm = 0, _MOST_STRIPS
            self._socket.subscribe(b"")
            self._socket.connect(self._endpoint)
        self._receive(self._socket)
        _, had = self._viewers.get(viewer, (0, 0))
        self._viewers[viewer] = time.monotonic(), self._count
        return [strip for number, strip in self._strips if number > had]

    def collect(self) -> None:
        """Call regularly. It lets go of the judge once the last viewer has left."""
        since = time.monotonic() - _GONE_AFTER_S
        self._viewers = {name: seen for name, seen in self._viewers.items() if seen[0] > since}
        if self._socket is None:
            return
        self._receive(self._socket)
        if not self._viewers:
            self._socket.close()
            self._socket = None

    def _receive(self, socket: zmq.Socket[bytes]) -> None:
        while socket.poll(0):
            place, *images = socket.recv_multipart()
            picture, scores = (base64.b64encode(image).decode() for image in images)
            self._count += 1
            strip = json.loads(place) | {"picture": picture, "scores": scores}
            self._strips.append((self._count, strip))
