"""Tells systemd how things stand. Outside a service there is nobody to tell."""

import os
import socket
from contextlib import suppress

from edged.text import printable


def notify(**fields: object) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        text = "\n".join(printable(f"{key.upper()}={value}") for key, value in fields.items())
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            abstract = "\0" + address[1:] if address.startswith("@") else address
            manager.sendto(text.encode(errors="replace"), socket.MSG_DONTWAIT, abstract)
