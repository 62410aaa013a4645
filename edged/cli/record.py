import signal
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edged.cli.arguments import ConfigPath
from edged.cli.shared import complain
from edged.text import printable

if TYPE_CHECKING:
    from edged.commissioning.recorder import Progress


def _amount(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 1e6:
        raise typer.BadParameter("must be over 0, and at most a million")
    return value


def record(
    config: ConfigPath,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    metres: Annotated[
        float | None, typer.Option(metavar="N", callback=_amount, help="Stop after this length.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="N", callback=_amount, help="Stop after this time.")
    ] = None,
) -> None:
    """Save the cameras' raw lines, with a config that replays them. Ctrl-C ends it."""
    if metres and seconds:
        raise typer.BadParameter("give --metres or --seconds, not both")
    from edged.commissioning import recorder
    from edged.commissioning.replay_config import REPLAY_CONFIG
    from edged.config import load_config
    from edged.logs import configure_logging

    settings = load_config(config)
    configure_logging()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with _Meter() as meter:
        done = recorder.record(settings, out, metres, seconds, stop, meter.show)
    print(printable(f"Recorded {_summary(done)}. Play it with: edged run {out / REPLAY_CONFIG}"))
    if done.dropped_lines:
        complain(
            f"Writing was too slow, so {done.dropped_lines} lines that the camera gave are "
            "missing. Record to a faster disk, or slow the cloth."
        )
        raise typer.Exit(1)


def _summary(progress: "Progress") -> str:
    text = f"{progress.metres:.3f} m, {progress.megabytes:.1f} MB"
    if progress.lost_lines:
        text += f", {progress.lost_lines} lines lost by the camera"
    if progress.dropped_lines:
        text += f", {progress.dropped_lines} lines lost to slow writing"
    return text


class _Meter:
    """One line that changes on a terminal, and a line now and then in a log."""

    def __enter__(self) -> "_Meter":
        self._terminal = sys.stderr.isatty()
        self._due_at = 0.0
        return self

    def __exit__(self, *_: object) -> None:
        if self._terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def show(self, progress: "Progress") -> None:
        if (now := time.monotonic()) < self._due_at:
            return
        self._due_at = now + (0.25 if self._terminal else 5)
        text = f"Recording: {_summary(progress) if progress.metres else 'waiting for lines'}"
        print(f"\r{text}\x1b[K" if self._terminal else f"{text}\n", end="", file=sys.stderr)
        sys.stderr.flush()
