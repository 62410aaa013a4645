import sys
from pathlib import Path
from typing import Annotated

import typer

from edged.text import printable

_COLUMNS = ("vendor", "model", "serial", "address")


def cameras(
    cti: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Ask this GenTL producer instead of Aravis."),
    ] = None,
) -> None:
    """List the GenICam cameras that are attached."""
    if cti:
        from edged.camera.gentl import list_cameras as ask_producer

        found = ask_producer(cti)
    else:
        from edged.camera.genicam import list_cameras

        found = list_cameras()
    if not found:
        print("No camera answers. Check its power, its cable and its subnet.", file=sys.stderr)
        return
    rows = [[column.upper() for column in _COLUMNS]]
    rows += [[printable(camera[column]) or "-" for column in _COLUMNS] for camera in found]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
