"""The loom's state as OPC UA variables."""

from datetime import UTC, datetime
from typing import Self, cast

from asyncua import Node, Server, ua

from edged.events.messages import Event
from edged.outputs.plc_view import View

_Type = ua.VariantType
VARIABLES = {
    "Name": _Type.String,
    "State": _Type.String,
    "Heartbeat": _Type.UInt32,
    # A client sees the changes in this order, so the reason is there when the request comes.
    "StopNumber": _Type.UInt16,
    "StopReason": _Type.String,
    "StopMessage": _Type.String,
    "StopRequested": _Type.Boolean,
    "Alarms": _Type.String,
    "AlarmCount": _Type.UInt16,
    "Bypass": _Type.Boolean,
    "Roll": _Type.String,
    "Style": _Type.String,
    "PositionMm": _Type.Double,
    "SpeedMPerMin": _Type.Double,
    "OpenDefects": _Type.UInt32,
}


def child_of(parent: Node, name: str) -> tuple[ua.NodeId, ua.QualifiedName]:
    """A node id and a browse name. Ids are text, so they hold from one version to the next."""
    namespace = parent.nodeid.NamespaceIndex
    identifier = ua.String(f"{parent.nodeid.Identifier!s}.{name}")
    return ua.NodeId(identifier, namespace), ua.QualifiedName(name, namespace)


class Variables:
    def __init__(self, server: Server, loom: Node) -> None:
        self._server, self._loom = server, loom
        self._shown: dict[str, object] = {}

    @classmethod
    async def create(cls, server: Server, loom: Node, loom_name: str) -> Self:
        # Until the judge has spoken, "no stop" would be a guess.
        unknown = ua.StatusCode(ua.UInt32(ua.StatusCodes.BadWaitingForInitialData))
        for name, kind in VARIABLES.items():
            blank = [] if name == "Alarms" else ua.get_default_value(kind)
            node = await loom.add_variable(*child_of(loom, name), ua.Variant(blank, kind))
            if name == "Alarms":
                await node.write_value_rank(ua.ValueRank.OneDimension)
            await server.write_attribute_value(node.nodeid, ua.DataValue(StatusCode=unknown))
        variables = cls(server, loom)
        await variables._write({"Name": loom_name, "State": "starting"})
        return variables

    async def show(self, view: View) -> None:
        stop = _stop_values(view) if view.status or view.stop else {}
        rest = _values(view.status) if view.status else {}
        await self._write({"State": view.plc_state} | stop | rest)

    async def _write(self, values: dict[str, object]) -> None:
        now = datetime.now(UTC)
        for name, value in values.items():
            if name not in self._shown or self._shown[name] != value:
                self._shown[name] = value
                data = ua.DataValue(
                    ua.Variant(value, VARIABLES[name]), SourceTimestamp=cast(ua.DateTime, now)
                )
                await self._server.write_attribute_value(child_of(self._loom, name)[0], data)


def _stop_values(view: View) -> dict[str, object]:
    stop = view.stop
    return {
        "StopNumber": view.stop_number,
        "StopReason": stop["reason"] if stop else "",
        "StopMessage": stop["message"] if stop else "",
        "StopRequested": stop is not None,
    }


def _values(status: Event) -> dict[str, object]:
    return {
        "Heartbeat": status["heartbeat"] % 2**32,
        "Alarms": status["alarms"],
        "AlarmCount": len(status["alarms"]),
        "Bypass": status["bypass"],
        "Roll": status["roll"] or "",
        "Style": status["style"] or "",
        "PositionMm": float(status["position_mm"]),
        "SpeedMPerMin": float(status["speed_m_per_min"]),
        "OpenDefects": status["open_defects"],
    }
