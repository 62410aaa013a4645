"""The daemon's commands as OPC UA methods."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from asyncua import Node, ua
from pydantic import ValidationError

from edged.control import Acknowledge, ChooseStyle, ClothLength, Command, LoomRunning, NewRoll
from edged.errors import EdgedError
from edged.outputs.link import Link
from edged.outputs.opcua_variables import child_of

_LONGEST_TEXT = 200
_Answer = list[ua.Variant] | ua.StatusCode


@dataclass(frozen=True)
class _Method:
    argument: str
    kind: ua.VariantType
    command: Callable[[Any], Command]


METHODS = {
    "Acknowledge": _Method(
        "Number", ua.VariantType.UInt16, lambda number: Acknowledge(number=number or None)
    ),
    "NewRoll": _Method("Id", ua.VariantType.String, lambda roll: NewRoll(id=roll or None)),
    "ChooseStyle": _Method("Name", ua.VariantType.String, lambda name: ChooseStyle(name=name)),
    "LoomRunning": _Method(
        "Running", ua.VariantType.Boolean, lambda running: LoomRunning(running=running)
    ),
    "ClothLength": _Method("Mm", ua.VariantType.UInt32, lambda mm: ClothLength(mm=mm)),
}


async def add_methods(loom: Node, link: Link) -> None:
    # One command at a time, so that no number of clients can keep the judge from the cloth.
    turn = asyncio.Lock()
    outputs = [
        _argument("Accepted", ua.VariantType.Boolean),
        _argument("Message", ua.VariantType.String),
    ]
    for name, method in METHODS.items():
        inputs = [_argument(method.argument, method.kind)]
        await loom.add_method(*child_of(loom, name), _handler(method, link, turn), inputs, outputs)


def _argument(name: str, kind: ua.VariantType) -> ua.Argument:
    return ua.Argument(
        Name=ua.String(name), DataType=ua.NodeId(ua.Int32(kind.value)), ValueRank=ua.Int32(-1)
    )


def _handler(
    method: _Method, link: Link, turn: asyncio.Lock
) -> Callable[[ua.NodeId, ua.Variant], Awaitable[_Answer]]:
    async def call(_parent: ua.NodeId, argument: ua.Variant) -> _Answer:
        if (command := _command(method, argument)) is None:
            return ua.StatusCode(ua.UInt32(ua.StatusCodes.BadInvalidArgument))
        # A bad status would carry no outputs, and so could not say why the daemon refused.
        async with turn:
            try:
                accepted, message = True, await asyncio.to_thread(link.command, command)
            except EdgedError as error:
                accepted, message = False, str(error)
        return [ua.Variant(accepted), ua.Variant(message)]

    return call


def _command(method: _Method, argument: ua.Variant) -> Command | None:
    # An argument that was left unset must not pass for "whichever stop is latched".
    if argument.VariantType == ua.VariantType.Null or argument.is_array:
        return None
    if isinstance(argument.Value, str) and len(argument.Value) > _LONGEST_TEXT:
        return None
    try:
        return method.command(argument.Value)
    except ValidationError:
        return None
