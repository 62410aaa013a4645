import sys
from pathlib import Path
from typing import Annotated

import typer

from edged.text import printable

model = typer.Typer(no_args_is_help=True, help="Manage the feature networks.")


@model.command()
def build(
    weights: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="VGG16 as a safetensors file, instead of a download."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Instead of the usual model folder.")
    ] = None,
) -> None:
    """Fetch the VGG16 weights and export the ONNX files."""
    from edged.features.export import build_models
    from edged.features.store import DEEP, default_model_dir, model_path

    folder = out or default_model_dir()
    written = build_models(folder, weights)
    for path in written:
        print(printable(str(path)))
    if model_path(folder, DEEP) not in written:
        print(
            "These weights end at conv2_2, so only the default detector's model was built.",
            file=sys.stderr,
        )
