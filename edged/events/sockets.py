"""Opens the ZeroMQ sockets that the config names."""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import zmq

from edged.errors import EdgedError
from edged.events.curve import authenticator, key_pair

Socket = zmq.Socket[bytes]


@contextmanager
def open_socket(kind: int, endpoint: str, linger_ms: int = 0) -> Iterator[Socket]:
    """With a context of its own, so that leaving waits for this socket's linger and no other."""
    with zmq.Context() as context, context.socket(kind) as opened:
        opened.linger = linger_ms
        opened.ipv6 = endpoint.startswith("tcp://[")
        yield opened


@contextmanager
def open_listener(
    kind: int, endpoint: str, keys: Path | None, linger_ms: int = 0
) -> Iterator[Socket]:
    """Ready to bind. With `keys`, it encrypts and admits only the clients listed there."""
    with ExitStack() as stack:
        listener = stack.enter_context(open_socket(kind, endpoint, linger_ms))
        if keys:
            try:
                public, secret = key_pair(keys / "server.key_secret")
            except EdgedError as error:
                raise EdgedError(f"events.keys: {error}") from None
            stack.enter_context(authenticator(listener.context, keys))
            stack.callback(listener.close)  # It must never listen without the authenticator.
            listener.curve_publickey, listener.curve_secretkey = public, secret
            listener.curve_server = True
        yield listener


def bind(listener: Socket, endpoint: str, key: str) -> None:
    """`key` is the config key that gave `endpoint`."""
    try:
        if endpoint.startswith("ipc://"):
            _refuse_taken_path(Path(endpoint.removeprefix("ipc://")))
        listener.bind(endpoint)
    except (zmq.ZMQError, OSError) as error:
        if error.errno == errno.EADDRINUSE:
            raise EdgedError(
                f"{key}: {endpoint} is already in use. Stop the program that has it, perhaps "
                f"another edged, or change {key}."
            ) from error
        cause = os.strerror(error.errno) if error.errno else error
        raise EdgedError(f"{key}: cannot listen on {endpoint}: {cause}. Change {key}.") from error


def _refuse_taken_path(path: Path) -> None:
    """ZeroMQ deletes whatever is at an ipc path, even a file or a running daemon's socket."""
    if not path.exists():
        return
    if not path.is_socket():
        raise OSError(errno.EEXIST, "not a socket")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        if probe.connect_ex(str(path)) != errno.ECONNREFUSED:
            raise OSError(errno.EADDRINUSE, "in use")
