"""Starts each process of the table, and replaces any that dies or hangs."""

import gc
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait

import structlog

from edged.daemon.context import Notice, ProcessContext
from edged.daemon.supervisor.table import ProcessSpec, process_table
from edged.errors import EdgedError
from edged.util.tuning import die_with_parent

# The supervisor has loaded the libraries, so a fork starts at once and shares their memory.
_FORK = multiprocessing.get_context("fork")

HUNG_S = 30
_OUTPUTS_FINISH_S = 4
_RETRY_S = 1


class ChildProcess:
    def __init__(self, context: ProcessContext, work: Callable[[ProcessContext], None]) -> None:
        self.born = time.monotonic()
        notices, self._notices = _FORK.Pipe()
        context = replace(context, notices=notices)
        self._complaints, writer = _FORK.Pipe(duplex=False)
        self.process = _FORK.Process(target=_live, args=(context, work, writer), name=context.name)
        gc.freeze()  # A sweep in the child would write to every shared page, and so copy it.
        self.process.start()
        gc.unfreeze()
        writer.close()
        notices.close()
        os.set_blocking(self._notices.fileno(), False)

    def tell(self, notice: Notice) -> None:
        try:
            self._notices.send(notice)
        except OSError:  # It is dead or hung, and its successor starts with the news.
            self.process.kill()

    def complaint(self) -> str | None:
        """The message of the EdgedError that ended the process, if one did."""
        try:
            return self._complaints.recv_bytes().decode() if self._complaints.poll() else None
        except EOFError:
            return None

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        self.process.close()
        self._complaints.close()
        self._notices.close()


def _live(
    context: ProcessContext, work: Callable[[ProcessContext], None], complaints: Connection
) -> None:
    # Ctrl-C reaches the whole group, but the supervisor decides the order of stopping.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    die_with_parent()
    structlog.contextvars.bind_contextvars(stage=context.name, pid=os.getpid())
    structlog.get_logger().info("process started")
    try:
        work(context)
    except (EdgedError, BrokenPipeError) as error:
        complaints.send_bytes(str(error).encode(errors="backslashreplace"))
        os._exit(1)
    except Exception:
        structlog.get_logger().exception("crashed")
        os._exit(1)
    os._exit(0)


@dataclass(frozen=True)
class Failure:
    spec: ProcessSpec
    cause: str
    crashed: bool = False
    """Whether it raised an error, and was not killed or found hung."""
    ready: bool = True
    """Whether it had finished its set-up."""


class ProcessManager:
    def __init__(self, template: ProcessContext) -> None:
        self._template = template
        self._shared = template.shared
        self._specs = process_table(template.config)
        self._shared.inspecting_processes = sum(spec.inspects for spec in self._specs)
        self._children: dict[str, ChildProcess] = {}
        self._due: dict[str, float] = {}

    def tell(self, notice: Notice) -> None:
        """The judge hears at once, and every process that starts later starts with it."""
        self._template = replace(self._template, config=notice.config, alarms=notice.alarms)
        if judge := self._children.get("judge"):
            judge.tell(notice)

    def recast(self, notice: Notice) -> list[ProcessSpec]:
        """Replaces the outputs whose settings differ, and returns the new ones."""
        self._template = replace(self._template, config=notice.config)
        earlier, self._specs = self._specs, process_table(notice.config)
        self._kill([spec for spec in earlier if spec not in self._specs])
        return [spec for spec in self._specs if spec not in earlier]

    def start_due(self) -> None:
        for spec in self._specs:
            if spec.name not in self._children and time.monotonic() >= self._due.get(spec.name, 0):
                context = replace(self._template, name=spec.name, slot=spec.slot)
                self._children[spec.name] = ChildProcess(context, spec.work)

    def wait(self, timeout_s: float) -> None:
        alive = [child.process for child in self._children.values() if child.process.is_alive()]
        wait([process.sentinel for process in alive], timeout_s)

    def ready(self, specs: list[ProcessSpec] | None = None, outputs: bool = True) -> bool:
        specs = self._specs if specs is None else specs
        return all(self._shared.beats[spec.slot] for spec in specs if outputs or spec.inspects)

    def failure(self) -> Failure | None:
        shared, now = self._shared, time.monotonic()
        for spec in self._specs:
            if (child := self._children.get(spec.name)) is None:
                continue
            status, beat = child.process.exitcode, shared.beats[spec.slot]
            if shared.judged:  # Then they end as they should.
                return None
            if status is not None:
                cause = child.complaint() or f"The {spec.name} process died with status {status}."
                return Failure(spec, cause, status == 1, beat > 0)
            if now > (beat or child.born + HUNG_S) + HUNG_S:
                return Failure(spec, f"The {spec.name} process has hung.", ready=beat > 0)
        if shared.started and now > shared.probed_at + HUNG_S + 2:
            return Failure(self._specs[0], "Nothing passes from the grabber to the judge.")
        return None

    def replace(self, failure: Failure) -> None:
        group = [failure.spec]
        if failure.spec.inspects:
            # Tiles in flight are lost with it, so all go back to the last line that was journalled.
            group = [spec for spec in self._specs if spec.inspects]
            self._shared.started, self._shared.restarts = False, self._shared.restarts + 1
        self._kill(group)
        self._due |= {spec.name: time.monotonic() + _RETRY_S * failure.crashed for spec in group}

    def finish(self) -> str | None:
        """Lets the outputs pass the last events on. Returns why the source ended, if it failed."""
        self._kill([spec for spec in self._specs if spec.name.startswith("inspector")])
        deadline = time.monotonic() + _OUTPUTS_FINISH_S
        for child in self._children.values():
            child.process.join(max(deadline - time.monotonic(), 0))
        return self._children["grabber"].complaint() if "grabber" in self._children else None

    def close(self) -> None:
        self._kill(self._specs)

    def _kill(self, specs: list[ProcessSpec]) -> None:
        for spec in specs:
            if child := self._children.pop(spec.name, None):
                child.kill()
            self._shared.beats[spec.slot] = 0
