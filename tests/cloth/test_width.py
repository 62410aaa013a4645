"""Every part of the width is inspected, or lies in a gap."""

import cv2
import numpy as np
import pytest

from edged.simulator import Cloth, Fault, Loom
from tests.support.rolls import MM, backlit, overlaps, replayed

EDGE, FROM, TO = 64, 1600, 2400
NOISE = np.random.default_rng(0).normal(0, 1.5, (3200, 1024))


def assert_unseen(run, left, right, bottom, edge=EDGE):
    """The camera's columns, from line FROM."""
    [gap] = run.of("gap")
    assert -25 < gap.x_mm - (left - edge) * MM <= 2
    assert -2 <= gap.x_mm + gap.width_mm - (right - edge) * MM < 25
    assert -15 < gap.y_mm - FROM * MM <= 0
    assert 0 <= gap.y_mm + gap.length_mm - bottom * MM < 15
    assert (run.alarms[0], run.stops) == (("part_unseen", "raised"), [])


@pytest.mark.sampled(2)
@pytest.mark.parametrize(
    ("left", "right", "level"),
    [(440, 640, 0), (0, 200, 255), (0, 110, 2), (250, 380, 0), (250, 380, 40), (400, 640, 128)],
)
def test_a_cover_or_glare_is_a_gap_and_the_rest_is_inspected_in_place(left, right, level):
    beside = {250: 450, 0: 395}.get(left, 245)
    stains = [Fault("stain", beside, 2000, 30, 30), Fault("stain", 300, 2800, 30, 30)]
    pixels = backlit(3200, faults=stains)
    pixels[FROM:TO, left:right] = level + NOISE[FROM:TO, left:right] * (0 < level < 255)
    run = replayed(pixels)
    assert all(any(overlaps(each, stain, EDGE) for each in run.defects) for stain in stains)
    assert run.alarms == [("part_unseen", "raised"), ("part_unseen", "cleared")]
    assert run.of("roll", "ended")[0].width_mm == pytest.approx(512 * MM, abs=1)
    if level in (40, 128):  # Until it fills a tile, it could as well be a stain.
        assert (run.stops, run.of("gap")[0].length_mm > (TO - FROM - 256) * MM) == ([], True)
    else:
        assert len(run.defects) == 2
        assert_unseen(run, max(left, EDGE), min(right, 576), TO)


@pytest.mark.sampled(1)
@pytest.mark.parametrize(("middle", "sd"), [(0, 60), (0, 110), (320, 40), (640, 70)])
def test_soft_glare_stops_nothing(middle, sd):
    pixels = backlit(2600)
    pixels[FROM:] += 600 * np.exp(-0.5 * ((np.arange(640) - middle) / sd) ** 2)
    run = replayed(pixels)
    assert (run.stops, run.alarms) == ([], [("part_unseen", "raised")])


@pytest.mark.sampled(3)
@pytest.mark.parametrize("camera", [0, 1, 2])
@pytest.mark.parametrize("death", ["black", "white", "frozen"])
def test_a_dead_camera_is_a_gap_for_its_own_columns(camera, death):
    pixels, seams = backlit(2600, width=1024), (0, 340, 680, 1024)
    view = slice(*seams[camera : camera + 2])
    pixels[FROM:, view] = {"black": 0, "white": 255, "frozen": pixels[FROM, view]}[death]
    run = replayed(pixels, seams[1:3])
    assert_unseen(run, max(view.start, EDGE), min(view.stop, 960), 2600)
    assert run.defects == []


def test_a_cover_on_cloth_that_fills_the_view():
    pixels = backlit(2600, background="none")
    pixels[FROM:, 440:] = 0
    assert_unseen(replayed(pixels), 440, 640, 2600, edge=0)


def test_cloth_that_is_out_of_focus_at_one_side_from_the_start():
    pixels = backlit(1200, "plain")
    pixels[:, 440:] = cv2.GaussianBlur(pixels, (0, 0), 3)[:, 440:]
    [gap] = (run := replayed(pixels)).of("gap")
    assert (gap.length_mm, run.stops) == (240, [])
    assert (gap.x_mm, gap.x_mm + gap.width_mm) == pytest.approx((376 * MM, 512 * MM), abs=5)


def test_a_cover_that_came_while_edged_was_down():
    pixels = backlit(1200)
    style = replayed(pixels).inspection.style_manager.taught
    pixels[:, :200] = 255
    [gap] = (run := replayed(pixels, style=style)).of("gap")
    assert (gap.x_mm, gap.length_mm, run.stops, run.defects) == (0, 240, [], [])
    assert gap.width_mm >= 136 * MM


@pytest.mark.parametrize(("columns", "x_mm"), [(np.s_[520:], 456 * MM), (np.s_[:120], 0)])
def test_a_torn_edge_is_a_running_defect_and_a_stop(columns, x_mm):
    pixels = backlit(3200)
    pixels[FROM:, columns] = 255
    [tear] = (run := replayed(pixels)).defects
    assert (tear.kind, len(run.stops), run.of("gap")) == ("warp", 1, [])
    assert (tear.x_mm, tear.width_mm) == pytest.approx((x_mm, 56 * MM), abs=3)
    assert (tear.y_mm, tear.length_mm) == pytest.approx((FROM * MM, 1600 * MM), abs=13)


def test_a_roll_has_its_usual_width():
    pixels = backlit(2000, width=768)
    pixels[1900:, 409:] = 255
    assert replayed(pixels).of("roll", "ended")[0].width_mm == pytest.approx(128, abs=1)


@pytest.mark.parametrize("space", [40, 128])
def test_two_cloths_side_by_side_are_both_inspected(space):
    stain, end = Fault("stain", 200, 900, 30, 30), Fault("broken_end", 250, 1500, 5, 300)
    first = backlit(2400, faults=[stain], width=480, margins=(64, space // 2))
    second = backlit(2400, faults=[end], width=480, margins=(space // 2, 64))
    run = replayed(np.hstack([first, second]))
    assert [each.kind for each in run.defects] == ["spot", "warp"]
    assert overlaps(run.defects[0], stain, EDGE)
    assert overlaps(run.defects[1], end, EDGE - 480)
    assert run.alarms + run.stops + run.of("gap") == []


@pytest.mark.sampled(2)
@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("x", [64 + 24, 576 - 30])
def test_a_fault_that_runs_inside_a_selvedge(x, seed):
    end = Fault("broken_end", x, 1200, 5, 900)
    [defect] = (run := replayed(backlit(2400, seed=seed, faults=[end]))).defects
    assert (defect.kind, overlaps(defect, end, EDGE), run.stops) == ("warp", True, ["warp"])


@pytest.mark.parametrize("away", [-8, -2, 5])
def test_a_fault_that_runs_where_two_cameras_join(away):
    end = Fault("broken_end", 320 + away, 1200, 5, 900)
    pixels = backlit(2400, faults=[end])
    pixels[:, 320:576] *= 0.85
    [defect] = (run := replayed(pixels, (320,))).defects
    assert (defect.kind, overlaps(defect, end, EDGE), run.stops) == ("warp", True, ["warp"])


def test_an_edge_that_wanders_into_view_is_no_loss():
    cloth = Loom(Cloth("twill", 768, 2, background="backlight", margins=(128, 0))).lines(0, 3000)
    starts = np.linspace(150, 60, len(cloth)).round().astype(int)
    run = replayed(np.array([line[x : x + 600] for line, x in zip(cloth, starts, strict=True)]))
    assert run.alarms + run.of("gap") == []


def test_a_lamp_that_comes_back_on_mostly_covered_cloth_is_no_longer_dark():
    pixels = backlit(2000, width=400)
    pixels[1000:1300] *= 0.02
    pixels[1300:, 230:] = 0
    assert replayed(pixels).alarms == [
        ("dark", "raised"),
        ("dark", "cleared"),
        ("part_unseen", "raised"),
    ]
