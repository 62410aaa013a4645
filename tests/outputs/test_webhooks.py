import base64
import email
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from edged.cli.daemon import check
from edged.errors import ConfigError
from edged.events.messages import Alarm, Stop
from edged.outputs import webhooks
from tests.support.brokers import PATIENCE_S, Judge, certificate, gaps
from tests.support.daemon import until
from tests.support.ports import free_port

STOP = Stop(number=1, reason="warp", defect="1", state="requested", shadow=False, message="")


def alarm(code="dark"):
    return Alarm(code=code, state="raised", message="", remedy="")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((self.path, self.headers["Authorization"]))
        server.awake.wait()
        status = server.answer(event)
        if status == 204:
            server.seqs.append(event.get("seq", event))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiver(answer=lambda event: 204, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.answer, server.requests, server.seqs = answer, [], []
        server.awake = threading.Event()
        server.awake.set()
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/in"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.awake.set()
            server.shutdown()


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(webhooks, "FIRST_PAUSE_S", 0.02)
    monkeypatch.setattr(webhooks, "LONGEST_PAUSE_S", 0.1)


@pytest.fixture
def _short_flush(monkeypatch):
    monkeypatch.setattr("edged.outputs.delivery.FLUSH_S", 0.2)


def trouble(judge):
    return until(lambda: judge.alarms.get("webhook_failing"), PATIENCE_S)


def test_alarms_and_chosen_stops_are_posted_once_even_at_the_end(tmp_path):
    with receiver() as first, receiver() as second:
        hooks = [
            {"url": first.url, "token": "abc"},
            {"url": second.url.replace("//", "//me:pw@"), "stops": True},
        ]
        judge = Judge(tmp_path, webhooks=hooks)
        for _ in range(2):
            with judge.output(webhooks.run):
                judge.record([alarm(), *gaps(1), STOP, alarm("webhook_failing")])
        assert (first.seqs, second.seqs) == ([1, 5], [1, 3, 5, 7])
        assert first.requests[0] == ("/in", "Bearer abc")
        assert second.requests[0][1] == f"Basic {base64.b64encode(b'me:pw').decode()}"


@pytest.mark.usefixtures("_short_flush")
@pytest.mark.parametrize("status", [307, 401, 500])
def test_a_failing_receiver_raises_an_alarm_and_catches_up_after_a_restart(tmp_path, status):
    with receiver(lambda event: status) as server:
        judge = Judge(tmp_path, webhooks=[{"url": server.url}])
        judge.record([alarm(), alarm()])
        with judge.output(webhooks.run):
            assert f"answered {status}" in trouble(judge)
        server.answer = lambda event: 204
        with judge.output(webhooks.run):
            until(lambda: not judge.alarms, PATIENCE_S)
        assert list(dict.fromkeys(server.seqs)) == [1, 2]
        assert {path for path, _ in server.requests} == {"/in"}


@pytest.mark.usefixtures("_short_flush")
def test_a_frozen_receiver_times_out_and_holds_up_no_other(tmp_path):
    with receiver() as frozen, receiver() as good:
        frozen.awake.clear()
        hooks = [{"url": frozen.url, "timeout_s": 0.1}, {"url": good.url}]
        judge = Judge(tmp_path, webhooks=hooks)
        judge.record([alarm()] * 3)
        with judge.output(webhooks.run):
            until(lambda: good.seqs == [1, 2, 3], PATIENCE_S)
            assert "no answer in time" in trouble(judge)


def test_a_refused_event_does_not_block_the_rest(tmp_path):
    with receiver(lambda event: 400 if event["seq"] == 1 else 204) as server:
        judge = Judge(tmp_path, webhooks=[{"url": server.url}])
        judge.record([alarm()] * 2)
        with judge.output(webhooks.run):
            until(lambda: server.seqs == [2], PATIENCE_S)


@pytest.mark.usefixtures("_short_flush")
def test_https_checks_the_certificate(tmp_path):
    pair = certificate(tmp_path)
    with receiver(tls=pair) as server:
        hooks = [{"url": f"{server.url}/a"}, {"url": server.url, "ca_file": str(pair[0])}]
        judge = Judge(tmp_path, webhooks=hooks)
        judge.record([alarm()])
        with judge.output(webhooks.run):
            assert "not trusted" in trouble(judge)
            until(lambda: server.seqs, PATIENCE_S)
        assert server.requests == [("/in", None)]


@pytest.mark.usefixtures("_short_flush")
def test_secrets_are_never_shown(tmp_path, capfd, caplog):
    caplog.set_level("DEBUG")
    with receiver(lambda event: 500) as server:
        hooks = [
            {"url": f"http://hunter2:hunter2@127.0.0.1:{free_port()}/hunter2?key=hunter2"},
            {"url": f"{server.url}?key=hunter2", "token": "hunter2"},
        ]
        judge = Judge(tmp_path, webhooks=hooks)
        check(judge.path)
        judge.record([alarm()])
        with judge.output(webhooks.run):
            trouble(judge)
    shown = f"{capfd.readouterr()} {caplog.text} {judge.alarms} {judge.config!r}"
    assert "127.0.0.1" in judge.alarms["webhook_failing"]
    assert "hunter2" not in shown


@pytest.mark.parametrize(
    "keys",
    [
        {"url": "ftp://127.0.0.1/hunter2"},
        {"url": "http://me:hunter2/x@127.0.0.1/"},
        {"url": "http://127.0.0.1/hunter2 x"},
        {"url": "http://127.0.0.1/", "token": "Bearer hunter2"},
        {"url": "http://me:hunter2@127.0.0.1/", "token": "hunter2"},
    ],
)
def test_config_mistakes_are_refused_without_their_secrets(tmp_path, keys):
    with pytest.raises(ConfigError, match="webhooks") as refusal:
        Judge(tmp_path, webhooks=[keys])
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("form", ["slack", "teams"])
def test_people_get_plain_text_and_a_flood_as_one_digest(tmp_path, form):
    shout = Alarm(code="dark", state="raised", message="<!channel> [a](b)", remedy="Look.")
    with receiver() as server:
        judge = Judge(tmp_path, webhooks=[{"url": server.url, "format": form}])
        with judge.output(webhooks.run):
            for sent in range(1, 4):
                judge.record([shout])
                until(lambda: len(server.seqs) == sent)  # noqa: B023
            for _ in range(20):
                judge.record([alarm("frozen"), alarm("behind")])
    first, *_, digest = server.seqs
    assert (len(server.seqs), "test: 40 events" in json.dumps(digest)) == (4, True)
    if form == "slack":
        assert ("&lt;!channel&gt;" in first["text"], first["mrkdwn"]) == (True, False)
    else:
        [run] = first["attachments"][0]["content"]["body"][1]["inlines"]
        assert (run["type"], run["text"].endswith("[a](b) Look.")) == ("TextRun", True)


@pytest.mark.usefixtures("_short_flush")
def test_mail_goes_only_over_tls_that_is_trusted(tmp_path):
    class Mailbox(list):
        async def handle_DATA(self, _server, _session, envelope):
            self.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content)))
            return "250 OK"

    def signs_in(_server, _session, _envelope, _mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"loom", b"secret"))

    cert, key = certificate(tmp_path)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(cert, key)
    box, port = Mailbox(), free_port()
    options = {"tls_context": context, "auth_required": True, "authenticator": signs_in}
    (server := Controller(box, "127.0.0.1", port, **options)).start()
    mail = {"host": "127.0.0.1", "port": port, "username": "loom", "password": "secret"}
    mail |= {"sender": "loom@mill.example", "to": ["ana@mill.example"], "stops": True, "tls": True}
    try:
        judge = Judge(tmp_path, mail=mail)
        with judge.output(webhooks.run):
            judge.record([STOP])
            assert "not trusted" in trouble(judge)
        with Judge(tmp_path, mail=mail | {"ca_file": str(cert)}).output(webhooks.run):
            [(to, message)] = until(lambda: box)
    finally:
        server.stop()
    assert (to, message["From"]) == (mail["to"], mail["sender"])
    assert message["Subject"] == "test: stop requested"
