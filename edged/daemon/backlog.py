"""Holds cloth between the camera, which may not wait, and the inspectors, which may be busy."""

import threading
from collections import deque

import structlog

from edged.cloth.feed import Piece
from edged.cloth.strips import Skipped, Strip

MOST_BYTES = 64 << 20
MOST_STRIPS = 64
# Times the cloth's speed: for the journal, the outputs, and catching up after a style is taught.
HEADROOM = 1.5
BEHIND = "inspection fell behind"


class Backlog:
    """When full it makes a recording wait, and turns a live camera's strips into skipped lines."""

    def __init__(self, live: bool, size: int = 1) -> None:
        """`size` is how many times the usual height a strip is."""
        self._size = size
        self._live = live
        self._items: deque[Piece] = deque()
        self._bytes = self._strips = 0
        self._shedding = False
        self._changed = threading.Condition()

    def put(self, item: Piece) -> None:
        with self._changed:
            if not self._live:
                self._changed.wait_for(lambda: self._strips < 4)
            if isinstance(item, Strip):
                # Shed until there is real room, so that gaps are few and inspected runs are long.
                fill = max(self._bytes / (MOST_BYTES * self._size), self._strips / MOST_STRIPS)
                was_shedding = self._shedding
                self._shedding = self._live and fill >= (0.5 if was_shedding else 1)
                if self._shedding and not was_shedding:
                    structlog.get_logger().warning("inspection is behind", line=item.first_line)
                if self._shedding:
                    item = Skipped(item.first_line, item.count, BEHIND)
            self._append(item)
            self._changed.notify_all()

    def take(self, timeout: float) -> Piece | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._items, timeout):
                return None
            item = self._items.popleft()
            if isinstance(item, Strip):
                self._bytes -= item.pixels.nbytes
                self._strips -= 1
            self._changed.notify_all()
            return item

    def _append(self, item: Piece) -> None:
        last = self._items[-1] if self._items else None
        if isinstance(item, Strip):
            self._bytes += item.pixels.nbytes
            self._strips += 1
        elif isinstance(last, Skipped) and isinstance(item, Skipped) and last.reason == item.reason:
            self._items.pop()
            item = Skipped(last.first_line, last.count + item.count, last.reason)
        self._items.append(item)
