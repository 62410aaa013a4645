"""Keeps out other web sites, and those who lack the password."""

import ipaddress
import re
import socket

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edged.config.panel import Panel
from edged.panel.password import Lock

MOST_BODY_BYTES = 4096
# No page can add this to a request to another origin, since the panel answers no preflight.
OWN_HEADER = "x-edged"
_OPEN = ("/healthz", "/login", "/api/login")
_PAGES = ("/", "/login", "/report")
NO_FRAMES = "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
_HEADERS = {
    "content-security-policy": f"default-src 'self'; object-src 'none'; {NO_FRAMES}",
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: Panel, lock: Lock) -> None:
        self._app = app
        self._lock = lock
        own = socket.gethostname().lower()
        self._names = {"localhost", own, f"{own}.local", *settings.host_names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        request = Request(scope)
        try:
            self._check_host(request)
            _check_source(request)
            _check_size(request)
            answer = self._challenge(request) or self._app
        except HTTPException as refusal:
            answer = PlainTextResponse(refusal.detail, refusal.status_code)
        await answer(scope, receive, send_with_headers)

    def _check_host(self, request: Request) -> None:
        """Another site can point its own name at this computer, and would then be same-origin."""
        name = re.sub(r":[0-9]+$", "", request.headers.get("host", "")).lower()
        if name not in self._names:
            try:
                ipaddress.ip_address(name.strip("[]"))
            except ValueError:
                fix = "Use the computer's IP address, or add the name to panel.host_names."
                raise HTTPException(403, f"The panel does not go by this name. {fix}") from None

    def _challenge(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path in _OPEN or path.startswith("/static/") or self._lock.admits(request):
            return None
        if path in _PAGES:
            return RedirectResponse("/login", 303)
        ask = {"www-authenticate": 'Basic realm="edged"'} if path == "/metrics" else {}
        return PlainTextResponse("The panel needs its password.", 401, ask)


def _check_source(request: Request) -> None:
    headers, path = request.headers, request.scope["path"]
    own = (None, f"http://{headers['host']}", f"https://{headers['host']}")
    link = (
        request.method == "GET" and path in _PAGES and headers.get("sec-fetch-dest") == "document"
    )
    foreign = headers.get("sec-fetch-site") not in (None, "none", "same-origin") and not link
    if foreign or headers.get("origin") not in own:
        raise HTTPException(403, "Other web sites may not use the panel.")
    if path.startswith("/api/") and OWN_HEADER not in headers:
        raise HTTPException(403, f"This needs the header {OWN_HEADER}.")


def _check_size(request: Request) -> None:
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "A request must state its length.")
    if int(request.headers.get("content-length", 0)) > MOST_BODY_BYTES:
        raise HTTPException(413, f"A request may have at most {MOST_BODY_BYTES} bytes.")
