"""What a PLC is told of the daemon, which must stay true while the judge is away."""

import secrets
from pathlib import Path

from edged.config import Config
from edged.events.journal import PAGE_EVENTS, read_head, read_page
from edged.events.messages import Event
from edged.outputs.modbus_map import REASONS, STATES, alarm_bits

# A stopped loom makes few events, so a stop that is still latched lies near the journal's end.
PAGES_SEARCHED = 10


class View:
    def __init__(self, config: Config) -> None:
        self._shadow = config.stops.shadow
        self._boot_id = secrets.randbelow(2**32 - 1) + 1
        self._status: Event = {}
        self._has_worked = False
        self.state = "starting"
        # The judge may be down as well, and the stop must not read as cleared meanwhile.
        last = _last_real_stop(config.state_dir)
        self._last_number: int = last["number"] if last else 0
        self.stop = last if last and last["state"] == "requested" else None

    def update(self, status: Event | None, healthy: bool) -> None:
        if status is None:
            return
        self._status, self.stop = status, status["stop"]
        self._last_number = self.stop["number"] if self.stop else status["last_stop"]
        self._has_worked |= status["state"] != "starting"
        known = status["state"] in STATES and (healthy or not self._has_worked)
        self.state = status["state"] if known else "fault"
        if self.state == "starting" and self._has_worked:  # A restart is still our failure.
            self.state = "fault"

    @property
    def latched(self) -> int | None:
        """The number of the stop that waits to be acknowledged."""
        stop = self.stop
        return int(stop["number"]) if stop else None

    @property
    def alarms(self) -> list[str]:
        return list(self._status.get("alarms", ()))

    def values(self) -> dict[str, float]:
        status = self._status
        return {
            "heartbeat": status.get("heartbeat", 0) % 0x10000,
            "state": STATES.index(self.state),
            "stop_request": self.stop is not None,
            "stop_reason": REASONS.index(self.stop["reason"]) if self.stop else 0,
            "stop_number": self._last_number,
            "alarms": alarm_bits(self.alarms),
            "boot_id": self._boot_id,
            "mode": self._shadow | status.get("bypass", False) << 1,
            "position": status.get("position_mm", 0),
            "speed": status.get("speed_m_per_min", 0) * 1000,
            "open_defects": status.get("open_defects", 0),
        }


def _last_real_stop(state_dir: Path) -> Event | None:
    end = read_head(state_dir).last_seq
    for page in range(1, PAGES_SEARCHED + 1):
        after = max(0, end - page * PAGE_EVENTS)
        for event in reversed(read_page(state_dir, after).events):
            if event["topic"] == "stop" and not event["shadow"]:
                return event
        if after == 0:
            break
    return None
