"""How soon a roll with many defects opens, in a real browser. See docs/panel.md."""

import random
import statistics
import time

import cv2
import psutil
import pytest

from edged.events.journal.store import Journal
from edged.quality.checkpoint import Checkpoint
from edged.simulator import Cloth, Loom
from tests.support.browser import shoot, tablet
from tests.support.daemon import running, write_config
from tests.support.journals import defect, started
from tests.support.ports import free_port

ROLL_M = 500
DRAWN = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def record_roll(state, count):
    dice, events = random.Random(1), [started("big")]
    jpeg = cv2.imencode(".jpg", Loom(Cloth(width=256)).lines(0, 128))[1].tobytes()
    (state / "pictures").mkdir(parents=True)
    for number in range(count):
        kind = dice.choices(["spot", "warp", "weft", "hole"], [80, 10, 8, 2])[0]
        size = {"length": 60 if kind == "warp" else 5, "width": 90 if kind == "weft" else 5}
        place = {"at": number * ROLL_M * 1000 / count, "x": dice.uniform(0, 1400), "kind": kind}
        events += [defect(number + 1, **place, **size, state=it) for it in ("open", "closed")]
        (state / "pictures" / f"{number + 1}.jpg").write_bytes(jpeg)
    end_mm = ROLL_M * 1000
    checkpoint = Checkpoint(odometer_mm=end_mm, width_mm=1500, defects=count, roll="big", rolls=1)
    with Journal(state, "test") as journal:
        journal.append(events, checkpoint.model_dump(mode="json"))


@pytest.mark.parametrize(("count", "limit_s"), [(10_000, 1), (100_000, 10)])
def test_a_roll_with_many_defects_opens_quickly(tmp_path, count, limit_s):
    record_roll(tmp_path / "state", count)
    listen = f"127.0.0.1:{free_port()}"
    camera = {"type": "simulator", "faults_per_m": 0}
    config = write_config(tmp_path, camera, panel={"listen": listen})
    shown = {"": ("tally", f"{count:,} defects"), "report": ("defects", str(count))}
    medians = []
    with running(config), tablet() as page:
        for path, words in shown.items():
            times = []
            for _ in range(5):
                page.goto("about:blank")
                began = time.perf_counter()
                page.goto(f"http://{listen}/{path}", timeout=120_000)
                has = "([id, text]) => document.getElementById(id).textContent.includes(text)"
                page.wait_for_function(has, arg=words, timeout=120_000)
                page.evaluate(DRAWN)
                times.append(time.perf_counter() - began)
            medians.append(statistics.median(times))
            print(
                f"\n{count} defects, /{path}: median {medians[-1]:.2f} s, most {max(times):.2f} s"
            )
            if count == 10_000:
                shoot(page, f"many-{path or 'map'}")
    assert max(medians) < limit_s


def test_with_no_browser_the_panel_is_idle(tmp_path):
    panel = {"listen": f"127.0.0.1:{free_port()}"}
    with running(write_config(tmp_path, {"type": "simulator"}, panel=panel)) as daemon:
        percent = psutil.Process(daemon.pid_of("panel")).cpu_percent(15)
    print(f"\nThe panel alone: {percent}% of a core")
    assert percent < 1
