"""Sends on the public socket, and disconnects peers that flood it."""

import os
import socket
from collections import Counter
from contextlib import suppress

import zmq

from edged.events.sockets import Socket

# Enough for the CURVE handshake, which is the longest thing a subscriber has to say.
_MAX_MESSAGE_BYTES = 1024
_QUEUED_PER_PEER = 32
_MOST_MESSAGES_PER_PEER = 64
_READ_PER_SEND = 1000


class Broadcast:
    """ZeroMQ keeps every subscription in a tree that it walks whenever any peer leaves, so one
    peer with thousands of them would starve the rest."""

    def __init__(self, xpub: Socket, endpoint: str) -> None:
        """Call before binding."""
        xpub.maxmsgsize, xpub.rcvhwm = _MAX_MESSAGE_BYTES, _QUEUED_PER_PEER
        self._socket = xpub
        self._endpoint = endpoint
        self._messages: Counter[int] = Counter()

    def send(self, frames: list[bytes]) -> None:
        self._socket.send_multipart(frames)
        for _ in range(_READ_PER_SEND):
            try:
                # Only subscriptions that no other peer has show up here.
                message = self._socket.recv(zmq.NOBLOCK, copy=False)
            except zmq.Again:
                return
            with suppress(zmq.ZMQError, OSError):  # The peer has gone.
                self._count(int(message.get(zmq.SRCFD)))

    def _count(self, descriptor: int) -> None:
        self._messages[descriptor] += 1
        if self._messages[descriptor] <= _MOST_MESSAGES_PER_PEER:
            return
        del self._messages[descriptor]
        copy = os.dup(descriptor)
        try:
            peer = socket.socket(fileno=copy)
        except OSError:
            os.close(copy)
            raise
        with peer:
            # The number may since have gone to another of this process's connections.
            local = peer.getsockname()
            ending = f":{local[1]}" if isinstance(local, tuple) else f"ipc://{os.fsdecode(local)}"
            listening = peer.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
            if self._endpoint.endswith(ending) and not listening:
                peer.shutdown(socket.SHUT_RDWR)
