"""Whether the network suits a GigE camera's packets."""

import socket
from typing import Any

from edged.camera.genicam_library import connect, library_error
from edged.camera.genicam_stream import SOCKET_BUFFER_BYTES
from edged.camera.source import CameraLostError
from edged.config.genicam import GenicamCamera

_IP_MTU = 14  # Linux's socket option, which Python does not name.
_CONTROL_PORT = 3956
_STANDARD_MTU, _JUMBO_PACKET = 1500, 8192


def packet_size_advice(camera: GenicamCamera) -> str | None:
    """What to change, or None. It opens the camera, and changes nothing in it."""
    opened = connect(camera)
    if not opened.is_gv_device():
        return None
    try:
        size = camera.packet_size or opened.gv_get_packet_size()
    except library_error() as error:
        raise CameraLostError(f"The camera stopped answering: {error.message}.") from None
    return advise(size, *_limits(opened.get_device()))


def advise(packet_size: int, mtu: int, socket_buffer: int) -> str | None:
    advice = []
    if packet_size > mtu:
        advice.append(
            f"Packets of {packet_size} bytes do not fit the network port's MTU of {mtu}. "
            f"Raise the MTU, or set packet_size to {mtu // 4 * 4}."
        )
    elif packet_size <= _STANDARD_MTU < mtu:
        advice.append(
            f"Packets have {packet_size} bytes and the network port takes {mtu}. If every switch "
            f"on the way does too, set packet_size to {min(mtu, _JUMBO_PACKET) // 4 * 4}."
        )
    if socket_buffer < SOCKET_BUFFER_BYTES:
        advice.append(
            f"The system buffers only {socket_buffer} bytes of packets. "
            f"Set net.core.rmem_max = {SOCKET_BUFFER_BYTES} in /etc/sysctl.d."
        )
    return " ".join(advice) or None


def _limits(device: Any) -> tuple[int, int]:
    """The MTU on the way to the camera, and the socket buffer granted. Nothing is sent."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((device.get_device_address().get_address().to_string(), _CONTROL_PORT))
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BUFFER_BYTES)
        doubled = probe.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
        return probe.getsockopt(socket.IPPROTO_IP, _IP_MTU), doubled // 2
