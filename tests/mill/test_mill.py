"""Real looms, a real broker, a real database and a real browser."""

import csv
import io
import json
import re
import signal
import subprocess
from contextlib import suppress

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.brokers import Mosquitto, at
from tests.support.browser import press, shoot, tablet
from tests.support.daemon import EDGED, ONE, edged, journal, running, until, write_config
from tests.support.mill import Postgres, gathering

LOOM = {"type": "simulator", "width_px": 256, "speed_m_per_min": 3, "faults_per_m": 20}
NAME = "Şed 2/<b>"


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False)
    return None


def totals(config):
    return len(journal(config, "defect", "closed")), len(journal(config, "stop", "requested"))


def test_nothing_is_lost_or_counted_twice_whatever_is_down(tmp_path):
    broker = Mosquitto(tmp_path)
    keys = {"loom": NAME, "mqtt": at(broker, status_every_s=1), "inspection": ONE}
    config = write_config(tmp_path / "loom", LOOM, stops={"hole_larger_than_mm": 1}, **keys)

    def weave():
        before = totals(config)[0]
        until(lambda: totals(config)[0] > before + 1)

    with Postgres() as database, running(config) as daemon, broker:
        weave()
        with gathering(tmp_path, broker.port, database=database.url, silent_after_s=3) as mill:
            until(lambda: mill.looms().get(NAME, {}).get("defects"))
            database.kill()
            until(lambda: "database" in mill.get("/healthz").text)
            weave()
            mill.kill()
            database.start()
            edged("roll", config, "--id", "B-1", "--order", "O-9")
            weave()
            edged("roll", config)
            broker.__exit__()
            (tmp_path / "mosquitto.db").unlink()  # It forgets what it held for the mill.
            broker.__enter__()
            mill.start()
            assert NAME in mill.looms()  # As soon as it is healthy.
            marked = next(it for it in journal(config, "defect") if it["roll"] == "B-1")
            edged("mark", config, marked["id"], "--why", "Lint")
            assert until(lambda: mill.looms()[NAME]["stop_waited_s"]) > 0
            until(lambda: not mill.looms()[NAME]["missing"])  # Only a loom that runs can answer.
            daemon.send_signal(signal.SIGTERM)
            daemon.wait()
            until(
                lambda: (
                    (it := mill.looms()[NAME]) and (it["defects"], it["stops"]) == totals(config)
                )
            )
            until(lambda: mill.looms()[NAME]["state"] == "offline")
            assert (mill.looms()[NAME]["lost"], mill.looms()[NAME]["missing"]) == (0, 0)

            own = json.loads(edged("report", config, "--roll", "B-1", "--json").stdout)
            [roll] = mill.get("/api/rolls", text="o-9").json()
            shown = mill.get("/api/roll", **{k: roll[k] for k in ("loom", "journal", "seq")}).json()
            for key in ("grade", "points", "revision"):
                assert roll[key] == shown[key] == own[key]
            assert shown["defects"]["id"] == [defect["id"] for defect in own["defects"]]
            text = mill.get("/shifts", span="month", format="csv").content.decode("utf-8-sig")
            row, _ = csv.DictReader(io.StringIO(text))
            assert (row["loom"], row["false_alarms"]) == (NAME, "1")


@pytest.mark.long
def test_an_article_travels_only_by_local_commands_and_to_a_loom_that_it_suits(tmp_path):
    def loom(name, **camera):
        slow = LOOM | {"faults_per_m": 0, "speed_m_per_min": 2} | camera
        return write_config(tmp_path / name, slow, loom=name, mqtt=at(broker), inspection=ONE)

    with Mosquitto(tmp_path) as broker:
        with running(first := loom("first")):
            until(lambda: edged("article", first, "Kot/1", "--save").returncode == 0)
        assert "is published" in edged("article", first, "Kot/1", "--publish").stdout
        with running(finer := loom("finer", mm_per_pixel=0.1)):
            assert "this camera has 0.1" in edged("article", finer, "Kot/1", "--fetch").stderr
            assert edged("article", finer).stdout.strip() == ""
        with running(other := loom("other")):
            order = json.dumps({"command": "bypass", "minutes": 5})
            publish = ["mosquitto_pub", "-p", str(broker.port), "-h", "127.0.0.1", "-m", order]
            subprocess.run([*publish, "-t", "edged/other/request"], check=True)
            assert "ready to be chosen" in edged("article", other, "Kot/1", "--fetch").stdout
            assert not journal(other, "change")
            assert "version 1" in edged("article", other, "Kot/1").stdout


@pytest.mark.long
def test_the_demo_in_a_browser():
    with subprocess.Popen([*EDGED, "mill", "--demo"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = demo.stdout.readline().split()[-1]
            with tablet() as page:
                until(lambda: answers(url))
                page.goto(url)
                expect(page.locator(".tile.inspecting").first).to_be_visible(timeout=120_000)
                expect(page.locator(".tile").first).to_contain_text(re.compile(r"Stop \d"))
                expect(page.locator(".tile.silent")).to_have_count(1)
                shoot(page, "mill-looms")
                page.get_by_role("link", name="Quality").tap()
                press(page, "30 days")
                lanes = page.locator("section", has_text="Lanes where")
                expect(lanes).to_contain_text("loom-01")
                shoot(page, "mill-quality")
                with page.expect_popup() as printed:
                    page.get_by_role("link", name="Print the report").tap()
                expect(printed.value.locator("tbody tr")).to_have_count(18)
                printed.value.close()
                lanes.get_by_role("link", name="loom-01").first.tap()
                expect(page.locator("#loom")).to_contain_text("In all")
                shoot(page, "mill-loom")
                page.get_by_role("link", name="Rolls").tap()
                page.get_by_label("Find a roll").fill("07-002")
                expect(page.locator("#rolls tr")).to_have_count(1)
                press(page, "07-002")
                expect(page.locator("#roll-reason")).to_contain_text("points per 100")
                shoot(page, "mill-roll")
                demo.terminate()
                expect(page.locator("#trouble")).to_contain_text("What is shown is old")
            assert demo.wait(60) == 0
        finally:
            demo.kill()


def test_a_mistake_in_the_config_names_its_line(tmp_path):
    (tmp_path / "m.yaml").write_text("mqtt: {host: a}\nlisten: 0.0.0.0:8090\ndatabse: x\n")
    done = edged("mill", tmp_path / "m.yaml")
    assert (done.returncode, done.stderr.count("\n")) == (78, 2)
    assert "did you mean `database`" in done.stderr
