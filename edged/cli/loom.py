"""Commands to the running daemon."""

from typing import Annotated

import typer

from edged.cli.arguments import ConfigPath
from edged.cli.shared import command_daemon


def ack(config: ConfigPath) -> None:
    """Clear the stop that is waiting."""
    from edged.control import Acknowledge

    command_daemon(config, Acknowledge())


def roll(
    config: ConfigPath,
    id_: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="The mill's id for it.")
    ] = None,
) -> None:
    """End the roll and start a new one."""
    from edged.control import NewRoll

    command_daemon(config, NewRoll(id=id_))


def bypass(
    config: ConfigPath,
    minutes: Annotated[float, typer.Option(metavar="N", help="How long; 0 ends a bypass.")] = 10,
) -> None:
    """Suspend inspection for a warp change or for doffing. The cloth is recorded as a gap."""
    from edged.control import Bypass

    if not 0 <= minutes <= 24 * 60:
        raise typer.BadParameter("--minutes must be from 0 to 1440")
    command_daemon(config, Bypass(minutes=minutes))
