"""CURVE keys, as `edged keys` lays them out. No message here may quote a key file."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import zmq
from zmq.auth.certs import load_certificate
from zmq.auth.thread import ThreadAuthenticator
from zmq.utils import z85

from edged.errors import EdgedError

_KEY_BYTES = 32


def public_key(path: Path) -> bytes:
    return _load(path)[0]


def key_pair(path: Path) -> tuple[bytes, bytes]:
    public, secret = _load(path)
    if secret is None:
        raise EdgedError(f"{path} has no secret key. Name the .key_secret file.")
    return public, secret


def _load(path: Path) -> tuple[bytes, bytes | None]:
    try:
        public, secret = load_certificate(path)
        if all(len(z85.decode(key)) == _KEY_BYTES for key in (public, secret) if key is not None):
            return public, secret
    except OSError:
        raise EdgedError(f"{path} cannot be read. Check its name and permissions.") from None
    except (ValueError, KeyError, IndexError, struct.error):
        pass
    raise EdgedError(f"{path} is not a CURVE key file. Make keys with `edged keys`.")


class _Admitted:
    """Reads the folder at each handshake, so that clients come and go without a restart."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def callback(self, domain: str, key: bytes) -> bool:
        with suppress(OSError):
            for path in self._folder.glob("*.key"):
                with suppress(EdgedError):
                    if public_key(path) == key:
                        return True
        return False


@contextmanager
def authenticator(context: "zmq.Context[zmq.Socket[bytes]]", keys: Path) -> Iterator[None]:
    """Without one, CURVE encrypts but admits anybody."""
    thread = ThreadAuthenticator(context)
    thread.configure_curve_callback(credentials_provider=_Admitted(keys / "clients"))
    thread.start()
    try:
        yield
    finally:
        thread.stop()
