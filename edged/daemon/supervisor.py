"""Starts every process, starts again any that dies or hangs, and stops them in order."""

import signal
import time
from collections.abc import Callable
from dataclasses import replace
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog

from edged.config import Config
from edged.daemon.child import Child
from edged.daemon.lock import sole_owner
from edged.daemon.stage import Board, Stage
from edged.daemon.table import Role, process_table
from edged.errors import EdgedError
from edged.events.messages import Event
from edged.features.store import ensure_models
from edged.logs import configure_logging
from edged.tuning import tune_process

HUNG_S = 30
_OUTPUTS_FINISH_S = 4
_OUTPUT_RETRY_S = 1
# So many crashes in a row at one line will not pass by themselves.
_MOST_CRASHES = 5

log = structlog.get_logger()


def supervise(
    config: Config, seconds: float | None = None, echo: Callable[[Event], None] | None = None
) -> None:
    """Returns once the source has ended, or a signal or `seconds` stopped it, and all is judged."""
    configure_logging(config.log_level)
    tune_process()
    models, board = ensure_models(config.model_dir), Board.shared()

    def stop(*_: object) -> None:
        board.stopping = True

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, stop)
    with sole_owner(config.state_dir), TemporaryDirectory(prefix="edged-") as sockets:
        supervisor = _Supervisor(Stage("", 0, config, models, Path(sockets), board, echo))
        try:
            supervisor.run(seconds)
        finally:
            supervisor.kill(process_table(config))


class _Supervisor:
    def __init__(self, template: Stage) -> None:
        self._template = template
        self._board = template.board
        self._roles = process_table(template.config)
        self._board.inspecting_stages = sum(role.inspects for role in self._roles)
        self._children: dict[str, Child] = {}
        self._due = {role.name: 0.0 for role in self._roles}
        self._started_at: float | None = None
        self._crashes: list[int] = []

    def run(self, seconds: float | None) -> None:
        board = self._board
        while not board.judged:
            self._start_due()
            self._wait(0.2 if board.started else 0.01)
            for role in self._roles:
                if not board.judged and (cause := self._failure(role)):
                    self._recover(role, cause)
            self._release()
            if seconds and self._started_at and time.monotonic() >= self._started_at + seconds:
                board.stopping = True
        self._finish()

    def kill(self, roles: list[Role]) -> None:
        for role in roles:
            if child := self._children.pop(role.name, None):
                child.kill()

    def _start_due(self) -> None:
        for slot, role in enumerate(self._roles):
            if role.name not in self._children and time.monotonic() >= self._due[role.name]:
                self._board.beats[slot] = 0
                stage = replace(self._template, name=role.name, slot=slot)
                self._children[role.name] = Child(stage, role.work)

    def _wait(self, timeout_s: float) -> None:
        alive = [child.process for child in self._children.values() if child.process.is_alive()]
        wait([process.sentinel for process in alive], timeout_s)

    def _release(self) -> None:
        """Lets the camera start once all are ready. Outputs are waited for the first time only."""
        board = self._board
        needed = board.inspecting_stages if self._started_at else len(self._roles)
        if not board.started and len(self._children) >= needed and all(board.beats[:needed]):
            board.started = True
            self._started_at = self._started_at or time.monotonic()
            log.info("started", provider=board.provider.decode())

    def _failure(self, role: Role) -> str | None:
        if (child := self._children.get(role.name)) is None:
            return None
        if (status := child.process.exitcode) is not None:
            if self._board.judged:  # It ended as it should, since the caller last looked.
                return None
            return child.complaint() or f"The {role.name} process died with status {status}."
        beat = self._board.beats[child.stage.slot]
        return (
            f"The {role.name} process has hung." if 0 < beat < time.monotonic() - HUNG_S else None
        )

    def _recover(self, role: Role, cause: str) -> None:
        board, crashed = self._board, self._children[role.name].process.exitcode == 1
        if crashed and role.inspects:
            self._crashes = [line for line in self._crashes if line == board.first_line]
            self._crashes.append(board.first_line)
        hopeless = (crashed and not self._started_at) or len(self._crashes) >= _MOST_CRASHES
        if hopeless or (board.stopping and role.inspects):
            raise EdgedError(cause)
        log.error("starting again", cause=cause)
        if not role.inspects:
            self.kill([role])
            self._due[role.name] = time.monotonic() + _OUTPUT_RETRY_S * crashed
            return
        # Tiles in flight are lost with it, so all go back to the last line that was journalled.
        group = [each for each in self._roles if each.inspects]
        self.kill(group)
        board.started, board.restarts = False, board.restarts + 1
        board.beats[: len(group)] = [0] * len(group)
        self._due |= {each.name: time.monotonic() + crashed for each in group}

    def _finish(self) -> None:
        self.kill([role for role in self._roles if role.name.startswith("inspector")])
        deadline = time.monotonic() + _OUTPUTS_FINISH_S
        for child in self._children.values():
            child.process.join(max(deadline - time.monotonic(), 0))
        if "grabber" in self._children and (complaint := self._children["grabber"].complaint()):
            raise EdgedError(complaint)
