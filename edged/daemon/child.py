"""Starts a stage as a process that reports why it failed and never outlives the supervisor."""

import ctypes
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from dataclasses import replace
from multiprocessing.connection import Connection

import structlog

from edged.daemon.stage import Notice, Stage
from edged.errors import EdgedError

# The supervisor has loaded the libraries, so a fork starts at once and shares their memory.
_FORK = multiprocessing.get_context("fork")
_PR_SET_PDEATHSIG = 1


class Child:
    def __init__(self, stage: Stage, work: Callable[[Stage], None]) -> None:
        self.born = time.monotonic()
        notices, self._notices = _FORK.Pipe()
        stage = replace(stage, notices=notices)
        self._complaints, writer = _FORK.Pipe(duplex=False)
        self.process = _FORK.Process(target=_live, args=(stage, work, writer), name=stage.name)
        self.process.start()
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


def _live(stage: Stage, work: Callable[[Stage], None], complaints: Connection) -> None:
    # Ctrl-C reaches the whole group, but the supervisor decides the order of stopping.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if (parent := multiprocessing.parent_process()) and parent.pid != os.getppid():
        os._exit(1)
    structlog.contextvars.bind_contextvars(stage=stage.name, pid=os.getpid())
    structlog.get_logger().info("process started")
    try:
        work(stage)
    except (EdgedError, BrokenPipeError) as error:
        complaints.send_bytes(str(error).encode(errors="backslashreplace"))
        os._exit(1)
    except Exception:
        structlog.get_logger().exception("crashed")
        os._exit(1)
    os._exit(0)
