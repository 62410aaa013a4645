"""Ports on loopback that nothing else takes before a test has bound them."""

import os
import socket
from contextlib import suppress
from itertools import cycle

# The kernel's own choices, from 32768, can come twice, or go to a connection in the meantime.
_PORTS = range(12_000, 32_000)
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_SHARE = _PORTS[_WORKER :: int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))]
_FIRST = os.getpid() * 997 % len(_SHARE)  # Two runs at once begin far apart.
_turns = cycle([*_SHARE[_FIRST:], *_SHARE[:_FIRST]])


def free_port():
    for port in (next(_turns) for _ in _SHARE):
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("no port is free")


def free_endpoint():
    return f"tcp://127.0.0.1:{free_port()}"
