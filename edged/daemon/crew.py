"""Keeps one process running for each role, and replaces any that dies or hangs."""

import time
from dataclasses import dataclass, replace
from multiprocessing.connection import wait

from edged.daemon.child import Child
from edged.daemon.stage import Notice, Stage
from edged.daemon.table import Role, process_table

HUNG_S = 30
_OUTPUTS_FINISH_S = 4
_RETRY_S = 1


@dataclass(frozen=True)
class Failure:
    role: Role
    cause: str
    crashed: bool = False
    """Whether it raised an error, and was not killed or found hung."""
    ready: bool = True
    """Whether it had finished its set-up."""


class Crew:
    def __init__(self, template: Stage) -> None:
        self._template = template
        self._board = template.board
        self._roles = process_table(template.config)
        self._board.inspecting_stages = sum(role.inspects for role in self._roles)
        self._children: dict[str, Child] = {}
        self._due: dict[str, float] = {}

    def tell(self, notice: Notice) -> None:
        """The judge hears at once, and every process that starts later starts with it."""
        self._template = replace(self._template, config=notice.config, alarms=notice.alarms)
        if judge := self._children.get("judge"):
            judge.tell(notice)

    def recast(self, notice: Notice) -> list[Role]:
        """Replaces the outputs whose settings differ, and returns the new ones."""
        self._template = replace(self._template, config=notice.config)
        earlier, self._roles = self._roles, process_table(notice.config)
        self._kill([role for role in earlier if role not in self._roles])
        return [role for role in self._roles if role not in earlier]

    def start_due(self) -> None:
        for role in self._roles:
            if role.name not in self._children and time.monotonic() >= self._due.get(role.name, 0):
                stage = replace(self._template, name=role.name, slot=role.slot)
                self._children[role.name] = Child(stage, role.work)

    def wait(self, timeout_s: float) -> None:
        alive = [child.process for child in self._children.values() if child.process.is_alive()]
        wait([process.sentinel for process in alive], timeout_s)

    def ready(self, roles: list[Role] | None = None, outputs: bool = True) -> bool:
        roles = self._roles if roles is None else roles
        return all(self._board.beats[role.slot] for role in roles if outputs or role.inspects)

    def failure(self) -> Failure | None:
        board, now = self._board, time.monotonic()
        for role in self._roles:
            if (child := self._children.get(role.name)) is None:
                continue
            status, beat = child.process.exitcode, board.beats[role.slot]
            if board.judged:  # Then they end as they should.
                return None
            if status is not None:
                cause = child.complaint() or f"The {role.name} process died with status {status}."
                return Failure(role, cause, status == 1, beat > 0)
            if now > (beat or child.born + HUNG_S) + HUNG_S:
                return Failure(role, f"The {role.name} process has hung.", ready=beat > 0)
        if board.started and now > board.probed_at + HUNG_S + 2:
            return Failure(self._roles[0], "Nothing passes from the grabber to the judge.")
        return None

    def replace(self, failure: Failure) -> None:
        group = [failure.role]
        if failure.role.inspects:
            # Tiles in flight are lost with it, so all go back to the last line that was journalled.
            group = [role for role in self._roles if role.inspects]
            self._board.started, self._board.restarts = False, self._board.restarts + 1
        self._kill(group)
        self._due |= {role.name: time.monotonic() + _RETRY_S * failure.crashed for role in group}

    def finish(self) -> str | None:
        """Lets the outputs pass the last events on. Returns why the source ended, if it failed."""
        self._kill([role for role in self._roles if role.name.startswith("inspector")])
        deadline = time.monotonic() + _OUTPUTS_FINISH_S
        for child in self._children.values():
            child.process.join(max(deadline - time.monotonic(), 0))
        return self._children["grabber"].complaint() if "grabber" in self._children else None

    def close(self) -> None:
        self._kill(self._roles)

    def _kill(self, roles: list[Role]) -> None:
        for role in roles:
            if child := self._children.pop(role.name, None):
                child.kill()
            self._board.beats[role.slot] = 0
