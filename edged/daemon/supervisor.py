"""Starts every process from one table, watches them, and stops them in order."""

import fcntl
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog

from edged.config import Config
from edged.daemon.child import Child
from edged.daemon.grabber import run_grabber
from edged.daemon.inspector import run_inspector
from edged.daemon.judge import run_judge
from edged.daemon.stage import Board, Stage
from edged.errors import EdgedError
from edged.events.messages import Event
from edged.features.store import ensure_models
from edged.logs import configure_logging
from edged.tuning import tune_process

HUNG_S = 60

log = structlog.get_logger()


def process_table(config: Config) -> dict[str, Callable[[Stage], None]]:
    inspectors = {f"inspector-{n + 1}": run_inspector for n in range(config.inspection.inspectors)}
    return {"judge": run_judge, "grabber": run_grabber, **inspectors}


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
    with ExitStack() as stack:
        stack.enter_context(_sole_owner(config.state_dir))
        sockets = Path(stack.enter_context(TemporaryDirectory(prefix="edged-")))
        children = []
        for slot, (name, work) in enumerate(process_table(config).items()):
            children.append(Child(Stage(name, slot, config, models, sockets, board, echo), work))
            stack.callback(children[-1].kill)
        _watch(children, board, seconds)


def _watch(children: list[Child], board: Board, seconds: float | None) -> None:
    started = 0.0
    while any(child.stage.name in ("judge", "grabber") for child in children):
        wait([child.process.sentinel for child in children], 0.2 if board.started else 0.01)
        now = time.monotonic()
        for child in children:
            beat = board.beats[child.stage.slot]
            if status := child.process.exitcode:
                died = f"The {child.stage.name} process died with status {status}."
                raise EdgedError(child.complaint() or died)
            if beat and now - beat > HUNG_S:
                raise EdgedError(f"The {child.stage.name} process has hung.")
        children = [child for child in children if child.process.exitcode != 0]
        if not board.started and all(board.beats[child.stage.slot] for child in children):
            board.started, started = True, now
            log.info("started", provider=board.provider.decode())
        if seconds and board.started and now - started >= seconds:
            board.stopping = True


@contextmanager
def _sole_owner(state_dir: Path) -> Iterator[None]:
    try:
        state_dir.mkdir(parents=True, exist_ok=True)
        lock = (state_dir / "lock").open("w")
    except OSError as error:
        raise EdgedError(
            f"state_dir: cannot write to {state_dir}: {error.strerror}. Choose another folder."
        ) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise EdgedError(
                f"state_dir: another edged is running on {state_dir}. Stop it first, "
                "or give this loom a state_dir of its own."
            ) from None
        yield
