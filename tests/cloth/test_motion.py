"""Standing, trembling and backing up, as a camera with no encoder sees them."""

import tracemalloc
from functools import cache

import numpy as np
import pytest

from edged.cloth.feed import Feed
from edged.cloth.motion import reversal
from edged.cloth.motion.standing import TOO_FAINT
from edged.simulator import Cloth, Fault, Light, Loom, Reversal, Stand
from tests.support.motion import fed, filmed, route
from tests.support.rolls import MM, overlaps, play

LINES = 1200
END = (LINES - 1, 1)
CLOTHS = {
    "twill": Cloth("twill", 640, 1, background="backlight"),
    "box": Cloth("box", 512, 2),
    "rough": Cloth("plain", 512, 3, period=6, roughness=1),
    "fine": Cloth("plain", 512, 4, period=2, roughness=1),
}
every_cloth = pytest.mark.parametrize("name", CLOTHS)


@cache
def woven(name, lines=LINES):
    return Loom(CLOTHS[name], Light(noise=0, flicker=0)).lines(0, lines)


def assert_seen_once(result, lines=LINES):
    assert result.length == pytest.approx(lines, rel=0.01)
    assert result.gaps == []


@every_cloth
@pytest.mark.parametrize("contrast", [1, 0.15, 0.05])
def test_running_cloth_is_all_passed_on_at_once_however_faint(name, contrast):
    pixels = filmed(woven(name), contrast=contrast)
    result = fed(pixels, height=1)
    assert np.array_equal(result.pixels, pixels)
    assert result.delay < 100


def test_lines_that_may_be_standing_or_moving_are_a_gap():
    ends = np.tile(128 + 9 * np.sin(np.arange(512)), (LINES, 1))
    result = fed(filmed(ends))
    assert result.length == LINES
    assert {gap.reason for gap in result.gaps} == {TOO_FAINT}
    assert len(result.pixels) < 100


@pytest.mark.sampled(13)
@every_cloth
@pytest.mark.parametrize("at", [0, 700])
@pytest.mark.parametrize(("along", "across"), [(0.25, 0), (0, 0.25), (0.4, 0.4)])
@pytest.mark.parametrize("way", ["shaking", "swaying"])
def test_a_trembling_stand_adds_no_cloth(name, at, along, across, way):
    places, stand = route((at, 1), 800, END), slice(at + 1, at + 801)
    shifts, trembles = np.zeros(len(places)), np.random.default_rng(0).uniform(-1, 1, (2, 800))
    if way == "swaying":
        trembles = np.sin(np.arange(800) / [[11], [7]])
    places[stand] += along * trembles[0]
    shifts[stand] = across * trembles[1]
    result = fed(filmed(woven(name), places, shifts))
    assert_seen_once(result)
    assert result.starts[-1] == pytest.approx(at, abs=6)


@every_cloth
@pytest.mark.parametrize("speed", [0.3, 0.05])
def test_slow_cloth_is_not_taken_for_standing(name, speed):
    result = fed(filmed(woven(name), route((600, 1), (700, speed), END)))
    assert result.length > LINES - 50


ROUTES = {
    "40 mm": [(800, 1), (600, 1)],
    "5 mm": [(800, 1), (775, 1)],
    "with stands": [(800, 1), 150, (600, 1), 90],
    "with short stands": [(800, 1), 9, (600, 1), 15],
    "slowly": [(800, 1), 50, (700, 0.3), 50, (800, 0.7)],
    "fast": [(800, 1), (500, 2.5)],
    "to and fro": [(800, 1), (600, 1), (700, 1), 60, (500, 0.8), (800, 1), (720, 1)],
    "twice": [(600, 1), (400, 1), (650, 1), (450, 1)],
}


@every_cloth
@pytest.mark.parametrize("way", ROUTES)
def test_cloth_that_backs_up_is_inspected_once(name, way):
    result = fed(filmed(woven(name), route(*ROUTES[way], END)))
    assert_seen_once(result)
    assert result.starts


def test_slack_cloth_is_followed_as_it_moves_sideways():
    pixels = filmed(woven("rough"), route((800, 1), (500, 1), END))
    for line in range(900, 1300, 100):
        pixels[line:] = np.roll(pixels[line:], 1, axis=1)
    assert_seen_once(fed(pixels))


def test_a_copy_of_lines_is_a_reversal_if_fresh_cloth_follows():
    pixels = filmed(woven("twill"))
    assert np.array_equal(fed(pixels[route((800, 1), (600, 1), END).astype(int)]).pixels, pixels)


def test_cloth_that_is_still_backed_up_at_the_end_is_not_added():
    assert_seen_once(fed(filmed(woven("twill"), route((800, 1), (500, 1), (600, 1)))), 801)


def test_how_lines_are_grouped_does_not_matter():
    pixels = filmed(woven("twill"), route((300, 1), 333, *ROUTES["to and fro"], END))
    first, *others = (fed(pixels, height) for height in (1, 7, 64, 5000))
    assert all(np.array_equal(first.pixels, other.pixels) for other in others)
    assert all(first.starts == other.starts for other in others)


@pytest.mark.sampled(5)
@pytest.mark.parametrize("noise", [0, 2])
@pytest.mark.parametrize("half", [3, 20, 90, 400])
@pytest.mark.parametrize("plain_lines", [0, 300])
def test_an_exactly_mirrored_pattern_loses_nothing(plain_lines, half, noise):
    cloth = woven("rough")
    pattern = np.pad(cloth[500 : 500 + half], [(0, 2400), (0, 0)], "reflect")
    pixels = filmed(np.vstack([cloth[:plain_lines], pattern]), noise=noise)
    assert np.array_equal(fed(pixels).pixels, pixels)


@pytest.mark.parametrize("period", [2, 3, 6, 17.3, 40])
@pytest.mark.parametrize("picks", [20, 5])
def test_an_exactly_periodic_weave_loses_nothing_and_is_not_delayed(period, picks):
    y, x = np.mgrid[:LINES, :512] * 2 * np.pi / period
    pixels = filmed(128 + 20 * np.cos(x) + picks * np.cos(x + 1) * np.cos(y))
    result = fed(pixels, height=1)
    assert np.array_equal(result.pixels, pixels)
    assert result.delay < 100


def test_the_furthest_way_back_is_followed_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(reversal, "MOST_HELD_BYTES", 1 << 20)
    back = reversal.FURTHEST_LINES
    places = route((back + 300, 1), (300, 1), (back + 600, 1))
    pixels, feed = filmed(woven("box", back + 1000), places), Feed()
    tracemalloc.start()
    for top in range(0, len(pixels), 64):
        list(feed.add(top, pixels[top : top + 64].copy()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert feed.line == pytest.approx(back + 600, abs=6)
    assert peak < 40 << 20


def test_cloth_that_backs_up_beyond_what_was_seen_leaves_a_gap():
    places = route((800, 1), 100, (100, 1), 100, END)[400:]
    assert reversal.LOST_TRACK in {gap.reason for gap in fed(filmed(woven("twill"), places)).gaps}


@pytest.mark.parametrize("pause", [0, 80])
def test_cloth_that_is_hidden_while_it_backs_up_leaves_a_gap(pause):
    pixels = filmed(woven("rough"), route((800, 1), pause, (500, 1), END))
    pixels[1000:1200] = 255
    assert reversal.LOST_TRACK in {gap.reason for gap in fed(pixels).gaps}


@every_cloth
@pytest.mark.parametrize("level", [0, 255])
def test_a_cover_or_glare_after_a_stand_is_no_reversal(name, level):
    pixels = filmed(woven(name), route((500, 1), 100, END))
    pixels[604:900, :200] = level
    assert_seen_once(fed(pixels))


def test_held_lines_that_do_not_fit_in_memory_are_a_gap(monkeypatch):
    monkeypatch.setattr(reversal, "MOST_HELD_BYTES", 1 << 20)
    result = fed(filmed(woven("rough"), route(END, (0, 1)), noise=0))
    assert result.length == 2 * LINES - 1
    assert [gap.reason for gap in result.gaps] == [reversal.LOST_TRACK]


@pytest.mark.parametrize("stop", [Stand(1600, 900, 0.25, 0.25), Reversal(1600, 200)])
def test_the_roll_has_its_length_and_each_defect_once(stop):
    stains = [Fault("stain", 300, y, 30, 30) for y in (1500, 2000)]
    loom = Loom(CLOTHS["twill"], faults=stains, stops=[stop], fell_lines=9999)
    run = play(loom, loom.camera_line(2600))
    assert run.of("roll", "ended")[0].length_m == pytest.approx(2.6 * MM, abs=0.001)
    assert all(overlaps(*pair, 64) for pair in zip(run.defects, stains, strict=True))
    assert run.of("alarm") + run.of("gap") + run.of("stop") == []
