"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

# The loader reports an unreadable file as a bad config, where typer would call it bad usage.
ConfigPath = Annotated[
    Path, typer.Argument(metavar="CONFIG", readable=False, help="The loom's YAML config file.")
]
JsonLines = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
