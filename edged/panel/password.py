"""The panel's password, the cookie that stands for it, and the limit on guesses."""

import base64
import hmac
import secrets
import time
from codecs import BOM_UTF8
from collections import deque
from contextlib import suppress
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request

from edged.config.panel import SHORTEST_PASSWORD, Panel
from edged.errors import EdgedError

GUESSES_A_MINUTE = 5
ALL_GUESSES_A_MINUTE = 30
_KEY_BYTES = 32


class Lock:
    def __init__(self, settings: Panel, state_dir: Path) -> None:
        password = _password(settings)
        self.needed = password is not None
        self._key = _key(state_dir / "panel.key") if self.needed else b""
        self.token = self._token_for(password or b"")
        """The cookie's value. It outlives a restart, and not a change of password."""
        # Browsers share cookies between ports, and one computer may serve several looms.
        self.cookie = f"edged-{settings.address[1]}"
        self._wrong: deque[tuple[float, str]] = deque()

    def admits(self, request: Request) -> bool:
        if not self.needed or self._is_token(request.cookies.get(self.cookie, "")):
            return True
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "basic":
            return False
        try:
            password = base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return False
        return self.accepts(password, request)

    def accepts(self, password: bytes, request: Request) -> bool:
        now, peer = time.monotonic(), request.client.host if request.client else ""
        while self._wrong and self._wrong[0][0] < now - 60:
            self._wrong.popleft()
        own = sum(who == peer for _, who in self._wrong)
        if own >= GUESSES_A_MINUTE or len(self._wrong) >= ALL_GUESSES_A_MINUTE:
            raise HTTPException(429, "Too many wrong passwords. Wait a minute.")
        if self._is_token(self._token_for(password)):
            return True
        self._wrong.append((now, peer))
        return False

    def _token_for(self, password: bytes) -> str:
        return hmac.new(self._key, password, "sha256").hexdigest()

    def _is_token(self, text: str) -> bool:
        return hmac.compare_digest(text.encode(), self.token.encode())


def _password(settings: Panel) -> bytes | None:
    if not (path := settings.password_file):
        return settings.password.get_secret_value().encode() if settings.password else None
    try:
        password = path.read_bytes().removeprefix(BOM_UTF8).rstrip(b"\r\n")
    except OSError as error:
        raise EdgedError(f"panel.password_file: cannot read {path}: {error.strerror}.") from error
    if len(password) < SHORTEST_PASSWORD:
        raise EdgedError(
            f"panel.password_file: {path} needs a password of {SHORTEST_PASSWORD} characters "
            "or more."
        )
    return password


def _key(path: Path) -> bytes:
    """If it cannot be kept, as on a full disk, people only have to sign in again."""
    with suppress(OSError):
        if len(key := path.read_bytes()) == _KEY_BYTES:
            return key
    key = secrets.token_bytes(_KEY_BYTES)
    with suppress(OSError):
        path.touch(0o600)
        path.write_bytes(key)
    return key
