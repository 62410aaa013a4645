"""Pictures of the running cloth, for the panel. They are made only while it is watched."""

import json
import time

import cv2
import zmq

from edged.daemon.inspection import Seen
from edged.daemon.stage import Stage
from edged.detect.settings import Settings
from edged.quality.pictures import strip_of

_MOST_PER_S = 30
_WIDEST = 1024
_MOST_QUEUED = 64


class LiveView:
    def __init__(self, stage: Stage) -> None:
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
        self._socket = context.socket(zmq.XPUB)
        self._socket.linger, self._socket.sndhwm = 0, _MOST_QUEUED
        self._socket.bind(stage.endpoint("view"))
        self._watched = False
        self._due = 0.0

    def show(self, seen: Seen, settings: Settings) -> None:
        while self._socket.poll(0):
            self._watched = self._socket.recv()[:1] == b"\1"
        if not self._watched or (now := time.monotonic()) < self._due:
            return
        # Tiles come in bursts, so the limit is on the average.
        self._due = max(self._due, now - 1) + 1 / _MOST_PER_S
        tile = seen.tile
        place = {
            "odometer_mm": seen.odometer_mm,
            "length_mm": tile.count * settings.mm_per_line,
            "left_mm": (tile.left - tile.edges.left) * settings.mm_per_pixel,
            "width_mm": tile.columns * settings.mm_per_pixel,
        }
        heat = cv2.imencode(".png", seen.heat)[1].tobytes()
        self._socket.send_multipart([json.dumps(place).encode(), strip_of(tile, _WIDEST), heat])
