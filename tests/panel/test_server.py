import json
import socket
import ssl
import stat

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from edged.cli.daemon import check
from edged.cli.demo import reserved_address
from edged.config import Panel, load_config
from edged.errors import ConfigError, EdgedError
from edged.events.messages import Stop
from edged.panel import server
from edged.panel.live import MOST_VIEWERS
from edged.web import server as web_server
from edged.web.access import GUESSES_A_MINUTE
from edged.web.certificate import tls_files
from tests.support.daemon import until, write_config
from tests.support.journals import WORKED_EXAMPLE, defect, gap, part, started
from tests.support.panel import Served, served
from tests.support.ports import free_port

PASSWORD = "warp & wëft"
ACKNOWLEDGE = {"command": "acknowledge"}


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    with served(tmp_path_factory.mktemp("panel"), host_names=["Loom-17.mill"]) as it:
        it.record(WORKED_EXAMPLE)
        yield it


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "127.0.0.1.other.example"},
    ],
)
def test_other_sites_can_neither_command_nor_read(panel, headers):
    assert panel.http.post("/api/command", json=ACKNOWLEDGE, headers=headers).status_code == 403
    for path in ("/api/roll", "/report", "/metrics", "/picture/1"):
        assert panel.http.get(path, headers=headers).status_code == 403


def test_its_own_page_may(panel):
    for host in ("loom-17.mill:80", "localhost:1", "[::1]:8080"):
        own = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert panel.http.get("/api/roll", headers=own).json()["points"] == 22
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    page = panel.http.get("/", headers=link)
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    bare = panel.http.build_request("POST", "/api/command", json=ACKNOWLEDGE)
    del bare.headers["X-Edged"]
    assert panel.http.send(bare).status_code == 403


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (json.dumps(ACKNOWLEDGE), 409),  # Passed on, but there is no daemon.
        ('{"command": "adopt_style", "file": "a.style"}', 400),
        ('{"command": "set_alarm", "code": "plc_silent", "raised": true}', 400),
        ('{"command": "loom_running", "running": true}', 400),
        ('{"command": "bypass", "minutes": NaN}', 400),
        ("[" * 4000, 400),
        (b"\xff", 400),
        (" " * 5000, 413),
        (iter([b"{}"]), 411),
    ],
    ids=lambda value: str(value)[:28] if isinstance(value, str | int) else "raw",
)
def test_only_its_own_commands_are_passed_on(panel, body, status):
    assert panel.http.post("/api/command", content=body).status_code == status


def test_what_is_not_there_is_said_plainly(panel):
    assert "no roll '<b>'" in (missing := panel.http.get("/report?roll=<b>")).text
    assert missing.headers["content-type"].startswith("text/plain")
    for name in ("7", "..%2Fjournal.sqlite", "%00", "x" * 999):
        assert panel.http.get(f"/picture/{name}").status_code == 404


def test_the_cloth_is_subscribed_to_only_while_watched(panel):
    assert not panel.view.poll(0)
    assert panel.http.get("/api/cloth?viewer=0").json() == []
    assert panel.view.poll(20_000)
    assert panel.view.recv() == b"\1"
    panel.view.send_multipart([b'{"odometer_mm": 7}', b"jpeg", b"png"])
    assert until(lambda: panel.http.get("/api/cloth?viewer=0").json())[0]["odometer_mm"] == 7
    answers = [panel.http.get(f"/api/cloth?viewer={n}") for n in range(MOST_VIEWERS + 1)]
    assert [len(answer.json()) for answer in answers[:2]] == [0, 1]
    assert [answer.status_code for answer in answers] == [200] * MOST_VIEWERS + [429]
    assert panel.view.poll(20_000)
    assert panel.view.recv() == b"\0"


def test_metrics_and_health_follow_the_loom_and_a_new_journal(tmp_path):
    def read():
        families = text_string_to_metric_families(panel.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.value]
        return {
            (s.name, *(v for k, v in s.labels.items() if k != "loom")): s.value for s in samples
        }

    with served(tmp_path) as panel:
        assert panel.http.get("/healthz").status_code == 503
        stop = Stop(
            number=1, reason="hole", defect="1", state="requested", shadow=False, message=""
        )
        hole = [defect(1, 5, kind="hole", state=state) for state in ("open", "closed")]
        panel.record([started("A"), *hole, gap(9, 250), stop], odometer_mm=4000)
        until(lambda: ("edged_stops_total", "hole", "false") in read())
        panel.status(alarms=["dark"], stop=stop, heartbeat=7)
        until(lambda: panel.http.get("/healthz").status_code == 200)
        assert read() == {
            ("edged_healthy",): 1,
            ("edged_state", "inspecting"): 1,
            ("edged_defects_total", "hole"): 1,
            ("edged_stops_total", "hole", "false"): 1,
            ("edged_uninspected_metres_total",): 0.25,
            ("edged_cloth_metres_total",): 4,
            ("edged_alarm", "dark"): 1,
            ("edged_heartbeat_total",): 7,
            ("edged_roll_metres",): 2.5,
            ("edged_speed_metres_per_minute",): 0.5,
            ("edged_stop_requested",): 1,
        }
        (tmp_path / "state").rename(tmp_path / "aside")
        panel.record([started("B"), defect(9, 5)])
        until(lambda: [d["id"] for d in panel.http.get("/api/state").json()["defects"]] == ["9"])
        # Statuses that come with a heartbeat that stands are not health.
        until(lambda: panel.status(heartbeat=7) or panel.http.get("/healthz").status_code == 503)
        assert ("edged_state", "fault") in read()


def test_the_password_guards_all_data_and_guesses_are_limited(tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "secret").write_text(f"{PASSWORD}\n")
    listen = f"127.0.0.1:{free_port()}"
    with served(tmp_path, listen=listen, password_file="secret") as panel:
        http = panel.http
        for path in ("/api/state", "/api/roll", "/api/cloth", "/picture/1", "/metrics"):
            assert http.get(path).status_code == 401
        assert http.post("/api/command", json=ACKNOWLEDGE).status_code == 401
        assert http.get("/report").headers["location"] == "/login"
        assert http.get("/healthz").status_code == 503
        assert http.get("/metrics", auth=("any", PASSWORD)).status_code == 200
        assert http.post("/api/login", content=PASSWORD).status_code == 200
        cookies = dict(http.cookies)
        for _ in range(GUESSES_A_MINUTE):
            assert http.post("/api/login", content="wrong").status_code == 403
        assert http.post("/api/login", content=PASSWORD).status_code == 429
        assert http.get("/api/state").status_code == 200
        http.cookies.clear()
        assert http.get("/metrics", auth=("any", PASSWORD)).status_code == 429
    assert stat.S_IMODE((tmp_path / "state/panel.key").stat().st_mode) == 0o600
    for password, status in ((PASSWORD, 200), ("another one", 401)):
        with served(tmp_path, listen=listen, password=password) as panel:
            panel.http.cookies.update(cookies)
            assert panel.http.get("/api/state").status_code == status


def test_silent_and_surplus_connections_are_dropped(tmp_path, monkeypatch):
    with served(tmp_path) as panel:
        for limit, value in (("REQUEST_WITHIN_S", 0.1), ("MOST_CONNECTIONS", 0)):
            with monkeypatch.context() as patch:
                patch.setattr(web_server, limit, value)
                with socket.create_connection(panel.config.panel.address, 20) as silent:
                    assert silent.recv(1) == b""
        assert panel.http.get("/").status_code == 200


def test_a_port_in_use_names_its_key(panel, tmp_path):
    second = Served(tmp_path, listen=panel.config.panel.listen)
    with pytest.raises(EdgedError, match=r"panel\.listen.*in use"):
        server.run(second.link)
    assert not second.ready.is_set()
    second.events.close(0)
    second.view.close(0)


def test_beyond_loopback_needs_a_password_that_is_never_printed(tmp_path, capsys):
    def config(**panel):
        return write_config(tmp_path, {"type": "simulator"}, panel=panel)

    with pytest.raises(ConfigError, match="without a password"):
        load_config(config(listen="0.0.0.0:8080"))
    with pytest.raises(ConfigError, match="too short") as refusal:
        load_config(config(password="qzx"))
    check(config(listen="0.0.0.0:8080", password="qzxqzxqzx"))
    assert "qzx" not in capsys.readouterr().out + str(refusal.value)


def test_two_demos_get_two_ports_that_their_panels_can_use(tmp_path):
    with reserved_address(8080) as first, reserved_address(8080) as second:
        assert first != second
        with served(tmp_path, listen=second) as panel:
            assert panel.http.get("/").status_code == 200


def test_gaps_side_by_side_count_once_in_the_metrics(tmp_path):
    with served(tmp_path) as panel:
        parts = [part(100, 200, 0, 50), part(0, 1000, 900, 50), part(900, 350, 0, 50)]
        panel.record([started("A"), *parts], odometer_mm=4000)
        total = 'edged_uninspected_metres_total{loom="test"} 1.25\n'
        until(lambda: total in panel.http.get("/metrics").text, 20)


@pytest.mark.parametrize("own", [False, True])
def test_https_with_the_configs_certificate_or_its_own(tmp_path, own):
    (tmp_path / "state").mkdir()
    trusted, key = tls_files(Panel(), tmp_path / ("state" if own else ""), "")
    keys = {"https": True} if own else {"certificate": str(trusted), "key": str(key)}
    with served(tmp_path, password=PASSWORD, **keys) as panel:
        url, context = (
            panel.url.replace("http", "https"),
            ssl.create_default_context(cafile=trusted),
        )
        with httpx.Client(base_url=url, verify=context, trust_env=False) as https:
            answer = https.post("/api/login", content=PASSWORD, headers={"X-Edged": "1"})
            assert "Secure" in answer.headers["set-cookie"]
        with pytest.raises(httpx.TransportError):
            panel.http.post("/api/login", content=PASSWORD)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600


def test_a_password_crosses_the_network_in_the_clear_only_if_the_config_says_so():
    beyond = {"listen": "0.0.0.0:8080", "password": PASSWORD}
    assert [Panel(**keys).encrypts for keys in ({}, beyond, beyond | {"https": False})] == [
        False,
        True,
        False,
    ]


def test_a_weaver_may_not_do_a_technicians_work_or_sign_as_another(tmp_path):
    users = [{"name": "Ana", "password": "weaver's own"}]
    users += [{"name": "Bo", "role": "Technician", "password": "a technician's"}]
    with served(tmp_path, users=users, password=PASSWORD) as panel:
        passed_on = []
        object.__setattr__(panel.link, "command", lambda it, _: passed_on.append(it.by) or "")

        def send(password, command, **fields):
            body = {"command": command, "by": "Someone"} | fields
            return panel.http.post("/api/command", json=body, auth=("", password)).status_code

        for command, fields in [
            ("teach", {}),
            ("bypass", {"minutes": 1}),
            ("set_sensitivity", {"false_alarms_per_100m": 1}),
            ("ignore_like", {"defect": "1"}),
            ("new_roll", {"article": "Other"}),
        ]:
            assert send("weaver's own", command, **fields) == 403
        assert send("weaver's own", "new_roll") == send("a technician's", "teach") == 200
        assert send(PASSWORD, "teach") == 200
        assert passed_on == ["Ana", "Bo", "technician"]
