"""Cuts off peers that would use up the daemon's memory or time. ZeroMQ has no call for that."""

import math
import os
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import zmq
from zmq.utils.monitor import recv_monitor_message

from edged.events.transport.sockets import Socket

# ZeroMQ keeps a message until its last frame, at 64 bytes for an empty frame that took 2.
_MOST_BYTES_A_PEER, _MOST_BYTES = 1 << 20, 4 << 20
_CHECK_S = 0.1
_RESET_AT_CLOSE = struct.pack("ii", 1, 0)
_BYTES_RECEIVED = struct.Struct("128xQ")  # In Linux's tcp_info.


@contextmanager
def _borrowed(descriptor: int, endpoint: str) -> Iterator[socket.socket]:
    """Raises OSError unless it is a peer's, since the number may have gone to something else."""
    peer = socket.socket(fileno=descriptor)
    try:
        local = peer.getsockname()
        ending = f":{local[1]}" if isinstance(local, tuple) else f"ipc://{os.fsdecode(local)}"
        if not endpoint.endswith(ending) or peer.getsockopt(
            socket.SOL_SOCKET, socket.SO_ACCEPTCONN
        ):
            raise ConnectionError
        yield peer
    finally:
        peer.detach()


def cut_off(descriptor: int, endpoint: str) -> None:
    with suppress(OSError), _borrowed(descriptor, endpoint) as peer:
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_AT_CLOSE)
        peer.shutdown(socket.SHUT_RDWR)


class PeerGuard:
    """Counts what each TCP peer has sent since its last whole message, and since the last check."""

    def __init__(
        self, listener: Socket, endpoint: str, most_bytes_a_check: float = math.inf
    ) -> None:
        """Call before binding."""
        self._listener, self._endpoint = listener, endpoint
        self._most_bytes_a_check = most_bytes_a_check
        self._checked_until: dict[int, int] = {}
        self._whole_until: dict[int, int] = {}
        """By the socket's inode, which unlike its descriptor is not used again."""
        self._peers: set[int] = set()
        monitor = listener.get_monitor_socket(zmq.EVENT_ACCEPTED | zmq.EVENT_MONITOR_STOPPED)
        self._thread = threading.Thread(target=self._watch, args=[monitor], daemon=True)
        self._thread.start()

    def note_whole_message(self, descriptor: int) -> None:
        with suppress(OSError):
            self._whole_until[os.fstat(descriptor).st_ino] = self._received(descriptor)

    def close(self) -> None:
        self._listener.disable_monitor()
        self._thread.join()

    def _received(self, descriptor: int) -> int:
        with _borrowed(descriptor, self._endpoint) as peer:
            info = peer.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_RECEIVED.size)
            return int(_BYTES_RECEIVED.unpack(info.ljust(_BYTES_RECEIVED.size, b"\0"))[0])

    def _watch(self, monitor: Socket) -> None:
        due = 0.0
        with monitor:
            while True:
                if monitor.poll(round(1000 * _CHECK_S) if self._peers else None):
                    news = recv_monitor_message(monitor)
                    if news["event"] == zmq.EVENT_MONITOR_STOPPED:
                        return
                    self._peers.add(news["value"])
                if time.monotonic() >= due:
                    due = time.monotonic() + _CHECK_S / 2
                    self._check()

    def _check(self) -> None:
        pending, checked_until, gone = {}, {}, set(self._whole_until)
        for descriptor in self._peers:
            with suppress(OSError):
                received, inode = self._received(descriptor), os.fstat(descriptor).st_ino
                pending[descriptor] = received - self._whole_until.get(inode, 0)
                checked_until[inode] = received
                gone.discard(inode)
                if received - self._checked_until.get(inode, 0) > self._most_bytes_a_check:
                    cut_off(descriptor, self._endpoint)
        self._peers, self._checked_until = set(pending), checked_until
        for inode in gone:
            del self._whole_until[inode]
        total = 0
        for descriptor in sorted(pending, key=pending.__getitem__):
            total += pending[descriptor]
            if pending[descriptor] > _MOST_BYTES_A_PEER or total > _MOST_BYTES:
                cut_off(descriptor, self._endpoint)
