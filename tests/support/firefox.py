"""Debian's Firefox, driven through Marionette, its own remote protocol."""

import json
import socket
import subprocess
from contextlib import contextmanager, suppress

from tests.support.daemon import until
from tests.support.ports import free_port

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"


class Firefox:
    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._receive()
        self._send("NewSession", acceptInsecureCerts=True)
        self._send("SetWindowRect", width=1024, height=860)

    def open(self, url):
        self._send("Navigate", url=url)

    def click(self, *selectors):
        for selector in selectors:
            until(lambda: self._on(selector, "ElementClick"), 30)  # noqa: B023

    def type(self, selector, text):
        until(lambda: self._on(selector, "ElementSendKeys", text=text), 30)

    def text(self, selector):
        return (self._on(selector, "GetElementText") or {}).get("value", "")

    def wait_for(self, selector, text):
        until(lambda: text in self.text(selector), 60)

    def _on(self, selector, command, **more):
        """None while the element is missing, hidden or covered."""
        with suppress(LookupError):
            found = self._send("FindElement", using="css selector", value=selector)
            return self._send(command, id=found["value"][_ELEMENT], **more)
        return None

    def _send(self, command, **parameters):
        text = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(text), text))
        self._stream.flush()
        _, _, error, result = self._receive()
        if error:
            raise LookupError(error["message"])
        return result

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(folder):
    (profile := folder / "firefox").mkdir()
    port = free_port()
    # With a proxy that is not there, it can reach nothing but loopback.
    preferences = {"marionette.port": port, "network.proxy.type": 1}
    for scheme in ("http", "ssl"):
        preferences |= {
            f"network.proxy.{scheme}": "127.0.0.1",
            f"network.proxy.{scheme}_port": free_port(),
        }
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in preferences.items())
    (profile / "user.js").write_text("\n".join(lines))

    def connect():
        with suppress(OSError):
            return socket.create_connection(("127.0.0.1", port), 120)
        return None

    command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            with until(connect) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
