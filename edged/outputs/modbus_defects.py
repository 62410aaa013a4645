"""Closed defects, shown to the PLC one at a time."""

from collections import deque

from edged.events.messages import Event
from edged.outputs.modbus_map import KINDS
from edged.outputs.modbus_memory import Memory


class DefectQueue:
    def __init__(self, capacity: int, memory: Memory) -> None:
        self._capacity, self._memory = capacity, memory
        self._waiting: deque[Event] = deque()

    def take(self, event: Event) -> None:
        # One that is not yet journalled comes again when it is.
        if event["topic"] == "defect" and event["state"] == "closed" and event.get("seq"):
            self._waiting.append(event)
            if len(self._waiting) > self._capacity:
                self._remove(overrun=True)

    def acknowledge(self, number: int) -> None:
        if self._waiting and number == self._number:
            self._remove(overrun=self._memory.now.overrun and len(self._waiting) > 1)

    @property
    def _number(self) -> int:
        return self._memory.now.defects_gone % 0xFFFF + 1

    def _remove(self, overrun: bool) -> None:
        event, gone = self._waiting.popleft(), self._memory.now.defects_gone + 1
        self._memory.change(
            journal=event["journal"], seq=event["seq"], defects_gone=gone, overrun=overrun
        )

    def values(self) -> dict[str, float]:
        if not self._waiting:
            return {}
        defect = self._waiting[0]
        return {
            "defect_valid": 1,
            "defect_number": self._number,
            "defects_waiting": len(self._waiting),
            "defect_overrun": self._memory.now.overrun,
            "defect_kind": KINDS.index(defect["kind"]),
            "defect_score": defect["score"] * 100,
            "defect_x": defect["x_mm"] * 10,
            "defect_y": defect["y_mm"],
            "defect_width": defect["width_mm"] * 10,
            "defect_length": defect["length_mm"] * 10,
        }
