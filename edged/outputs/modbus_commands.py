"""The PLC's commands: a new roll, another style."""

from collections.abc import Sequence
from contextlib import suppress

import structlog

from edged.control import TIMEOUT_S, ChooseStyle, Command, NewRoll
from edged.errors import EdgedError
from edged.outputs.link import Link
from edged.outputs.modbus_errands import Errand
from edged.outputs.modbus_map import COMMANDS, RESULTS
from edged.outputs.modbus_memory import Memory

# Keeps a runaway PLC program from filling the journal with rolls.
REST_S = 0.2


def decode(code: int, words: Sequence[int]) -> Command | None:
    raw = b"".join(word.to_bytes(2, "big") for word in words).partition(b"\0")[0]
    try:
        text = raw.decode().strip()
    except UnicodeDecodeError:
        return None
    if not text.isprintable():
        return None
    if code == COMMANDS.index("new roll"):
        return NewRoll(id=text or None)
    if code == COMMANDS.index("choose style") and text:
        return ChooseStyle(name=text)
    return None


class Commands:
    def __init__(self, link: Link, memory: Memory) -> None:
        self._link, self._memory = link, memory
        self._errand = Errand(REST_S)
        self._done = memory.now.command_number, memory.now.command_result

    def tend(self, number: int, code: int, text: Sequence[int]) -> None:
        if number not in (0, self._memory.now.command_number):
            self._errand.offer(lambda: self._run(number, decode(code, text)))

    def _run(self, number: int, command: Command | None) -> None:
        # Saved first: after a crash the PLC still holds this number, and would cut a second roll.
        self._memory.change(command_number=number, command_result=RESULTS.index("failed"))
        with suppress(OSError):
            self._memory.save()
        result = RESULTS.index(self._send(command) if command else "invalid")
        self._memory.change(command_result=result)
        self._done = number, result

    def _send(self, command: Command) -> str:
        try:
            self._link.command(command, TIMEOUT_S)
        except EdgedError as error:
            structlog.get_logger().warning("the PLC's command failed", error=str(error))
            return "failed"
        return "done"

    def values(self) -> dict[str, float]:
        number, result = self._done
        return {"command_done": number, "command_result": result}
