from pathlib import Path
from typing import Annotated

import typer

from edged.cli.arguments import ConfigPath
from edged.cli.shared import command_daemon


def style(
    config: ConfigPath,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="One of the loom's styles, or a file.")
    ] = None,
    teach: Annotated[
        bool, typer.Option("--teach", help="Teach from the cloth now running, under NAME if given.")
    ] = False,
    accept_lane: Annotated[
        str | None, typer.Option(metavar="DEFECT", help="Accept this running warp defect as good.")
    ] = None,
) -> None:
    """Change the running daemon's style. With no NAME, list its styles."""
    from edged.control import AcceptLane, AdoptStyle, ChooseStyle, ListStyles, Teach

    if accept_lane is not None:
        if name or teach:
            raise typer.BadParameter("--accept-lane goes without NAME and --teach")
        command_daemon(config, AcceptLane(defect=accept_lane))
    elif teach:
        command_daemon(config, Teach(name=name))
    elif name is None:
        command_daemon(config, ListStyles())
    elif Path(name).is_file():
        command_daemon(config, AdoptStyle(file=Path(name).absolute()))
    else:
        command_daemon(config, ChooseStyle(name=name))
