"""Steps that several commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from edged.text import printable

if TYPE_CHECKING:
    from edged.control import Command
    from edged.detect.methods import Options
    from edged.features.network import Network


def method_options(name: str | None, settings: list[str] | None) -> "Options":
    from edged.config import method

    pairs = (setting.partition("=") for setting in settings or [])
    return method.method_options(name or "wlrr", {key: value for key, _, value in pairs})


def open_network(provider: str, model: Path | None = None) -> "Network":
    from edged.features.network import Network
    from edged.features.store import ensure_models
    from edged.logs import configure_logging
    from edged.tuning import tune_process

    configure_logging()
    tune_process()
    return Network(model or ensure_models(), provider)


def complain(problem: object) -> bool:
    """Reports a failure that does not stop the command. Always True, for the exit status."""
    print(printable(str(problem)), file=sys.stderr)
    return True


def command_daemon(config: Path, command: "Command") -> None:
    from edged.config import load_config
    from edged.control import send_command

    answer = send_command(load_config(config, check_recordings=False).state_dir, command)
    print("\n".join(map(printable, answer.split("\n"))))
