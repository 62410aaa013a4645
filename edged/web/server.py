"""Serves a site: behind its sign-in, with HTTPS, and within limits."""

import asyncio
import gc
import logging
import os
import socket
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from uvicorn.protocols.http.h11_impl import H11Protocol

from edged.config.schema.web import Panel
from edged.errors import EdgedError
from edged.web import pages
from edged.web.access import Accounts, Guard, refused
from edged.web.certificate import tls_files

MOST_CONNECTIONS = 100
REQUEST_WITHIN_S = 60
MOST_WAITING = 8

_T = TypeVar("_T")


class Turns:
    """Runs slow work off the loop, one job at a time, so that it never takes more than a core."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._waiting = 0

    async def run(self, work: Callable[[], _T]) -> _T:
        if self._waiting >= MOST_WAITING:
            raise HTTPException(429, "The server is busy. Try again in a moment.")
        self._waiting += 1
        try:
            async with self._turn:
                return await asyncio.to_thread(work)
        except EdgedError as error:
            raise HTTPException(409, str(error)) from error
        finally:
            self._waiting -= 1


def serve(
    settings: Panel,
    section: str,
    state_dir: Path,
    folder: Path,
    routes: Sequence[BaseRoute],
    step: Callable[[], Awaitable[bool]],
) -> None:
    """Until `step`, which is called again and again, returns False.

    `section` starts the names of the keys in messages. `folder` has `static` and `templates`.
    """
    # The library logs every bad request, so a peer could fill the disk.
    logging.getLogger("uvicorn").setLevel(logging.ERROR)
    accounts = Accounts(settings, state_dir, section)
    shared = [
        Route("/login", pages.page(folder, "login.html")),
        Route("/words.js", pages.words_script),
        Route("/api/login", accounts.login, methods=["POST"]),
        Route("/api/logout", accounts.logout, methods=["POST"]),
        Mount("/static", StaticFiles(directory=folder / "static")),
        Mount("/shared", StaticFiles(directory=pages.FOLDER / "static")),
    ]
    handlers: dict[Any, Any] = {HTTPException: refused}
    handlers[ClientDisconnect] = lambda *_: Response(status_code=400)
    app = Starlette(routes=[*routes, *shared], exception_handlers=handlers)
    certificate, key = (
        tls_files(settings, state_dir, section) if settings.encrypts else (None, None)
    )
    options = uvicorn.Config(
        Guard(app, settings, accounts, section),
        http=_Connection,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        h11_max_incomplete_event_size=16_384,
        timeout_graceful_shutdown=1,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    gc.freeze()  # Or reading a long roll would sweep every library's objects many times.
    with _listen(settings, section) as listener:
        asyncio.run(_Server(options, step).serve([listener]))


def _listen(settings: Panel, section: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.address[0] else socket.AF_INET
    try:
        listener = socket.create_server(settings.address, family=family)
    except OSError as error:
        raise EdgedError(
            f"{section}listen: cannot listen on {settings.listen}: "
            f"{os.strerror(error.errno or 0)}. "
            "Choose a free port, on an address that this computer has."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    def __init__(self, options: uvicorn.Config, step: Callable[[], Awaitable[bool]]) -> None:
        super().__init__(options)
        self._step = step

    async def main_loop(self) -> None:
        """Uvicorn's own would wake ten times a second, only to keep its Date header fresh."""
        while not await self.on_tick(0) and await self._step():
            pass

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are the caller's."""
        yield


class _Connection(H11Protocol):
    """Uvicorn alone would hold for ever the connection of a tablet that fell silent mid-request."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        wait_s = REQUEST_WITHIN_S if len(self.connections) <= MOST_CONNECTIONS else 0
        self._deadline = self.loop.call_later(wait_s, transport.abort)

    def on_response_complete(self) -> None:
        self._deadline.cancel()
        self._deadline = self.loop.call_later(REQUEST_WITHIN_S, self.transport.abort)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)
