import os
import re
import signal
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from edged.control import Place, Preview
from edged.simulator import Cloth, Fault, Loom
from tests.support.browser import press, shoot, tablet
from tests.support.daemon import journal, replay, running, save, until, write_config
from tests.support.journals import WORKED_EXAMPLE, doubtful, part, started
from tests.support.panel import served
from tests.support.ports import free_port

MARKUP = "<img src=x>&\"'"
PAINTED = """([id, [red, green, blue]]) => {
    const canvas = document.getElementById(id), {width, height} = canvas;
    const data = canvas.getContext("2d").getImageData(0, 0, width, height).data;
    for (let at = 0; at < data.length; at += 4)
        if (data[at] == red && data[at + 1] == green && data[at + 2] == blue)
            return {x: at / 4 % width, y: Math.floor(at / 4 / width)};
}"""
GREY, HOLE, WARP = (128, 128, 128), (0xFF, 0x6B, 0x57), (0x56, 0xB4, 0xFF)
GAINED, GAP = (0x4A, 0xDE, 0x94), (0x46, 0x52, 0x5F)


@pytest.fixture
def page():
    with tablet() as page:
        yield page


def painted(page, canvas, colour):
    return until(lambda: page.evaluate(PAINTED, [canvas, colour]), 30)


def test_every_action_reaches_the_real_daemon(tmp_path, page):
    def changes(what):
        return [change["value"] for change in journal(config, "change") if change["what"] == what]

    faults = [Fault("hole", 120, 700, 24, 24), Fault("broken_end", 260, 1000, 5, 16_000, 0.6)]
    cloth = Loom(Cloth(width=384, seed=2), faults=faults).lines(0, 16_000)
    listen = f"127.0.0.1:{free_port()}"
    config = write_config(
        tmp_path,
        replay(save(tmp_path / "roll.bmp", cloth), speed_m_per_min=1.5),
        loom=MARKUP,
        panel={"listen": listen, "password": "warp and weft"},
        stops={"warp_longer_than_mm": "off", "hole_larger_than_mm": 2},
    )
    state, toast = page.locator("#state"), page.locator("#toast")
    with running(config) as daemon:
        page.goto(f"http://{listen}/")
        page.get_by_label("password").fill("a guess")
        press(page, "Sign in")
        expect(page.locator("#refusal")).to_have_text("That is not the password.")
        shoot(page, "login")
        page.get_by_label("password").fill("warp and weft")
        press(page, "Sign in")
        expect(page.locator("#where")).to_contain_text(MARKUP)

        expect(state).to_have_text("Stop")
        painted(page, "cloth", GREY)
        painted(page, "cloth", WARP)
        shoot(page, "stop")
        press(page, "Show defect")
        expect(page.locator("#defect-title")).to_have_text("Hole 1")
        press(page, "Close")
        page.locator("#latest").get_by_text("Warp").tap()
        press(page, "Accept lane")
        shoot(page, "confirm")
        press(page, "Cancel")
        assert not changes("lane")
        press(page, "Accept lane", "Yes, accept it")
        until(lambda: changes("lane"))
        expect(page.locator("#overrides")).to_contain_text("lane")
        press(page, "Acknowledge")
        expect(state).to_have_text("Inspecting")
        assert journal(config, "stop", "acknowledged")

        page.locator("#map").tap(position=painted(page, "map", HOLE))
        expect(page.locator("#defect-title")).to_contain_text("Hole")
        page.wait_for_function("() => document.getElementById('defect-picture').naturalWidth > 50")
        shoot(page, "defect")
        press(page, "Mark as false alarm")
        shoot(page, "mark")
        press(page, "Yes, a false alarm")
        expect(page.locator("#tally")).to_contain_text("1 false alarm")
        with page.expect_popup() as opened:
            page.get_by_role("link", name="Report").tap()
        expect(opened.value.get_by_role("cell", name="hole (false alarm)")).to_be_visible()
        assert opened.value.evaluate("() => document.images[0].naturalWidth") > 50
        opened.value.close()
        page.locator("#latest").get_by_text("false alarm").tap()
        press(page, "It is a real defect")
        until(lambda: changes("false_alarm") == [True, False])

        press(page, "Sensitivity")
        page.get_by_role("slider").fill("0")
        expect(page.locator("#preview-text")).to_contain_text("This setting would have")
        assert not changes("sensitivity")
        press(page, "Apply")
        expect(page.locator("#overrides")).to_contain_text(
            "Sensitivity: 0.01 false alarms in 100 m"
        )
        press(page, "Sensitivity", "Back to the config file's")
        expect(page.locator("#overrides")).not_to_contain_text("Sensitivity")

        press(page, "Bypass", "5 minutes")
        expect(page.locator("#explanation")).to_contain_text("Time left: 4:5")
        expect(state).to_have_text("Bypassed")
        press(page, "End bypass")
        expect(state).not_to_have_text("Bypassed")

        press(page, "Style")
        page.get_by_placeholder("Its name").fill(MARKUP)
        press(page, "Teach", "Yes, teach")
        until(lambda: len(list((tmp_path / "state/styles").glob("*.style"))) == 2)
        press(page, "Style")
        expect(page.locator("#styles")).to_contain_text(f"{MARKUP} (in use)")
        shoot(page, "styles")
        press(page, "taught-1", "Yes, change")
        expect(page.locator("#where")).to_contain_text("Style taught-1")

        press(page, "New roll")
        page.get_by_label("The new roll's id").fill(MARKUP)
        press(page, "End this roll and start the next")
        expect(toast).to_have_text(f"Roll {MARKUP} has started.")
        expect(page.locator("#rolls option")).to_have_text([f"Roll {MARKUP}", "Roll 1 (ended)"])
        page.locator("#rolls").select_option(label="Roll 1 (ended)")
        expect(page.locator("#latest")).to_contain_text("Hole")
        assert page.locator("img[src=x]").count() == 0

        panel = daemon.pid_of("panel")
        os.kill(panel, signal.SIGSTOP)
        expect(state).to_have_text("No connection")
        shoot(page, "offline")
        os.kill(panel, signal.SIGKILL)
        expect(page.locator("#speed")).to_have_text(re.compile(r"\d"))
        expect(state).to_have_text("Inspecting")
        assert daemon.stop() == 0
        expect(state).to_have_text("No connection")


def test_alarms_stale_data_zoom_preview_and_another_site(tmp_path, page):
    with served(tmp_path) as panel:
        panel.record(
            WORKED_EXAMPLE,
            odometer_mm=10_000,
            width_mm=1500,
            alarms={"dark": f"It is dark. {MARKUP}"},
        )
        page.goto(panel.url)
        until(lambda: panel.status(alarms=["dark"]) or page.locator("#alarms div").count())
        expect(page.locator("#alarms")).to_contain_text(f"It is dark. {MARKUP}Check the lamp")
        shoot(page, "alarm")
        expect(page.locator("#explanation")).to_contain_text("what is shown is old")
        expect(page.locator("#state")).to_have_text("Not inspecting")

        whole = painted(page, "map", WARP)
        press(page, "Zoom in")
        assert page.evaluate(PAINTED, ["map", WARP]) is None  # The last quarter is clean.
        box = page.locator("#map").bounding_box()
        page.mouse.move(box["x"] + 5, box["y"] + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + 2 * box["width"], box["y"] + 20)
        dragged_into_view = page.evaluate(PAINTED, ["map", WARP])
        page.mouse.up()
        assert dragged_into_view
        press(page, "Zoom out", "Hold")
        assert painted(page, "map", WARP) == whole
        expect(page.locator("#cloth-note")).to_contain_text("not live")

        lost, gained = (
            [Place(x_mm=500, odometer_mm=1200, defect="1")],
            [Place(x_mm=900, odometer_mm=7000)],
        )
        preview = Preview(
            length_m=10, end_mm=10_000, defects=4, fewer=1, more=1, lost=lost, gained=gained
        )
        passed_on = []

        def answer(command, _):
            passed_on.append(command)
            return preview.model_dump_json()

        object.__setattr__(panel.link, "command", answer)
        press(page, "Sensitivity")
        page.get_by_role("slider").fill("3")
        expect(page.locator("#preview-text")).to_contain_text("reported: 1 fewer 1 more")
        assert passed_on[-1].false_alarms_per_100m == 0.1
        painted(page, "preview-map", GAINED)
        shoot(page, "preview")

        (site := tmp_path / "site").mkdir()
        (site / "index.html").write_text(f'<iframe src="{panel.url}"></iframe>')
        handler = partial(SimpleHTTPRequestHandler, directory=site)
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
            threading.Thread(target=other.serve_forever, args=[0.05], daemon=True).start()
            page.goto(f"http://127.0.0.1:{other.server_port}/")
            other.shutdown()
        assert page.frames[1].locator("#state").count() == 0
        passed_on.clear()
        outcomes = page.evaluate(
            """(url) => Promise.allSettled([{mode: "no-cors"}, {headers: {"X-Edged": "1"}}].map(
                (how) => fetch(url, {method: "POST", body: '{"command": "new_roll"}', ...how})
            )).then((all) => all.map((each) => each.status))""",
            f"{panel.url}/api/command",
        )
        assert (outcomes, passed_on) == (["rejected"] * 2, [])
        panel.http.post("/api/command", json={"command": "new_roll"})
        assert len(passed_on) == 1


def test_a_gap_over_part_of_the_width_and_a_doubtful_defect(tmp_path, page):
    with served(tmp_path) as panel:
        events = [started("A"), part(1000, 2000, 1000, 500), doubtful(1, 6000)]
        panel.record(events, roll="A", odometer_mm=10_000, width_mm=1500)
        page.goto(panel.url)
        expect(page.locator("#tally")).to_contain_text("1 doubtful · 2.00 m not inspected")
        height = page.evaluate("document.getElementById('map').height")
        assert 0.5 < painted(page, "map", GAP)["y"] / height < 0.7
        shoot(page, "part-gap")
        page.locator("#latest").get_by_text("Doubtful 1").tap()
        expect(page.locator("#defect-notes")).to_contain_text("Look at the cloth")
        shoot(page, "doubtful")
