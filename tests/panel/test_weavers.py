"""What people do at the loom, in a real browser at a tablet's size, against a real daemon."""

import html
import json
import os
import re
import signal
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from edged.control import Acknowledge, NewRoll, send_command
from edged.locale import LANGUAGES, Translator
from edged.quality.alarms import ALARMS
from edged.simulator import Cloth, Fault, Loom
from tests.support.browser import press, shoot, tablet
from tests.support.daemon import (
    ONE,
    edged,
    journal,
    replay,
    running,
    save,
    until,
    write_config,
)
from tests.support.firefox import firefox
from tests.support.modbus import Plc
from tests.support.ports import free_port

USERS = [
    {"name": "Ana", "password": "the weaver's"},
    {"name": "Bo", "role": "technician", "password": "the technician's"},
]
SIMULATOR = {"type": "simulator", "width_px": 384, "speed_m_per_min": 4, "faults_per_m": 12}
HIDE = """(hidden) => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
    return [document.body.dataset.state, document.getElementById("cloth-note").textContent];
}"""


@contextmanager
def loom(folder, camera, **keys):
    panel = {"listen": f"127.0.0.1:{free_port()}"} | keys.pop("panel", {})
    config = write_config(folder, camera, panel=panel, inspection=ONE, **keys)
    with running(config) as daemon, tablet() as page:

        def screen():
            other = page.context.new_page()
            other.goto(url)
            return other

        page.goto(url := f"http://{panel['listen']}/")
        yield SimpleNamespace(config=config, daemon=daemon, page=page, screen=screen, url=url)


def closed(config):
    return [each for each in journal(config, "defect", "closed") if not each["part_of"]]


def sign_in(page, user):
    page.get_by_label("password").fill(user["password"])
    press(page, "Sign in")
    expect(page.locator("#where")).to_contain_text("test")


def open_defect(page, id_):
    """A tap would wait for the list to stand still, and defects keep coming."""
    page.locator("#latest").get_by_text(re.compile(f" {id_}$")).dispatch_event("click")


@pytest.mark.long
def test_names_and_ignored_defects(tmp_path):
    """Dark stains and pale slubs take turns."""
    pixels = Loom(Cloth(width=384, seed=2)).lines(0, 30_000).astype(np.float32)
    for number, y in enumerate(range(1000, 29_500, 500)):
        x, (size, gain) = 60 + 37 * (number % 7), ((28, 0.6), (14, 1.5))[number % 2]
        pixels[y : y + size, x : x + size] *= gain
    camera = replay(save(tmp_path / "a.bmp", pixels.clip(0, 255).astype("u1")), speed_m_per_min=4)
    plc = Plc(free_port())
    keys = {"grading": {"named": [{"name": "YAĞ", "points": 3}], "most_points_per_unit": 99}}
    keys |= {"stops": {"names": ["yağ"]}, "plc": {"modbus": {"listen": f"127.0.0.1:{plc.port}"}}}
    keys["plc"]["modbus"]["defect_queue"] = 1
    with loom(tmp_path, camera, **keys) as it:
        page, config = it.page, it.config
        stain, slub = until(lambda: len(closed(config)) > 3 and closed(config))[:2]
        open_defect(page, slub["id"])
        press(page, "Ignore defects like this one")
        expect(page.locator("#ignore-text")).to_contain_text("would have hidden")
        assert 2 <= page.locator("#ignore-pictures .thumbnail").count() < len(closed(config))
        shoot(page, "ignore")
        press(page, "Yes, ignore them")
        expect(page.locator("#defect-title")).to_contain_text("(ignored)")
        press(page, "Close")
        open_defect(page, stain["id"])
        press(page, "Name it")
        page.get_by_label("A new name").fill("yağ")
        shoot(page, "name")
        press(page, "Save")
        expect(page.locator("#defect-title")).to_have_text(f"yağ {stain['id']}")
        press(page, "Close")

        taught = len(closed(config)) + 1
        later = until(lambda: len(closed(config)) > taught + 3 and closed(config)[taught:])
        for defect in later:
            is_stain = defect["shade"][0] > defect["shade"][1]
            assert (defect["name"], defect["ignored"]) == (
                ("yağ", False) if is_stain else (None, True)
            )
        assert (plc["stop_reason"], plc["defect_name"], plc.text("defect_name_text")) == (
            6,
            1,
            "yağ",
        )

        def scored():
            report = json.loads(edged("report", config, "--json").stdout)
            return {(it["name"], it["ignored"], it["points"]) for it in report["defects"]}

        assert {("yağ", False, 3), (None, True, 0)} <= scored()
        press(page, "More", "Names and ignored defects")
        shoot(page, "examples")
        page.locator("#examples .row", has_text="ignored").get_by_role("button").tap()
        expect(page.locator("#examples .row")).to_have_count(1)
        assert (None, True, 0) not in scored()

        assert edged("article", config, "Voile", "--save").returncode == 0
        assert edged("article", config, "Voile", "--export", tmp_path / "v.yaml").returncode == 0
        assert "name: yağ" in (tmp_path / "v.yaml").read_text()


@pytest.mark.long
def test_a_stop_shows_where_to_look_and_a_missed_fault_joins_the_record(tmp_path):
    faults = [Fault("hole", 300, 3000, 60, 60)]
    cloth = Loom(Cloth(width=1024, seed=2), faults=faults).lines(0, 3400)
    pixels = np.vstack([cloth, np.repeat(cloth[-1:], 12_000, axis=0)]).astype(np.float32)
    pixels += np.random.default_rng(0).normal(0, 1.5, pixels.shape)  # The loom then stands.
    camera = replay(save(tmp_path / "a.bmp", pixels.clip(0, 255).astype("u1")), speed_m_per_min=2)
    (tmp_path / "a.yaml").write_text("article: Sheeting\nreed_dents: 200\n")
    with loom(tmp_path, camera, recent_cloth={}, panel={"users": USERS}) as it:
        page, config = it.page, it.config
        edged("article", config, tmp_path / "a.yaml")
        sign_in(page, USERS[0])
        expect(page.get_by_role("button", name="Sensitivity")).to_be_hidden()
        expect(page.locator("#side")).to_have_text(re.compile(r"6\.\d cm from the left · dent 6\d"))
        shoot(page, "ruler")
        page.locator("#side").tap()
        page.reload()
        expect(page.locator("#side")).to_have_text(
            re.compile(r"13\.\d cm from the right · dent 13")
        )
        press(page, "Acknowledge")
        expect(page.locator("#state")).to_have_text("Loom standing")
        assert journal(config, "stop", "acknowledged")[0]["by"] == "Ana"

        press(page, "Look back", "Older", "Older")
        page.wait_for_timeout(1000)
        page.locator("#back-cloth").tap(position={"x": 750, "y": 100})
        expect(page.locator("#back-text")).to_contain_text(re.compile(r"It scored 0\.\d"))
        expect(page.locator("#back-text")).to_contain_text("would have found it")
        shoot(page, "look-back")
        press(page, "Save as a recording")
        expect(page.locator("#toast")).to_contain_text("is being saved")
        press(page, "You missed this")
        [missed] = until(lambda: [each for each in closed(config) if each["missed"]])
        assert (missed["by"], 140 < missed["x_mm"] < 165, missed["score"] < 1) == (
            "Ana",
            True,
            True,
        )
        assert "added by a person" in edged("report", config).stdout
        until(lambda: (tmp_path / f"state/pictures/{missed['id']}.jpg").exists())
        plays = until(
            lambda: len(found := sorted(tmp_path.glob("state/rec*/*/replay.yaml"))) > 1 and found
        )

        press(page, "More", "Sign out")
        sign_in(page, USERS[1])
        press(page, "Style")
        page.get_by_placeholder("Its name").fill("taught-1")
        press(page, "Teach", "Yes, teach")
        note = "Waiting for cloth, 0 of 100 mm. This replaces the stored style taught-1."
        expect(page.locator("#explanation")).to_have_text(note)
        shoot(page, "teaching")
        press(page, "Sensitivity")
        page.get_by_role("slider").fill("0")
        expect(page.locator("#preview-text")).to_contain_text("cannot preview yet")
        expect(page.get_by_role("button", name="Apply")).to_be_disabled()
        press(page, "Close", "Cancel teaching")
        expect(page.locator("#state")).to_have_text("Loom standing")
    assert "stop-1" in str(plays[0])
    for play in plays:
        ports = iter([free_port(), free_port()])
        play.write_text(re.sub(":557[67]", lambda _: f":{next(ports)}", play.read_text()))  # noqa: B023
        assert edged("run", play).returncode == 0
        assert [stop["reason"] for stop in journal(play, "stop")] == ["hole"]


@pytest.mark.long
def test_two_screens_and_what_is_no_longer_true(tmp_path):
    with loom(tmp_path, SIMULATOR, stops={"shadow": True}) as it:
        page, config, other = it.page, it.config, it.screen()
        until(lambda: len(closed(config)) > 13)

        page.bring_to_front()
        press(page, "Worst")
        expect(page.locator("#latest button").first).to_contain_text("4 points")
        defects = json.loads(edged("report", config, "--json").stdout)["defects"]
        capped = next(each["id"] for each in defects if not each["points"])
        for screen in (page, other):
            open_defect(screen, capped)
        expect(page.locator("#defect-notes")).to_contain_text("Alone it would score")
        expect(page.locator("#defect-notes")).to_contain_text("A defect starts at 1")
        press(other, "Mark as false alarm", "Yes, a false alarm")
        expect(page.locator("#defect-title")).to_contain_text("(false alarm)")
        press(page, "Close")

        for screen in (page, other):
            press(screen, "New roll")
        page.get_by_label("The new roll's id").fill("B-4711")
        page.get_by_label("Order").fill("订单 7")
        shoot(page, "new-roll")
        press(page, "End this roll and start the next")
        expect(page.locator("#where")).to_contain_text("订单 7")
        press(other, "End this roll and start the next")
        expect(other.locator("#toast")).to_contain_text("Nothing was done")
        assert [roll["roll"] for roll in journal(config, "roll", "started")] == ["1", "B-4711"]
        other.close()

        press(page, "Sensitivity")
        for level in ("0", "14"):
            page.get_by_role("slider").fill(level)
            expect(page.locator("#preview-text")).to_contain_text("This setting would have")
            shoot(page, f"preview-{level}")
        press(page, "Close")

        page.evaluate(HIDE, True)
        page.wait_for_timeout(1000)
        assert page.evaluate(HIDE, False) == ["connecting", "The cloth shows here as it moves"]
        press(page, "Bypass", "15 minutes")
        expect(page.locator("#cloth-note")).to_contain_text("not live")
        page.reload()
        expect(page.locator("#state")).to_have_text("Bypassed")
        expect(page.locator("#cloth-note")).not_to_be_empty()
        shoot(page, "bypass")
        os.kill(it.daemon.pid_of("judge"), signal.SIGKILL)
        expect(page.locator("#alarms")).to_contain_text("has ended the bypass")


@pytest.mark.long
def test_the_checklist_ends_with_a_test_stop_that_reaches_the_plc(tmp_path):
    plc = Plc(free_port())
    camera = SIMULATOR | {"faults_per_m": 0, "width_px": 640, "speed_m_per_min": 2}
    with loom(tmp_path, camera, plc={"modbus": {"listen": f"127.0.0.1:{plc.port}"}}) as it:
        page = it.page

        def step(title):
            return page.locator("#checks li", has=page.get_by_text(title, exact=True))

        press(page, "More", "First-day checklist")
        for title in ("Picture", "Exposure", "Focus", "Light", "Edges", "Teaching"):
            expect(step(title)).to_have_class("ok")
        page.get_by_label("true width").fill("150")
        expect(step("Scale")).to_contain_text("Set `mm_per_pixel: 0.26")
        page.get_by_label("true width").fill("112")
        expect(step("Scale")).to_have_class("ok")
        press(page, "Test stop", "Yes, stop it")
        until(lambda: plc["stop_request"])
        shoot(page, "checklist")
        assert plc["stop_reason"] == 7
        plc.write("stop_acknowledge", plc["stop_number"])
        expect(step("Test stop")).to_have_class("ok")


@pytest.mark.long
def test_each_screen_has_its_own_language(tmp_path):
    with loom(tmp_path, SIMULATOR, recent_cloth={}, stops={"hole_larger_than_mm": 1}) as it:
        page = it.page
        for _ in range(2):
            send_command(tmp_path / "state", NewRoll(id="A"))
        # A stop may have come already, and a defect on an earlier roll has no dialog.
        send_command(tmp_path / "state", Acknowledge())
        until(lambda: len(journal(it.config, "stop")) % 2 and closed(it.config))
        for language in [*LANGUAGES][1:]:
            say = Translator(language)
            page.locator("#more").tap()
            page.locator("select.language").select_option(language)
            expect(page.locator("#state")).to_have_text(say.words("Stop"))
            remedy = say.text(english := ALARMS["roll_id_reused"][1])
            assert remedy != english
            expect(page.locator("#alarms")).to_contain_text(remedy)
            assert "from the left" not in page.locator("#explanation").inner_text()
            shoot(page, f"{language}-main")
            report = html.unescape(page.request.get(f"{it.url}report").text())
            assert say.words("Roll report") in report
            for button in (
                "new-roll",
                "style",
                "sensitivity",
                "look-back",
                "bypass",
                "show-stop",
                "more",
            ):
                page.locator(f"#{button}").tap()
                expect(page.locator("dialog[open]")).to_have_count(1)
                shoot(page, f"{language}-{button}")
                page.keyboard.press("Escape")
        assert 'lang="en"' in httpx.get(it.url, trust_env=False).text
        assert journal(it.config, "alarm")[-1]["remedy"].isascii()


@pytest.mark.long
def test_the_main_jobs_in_firefox_over_https(tmp_path):
    listen = f"127.0.0.1:{free_port()}"
    panel = {"listen": listen, "users": USERS, "https": True}
    keys = {"stops": {"hole_larger_than_mm": 1}, "recent_cloth": {}, "inspection": ONE}
    config = write_config(tmp_path, SIMULATOR, panel=panel, **keys)
    with running(config), firefox(tmp_path) as browser:
        browser.open(f"https://{listen}/")
        browser.type("#password", USERS[1]["password"])
        browser.click("#login button")
        browser.wait_for("#side", "cm from the left")
        browser.click("#show-stop", "#name")
        browser.type("#new-name", "oil")
        browser.click("#save-name")
        browser.wait_for("#defect-title", "oil")
        browser.click("#defect-dialog [data-close]", "#acknowledge", "#look-back")
        until(lambda: browser.click("#back-cloth") or "scored" in browser.text("#back-text"))
        browser.click("#back-mark", "#new-roll")
        browser.type("#roll-id", "F-1")
        browser.click("#start-roll")
        browser.wait_for("#where", "F-1")
    assert {change["what"] for change in journal(config, "change")} >= {"name", "missed"}
    assert journal(config, "stop", "acknowledged")[0]["by"] == "Bo"
