"""Decides what follows from a failure, a reload or a signal, and answers to systemd."""

import signal
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog

from edged.config import Config
from edged.config.defaults import service_state_dir
from edged.config.reload import changed_keys, without_restart
from edged.daemon.config_file import ConfigFile
from edged.daemon.crew import Crew, Failure
from edged.daemon.lock import sole_owner
from edged.daemon.stage import Board, Harness, Notice, Stage
from edged.daemon.systemd import notify
from edged.daemon.table import Role
from edged.errors import ConfigError, EdgedError, NotStartedError
from edged.events.messages import Event
from edged.features.store import ensure_models
from edged.logs import configure_logging
from edged.tuning import tune_process

# So many crashes in a row at one line will not pass by themselves.
_MOST_CRASHES = 5
_MOST_GPU_FAILURES, _GPU_FAILURES_WITHIN_S = 3, 3600
_OUTPUT_STEADY_S = 10

log = structlog.get_logger()


def supervise(
    config: Config,
    seconds: float | None = None,
    echo: Callable[[Event], None] | None = None,
    *,
    file: ConfigFile | None = None,
    alarms: dict[str, str] | None = None,
    harness: Harness | None = None,
) -> None:
    """Returns once the source has ended, or a signal or `seconds` stopped it, and all is judged."""
    configure_logging(config.log_level)
    tune_process()
    models, board = ensure_models(config.model_dir), Board.shared()
    board.provider = config.inspection.provider.removeprefix("auto").encode()

    def signalled(number: int, _: object) -> None:
        setattr(board, "reloading" if number == signal.SIGHUP and file else "stopping", True)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signalled)
    with sole_owner(config.state_dir), TemporaryDirectory(prefix="edged-") as sockets:
        template = Stage("", 0, config, models, Path(sockets), board, echo, alarms or {}, harness)
        crew = Crew(template)
        try:
            _Supervisor(template, crew, file).run(seconds)
        finally:
            crew.close()


class _Supervisor:
    def __init__(self, template: Stage, crew: Crew, file: ConfigFile | None) -> None:
        self._board, self._crew, self._file = template.board, crew, file
        self._config, self._alarms = template.config, dict(template.alarms)
        self._started_at: float | None = None
        self._trial: tuple[Config, Config, list[Role]] | None = None
        """Of a reload: what is wanted, what of it can run, and the outputs that are starting."""
        self._crashes: list[int] = []
        self._gpu_failures: list[float] = []
        self._output_failed_at = self._fed_at = 0.0
        self._told = ""

    def run(self, seconds: float | None) -> None:
        board, crew = self._board, self._crew
        while not board.judged:
            crew.start_due()
            crew.wait(0.3 if board.started and not self._trial else 0.01)
            while failure := crew.failure():
                self._recover(failure)
            # Outputs are waited for the first time only.
            if not board.started and crew.ready(outputs=not self._started_at):
                self._release()
            if board.reloading and self._started_at and not self._trial:
                self._reload()
            if self._trial and crew.ready(self._trial[2]):
                self._adopt(*self._trial[:2])
            now = time.monotonic()
            if now > self._output_failed_at + _OUTPUT_STEADY_S and crew.ready():
                self._alarm("output_failed", None)
            if board.started and board.probed_at > self._fed_at:
                self._fed_at = board.probed_at
                notify(watchdog=1)
            if self._started_at and (summary := self._summary()) != self._told:
                self._told = summary
                notify(status=summary)
            if seconds and self._started_at and now >= self._started_at + seconds:
                board.stopping = True
        notify(stopping=1)
        if complaint := crew.finish():
            raise EdgedError(complaint)

    def _release(self) -> None:
        """Lets the camera start."""
        board = self._board
        self._fed_at = board.probed_at = time.monotonic()
        board.started = True
        if self._file and not self._started_at:
            self._file.keep()
        self._started_at = self._started_at or board.probed_at
        self._told = self._summary()
        notify(ready=1, status=self._told)
        log.info("started", provider=board.provider.decode())

    def _recover(self, failure: Failure) -> None:
        board, role = self._board, failure.role
        on_gpu = role.name.startswith("inspector") and board.provider not in (b"", b"cpu")
        # Whoever starts it by hand is there to read why the GPU did not load.
        if on_gpu and (self._started_at or service_state_dir()):
            self._gpu_failed(failure.cause)
        elif failure.crashed and not self._started_at:
            raise NotStartedError(failure.cause)
        elif failure.crashed and role.inspects:
            self._crashes = [line for line in self._crashes if line == board.first_line]
            self._crashes.append(board.first_line)
        if len(self._crashes) >= _MOST_CRASHES or (board.stopping and role.inspects):
            raise EdgedError(failure.cause)
        log.error("starting again", cause=failure.cause)
        self._crew.replace(failure)
        if self._trial and role in self._trial[2] and failure.crashed and not failure.ready:
            self._crew.recast(Notice(self._config, self._alarms))
            self._refuse(failure.cause)
        elif failure.crashed and not role.inspects:
            self._output_failed_at = time.monotonic()
            self._alarm("output_failed", self._alarms.get("output_failed", failure.cause))

    def _gpu_failed(self, cause: str) -> None:
        now = time.monotonic()
        self._gpu_failures = [at for at in self._gpu_failures if at > now - _GPU_FAILURES_WITHIN_S]
        self._gpu_failures.append(now)
        if len(self._gpu_failures) >= _MOST_GPU_FAILURES:
            self._board.provider = b"cpu"
            self._alarm("gpu_failed", cause)

    def _reload(self) -> None:
        assert self._file
        self._board.reloading = False
        notify(reloading=1)
        try:
            wanted = self._file.read()
        except ConfigError as error:
            self._refuse(str(error))
            return
        config = without_restart(self._config, wanted)
        self._trial = wanted, config, self._crew.recast(Notice(config, self._alarms))

    def _refuse(self, cause: str) -> None:
        self._trial = None
        self._alarm("config_error", cause)
        notify(ready=1, status=self._summary())
        log.error("reload refused", cause=cause)

    def _adopt(self, wanted: Config, config: Config) -> None:
        assert self._file
        waiting = changed_keys(config, wanted)
        self._trial, self._config = None, config
        if not waiting:
            self._file.keep()
        self._alarm("config_error", None)
        self._alarm("restart_needed", f"They are: {', '.join(waiting)}." if waiting else None)
        self._crew.tell(Notice(config, dict(self._alarms)))
        notify(ready=1, status=self._summary())
        log.info("reloaded", needs_restart=waiting)
        configure_logging(config.log_level)

    def _alarm(self, code: str, detail: str | None) -> None:
        if self._alarms.get(code) == detail:
            return
        self._alarms.pop(code, None)
        if detail is not None:
            self._alarms[code] = detail
        self._crew.tell(Notice(self._config, dict(self._alarms)))

    def _summary(self) -> str:
        troubles = [f"Alarms: {codes.decode()}."] if (codes := self._board.alarms) else []
        troubles += [f"{code}: {detail}" for code, detail in self._alarms.items()]
        return " ".join([f"Watching {self._config.loom}.", *troubles]).replace("\n", " ")[:1000]
