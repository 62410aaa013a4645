"""The values of the status registers, for the server and the client alike."""

import secrets

from edged.outputs.modbus_map import REASONS, STATES, alarm_bits
from edged.outputs.plc_view import View


class StatusRegisters:
    def __init__(self, shadow: bool) -> None:
        self._shadow = shadow
        self._boot_id = secrets.randbelow(2**32 - 1) + 1

    def values(self, view: View) -> dict[str, float]:
        status, state = view.status, view.plc_state
        return {
            "heartbeat": status.get("heartbeat", 0) % 0x10000,
            "state": STATES.index(state if state in STATES else "fault"),
            "stop_request": view.stop is not None,
            "stop_reason": REASONS.index(view.stop["reason"]) if view.stop else 0,
            "stop_number": view.stop_number,
            "alarms": alarm_bits(view.alarms),
            "boot_id": self._boot_id,
            "mode": self._shadow | status.get("bypass", False) << 1,
            "position": status.get("position_mm", 0),
            "speed": status.get("speed_m_per_min", 0) * 1000,
            "open_defects": status.get("open_defects", 0),
        }
