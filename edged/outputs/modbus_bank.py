"""The server's registers: what a read shows, and what a write sets going."""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from pymodbus.constants import ExcCodes

from edged.config.modbus import ModbusServer
from edged.control import ClothLength, LoomRunning
from edged.events.messages import Event
from edged.outputs.link import Link
from edged.outputs.modbus_commands import Commands
from edged.outputs.modbus_defects import DefectQueue
from edged.outputs.modbus_errands import AlarmKeeper, Errand, Messenger, StopAcknowledger
from edged.outputs.modbus_map import REGISTERS, SIZE, WRITABLE, decode, encode
from edged.outputs.modbus_memory import Memory
from edged.outputs.modbus_status import StatusRegisters
from edged.outputs.plc_view import View

REPEAT_LOOM_RUNNING_S = 3
REPEAT_LENGTH_S = 0.5
_LENGTH = REGISTERS["cloth_length"].span
# These change all the time, and are no reason to wake up.
_ROUTINE = {REGISTERS["plc_heartbeat"].address, *_LENGTH}


class Bank:
    """The network's thread reads and writes; the subscriber's thread updates."""

    def __init__(self, link: Link, settings: ModbusServer, memory: Memory) -> None:
        self._link, self._settings = link, settings
        self._lock = threading.Lock()
        self._view = View(link.config.state_dir)
        self._status = StatusRegisters(link.config.stops.shadow)
        self._defects = DefectQueue(settings.defect_queue, memory)
        self._commands = Commands(link, memory)
        self._acknowledger = StopAcknowledger(link)
        self._silence = AlarmKeeper(link, "plc_silent")
        self._loom = Messenger(link, REPEAT_LOOM_RUNNING_S)
        self._length_sender = Errand(REPEAT_LENGTH_S)
        self._written: dict[int, int] = {}
        self.doorbell = os.eventfd(0, os.EFD_NONBLOCK)
        """Readable from a write that may need acting on until the next `update`."""
        self.rung_at = -float("inf")
        self._began_at = time.monotonic()
        self._plc_beat_at: float | None = None

    def read(self, address: int, count: int) -> list[int] | ExcCodes:
        if address + count > SIZE:
            return ExcCodes.ILLEGAL_ADDRESS
        with self._lock:
            values = self._status.values(self._view)
            values |= self._defects.values() | self._commands.values()
            words = encode(values, self._settings.word_order)
            return [self._written.get(at, words[at]) for at in range(address, address + count)]

    def write(self, address: int, words: Sequence[int]) -> ExcCodes | None:
        changes = dict(enumerate(words, start=address))
        if not changes.keys() <= WRITABLE:
            return ExcCodes.ILLEGAL_ADDRESS
        with self._lock:
            beat = self._word("plc_heartbeat")
            changed = {at for at, word in changes.items() if self._written.get(at) != word}
            if changed - _ROUTINE:
                self.rung_at = time.monotonic()
                os.eventfd_write(self.doorbell, 1)
            self._written |= changes
            if beat != self._word("plc_heartbeat"):
                self._plc_beat_at = time.monotonic()
            # Only as it is written, and whole: an old or a half-written count would be believed.
            if changes.keys() >= set(_LENGTH):
                length = ClothLength(
                    mm=decode([changes[at] for at in _LENGTH], self._settings.word_order)
                )
                self._length_sender.offer(lambda: self._link.command(length))
            if REGISTERS["stop_acknowledge"].address in changes:
                self._acknowledger.written(self._word("stop_acknowledge"), self._view.latched)
            if REGISTERS["defect_acknowledge"].address in changes:
                self._defects.acknowledge(self._word("defect_acknowledge"))
        return None

    def update(self, events: list[Event], status: Event | None, healthy: bool) -> None:
        with self._lock:
            with suppress(BlockingIOError):
                os.eventfd_read(self.doorbell)
            self._view.update(status, healthy)
            for event in events:
                self._defects.take(event)
            self._acknowledger.tend(self._view.latched)
            text = [self._written.get(at, 0) for at in REGISTERS["command_text"].span]
            self._commands.tend(self._word("command_number"), self._word("command"), text)
            silent = self._plc_silent()
            if silent is not None:
                self._silence.tend(silent, self._view.alarms)
            if REGISTERS["loom_running"].address in self._written and not silent:
                self._loom.offer(LoomRunning(running=bool(self._word("loom_running"))))

    def _plc_silent(self) -> bool | None:
        """None while there is nothing to go by."""
        now, patience_s = time.monotonic(), self._settings.plc_silent_after_s
        if self._plc_beat_at is not None:
            return now - self._plc_beat_at > patience_s
        overdue = self._settings.expect_heartbeat and now - self._began_at > patience_s
        return True if overdue else None

    def _word(self, name: str) -> int:
        return self._written.get(REGISTERS[name].address, 0)
