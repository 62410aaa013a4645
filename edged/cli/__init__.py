"""The `edged` command. Commands import what they need when called, so that --help is instant."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

from edged.cli import (
    backups,
    bench,
    cameras,
    daemon,
    demo,
    evaluate,
    events,
    keys,
    loom,
    mill,
    models,
    reports,
    stills,
)
from edged.errors import EdgedError
from edged.util.text import printable

# Python's 700 would sweep every library many times while it loads, or while a long roll is read.
_OBJECTS_PER_SWEEP = 20_000

# A Typer in place of a function is a group, such as `edged model build`.
COMMANDS: dict[str, Callable[..., None] | typer.Typer] = {
    "demo": demo.demo,
    "run": daemon.run,
    "check": daemon.check,
    "inspect": stills.inspect,
    "teach": stills.teach,
    "evaluate": evaluate.evaluate,
    "finetune": models.finetune,
    "ack": loom.ack,
    "roll": loom.roll,
    "bypass": loom.bypass,
    "style": loom.style,
    "article": loom.article,
    "mark": loom.mark,
    "watch": events.watch,
    "events": events.events,
    "report": reports.report,
    "rolls": reports.rolls,
    "shifts": reports.shifts,
    "backup": backups.backup,
    "restore": backups.restore,
    "mill": mill.mill,
    "keys": keys.keys,
    "cameras": cameras.cameras,
    "doctor": cameras.doctor,
    "bench": bench.bench,
    "record": cameras.record,
    "model": models.model,
}


def main() -> None:
    # Work is shared out by process. BLAS would start a thread a core, which spin for a while.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_PER_SWEEP)
    atexit.register(gc.freeze)  # Sweeping the libraries' objects is a tenth of a short command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not end the program.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            _build_app()(prog_name="edged")
        finally:
            sys.stdout.flush()  # Here a failure can still be handled; at exit it is noise.
    except EdgedError as error:
        _fail(str(error), error.exit_status)
    except BrokenPipeError:
        _discard_stdout()
        sys.exit(1)
    except OSError as error:
        _discard_stdout()
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"{where}{error.strerror or error}", 1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _build_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for name, command in COMMANDS.items():
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"edged {version('edged')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Watches cloth on a loom and reports its defects."""


def _discard_stdout() -> None:
    """Python flushes again at exit, and would complain again of output that cannot be written."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int) -> NoReturn:
    for line in message.split("\n"):
        print(printable(line), file=sys.stderr)
    sys.exit(status)
