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
    from edged.features.store import default_model_dir

    for path in build_models(out or default_model_dir(), weights):
        print(printable(str(path)))
