"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from edged.detect.methods import NAMES

# The loader reports an unreadable file as a bad config, where typer would call it bad usage.
ConfigPath = Annotated[
    Path, typer.Argument(metavar="CONFIG", readable=False, help="The loom's YAML config file.")
]
JsonLines = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def _pitch(value: float | None) -> float | None:
    if value is not None and not 0.001 <= value <= 100:
        raise typer.BadParameter("must be from 0.001 to 100")
    return value


MmPerPixel = Annotated[
    float, typer.Option(metavar="MM", callback=_pitch, help="Millimetres of cloth a pixel.")
]
MmPerLine = Annotated[
    float | None,
    typer.Option(metavar="MM", callback=_pitch, help="Millimetres a row, if not the same."),
]
SmallestMm = Annotated[
    float, typer.Option(metavar="MM", callback=_pitch, help="Smaller marks are no defect.")
]
ImagePaths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", readable=False, help="Images or folders.")
]
MethodName = Annotated[
    str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(NAMES)}; wlrr by default.")
]
MethodSettings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting of the method.")
]
ModelDir = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Models from `edged finetune` or `model build`.")
]
ProviderName = Annotated[
    Literal["auto", "tensorrt", "cuda", "cpu"], typer.Option(help="What runs the network.")
]
