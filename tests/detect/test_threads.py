"""Faults in single threads, on uneven cloth of any scale and either way round."""

import cv2
import numpy as np
import pytest

from edged.detect.prepare.scale import weave_period
from edged.detect.settings import Settings
from edged.simulator import Cloth, Fault, Loom
from edged.tools.evaluation.metrics import finds
from edged.tools.stills.picture import cut, inspect_picture
from edged.tools.stills.visibility import visibility
from tests.support.rolls import MM, Run, network, overlaps, play


def rough(period, width=768, weave="plain", **more):
    return Cloth(weave, width, seed=period, period=period, roughness=1, **more)


def inspect(pixels):
    return inspect_picture(pixels, network(), Settings())


def with_line(pixels, columns, top, change):
    """A soft line whose middle is at one of `columns` on each line."""
    away = np.arange(pixels.shape[1]) - columns[:, None]
    gain = 1 + change * np.exp(-0.5 * (away / 2) ** 2)
    gain[:top] = 1
    return np.rint(pixels * gain).clip(0, 255).astype(np.uint8)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("period", [3, 6])
@pytest.mark.parametrize("fault", ["missing_end", "double_end", "misdraw"])
def test_a_wrong_end_is_one_warp_defect_and_a_stop(period, fault):
    end = Fault(fault, 400, 1000, period, 1200)
    run = play(Loom(rough(period), faults=[end]), 2600)
    [defect] = run.defects
    assert (defect.kind, overlaps(defect, end)) == ("warp", True)
    assert (defect.y_mm, defect.length_mm) == pytest.approx((1000 * MM, 1200 * MM), abs=30)
    assert [stop.reason for stop in run.of("stop")] == ["warp"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("period", [16, 28, 40])
def test_a_missing_end_in_a_coarse_weave_stops_the_loom(period):
    run = play(Loom(rough(period), faults=[Fault("missing_end", 400, 1000, period, 1200)]), 2300)
    # Where it begins may be a spot, which has closed before there is enough of the line to judge.
    assert [defect.kind for defect in run.defects] in (["warp"], ["spot", "warp"])
    assert all(abs(defect.x_mm - 400 * MM) < 10 for defect in run.defects)
    assert [stop.reason for stop in run.of("stop")] == ["warp"]


@pytest.mark.parametrize("period", [34, 40])
def test_a_coarse_weave_adds_up_evidence_over_more_cloth(period):
    cloth = Cloth("plain", 768, seed=2, period=period, roughness=1)
    end = Fault("missing_end", 400, 1000, period, 1200)
    [defect] = play(Loom(cloth, faults=[end]), 2300).defects
    assert (defect.kind, overlaps(defect, end)) == ("warp", True)


@pytest.mark.parametrize("change", [-0.035, 0.035])
def test_a_line_too_faint_for_one_tile_is_found_as_it_leans_and_bends(change):
    y = np.arange(2400)
    columns = 300 + 0.03 * y + 6 * np.sin(y / 300)
    pixels = with_line(Loom(rough(3)).lines(0, len(y)), columns, 1000, change)
    assert inspect(pixels[1200:1300]).defects == []
    run = Run().add(0, pixels[:1560])
    assert [defect.kind for defect in run.of("defect", "open")] == ["warp"]
    [defect] = run.add(1560, pixels[1560:]).finish().defects
    assert defect.length_mm > 1300 * MM
    assert len(run.of("stop")) == 1


@pytest.mark.sampled(1)
@pytest.mark.parametrize(("tile_lines", "top"), [(256, 1100), (256, 1230), (512, 1400)])
def test_a_faint_line_is_not_lost_between_the_searches_of_tall_tiles(tile_lines, top):
    clean = Loom(rough(3)).lines(0, 2400)
    pixels = with_line(clean, np.full(len(clean), 300), top, 0.035)
    pixels[top + 520 :] = clean[top + 520 :]
    [defect] = Run(Settings(tile_lines=tile_lines)).add(0, pixels).finish().defects
    assert (defect.kind, defect.x_mm) == ("warp", pytest.approx(300 * MM, abs=3))


@pytest.mark.parametrize("weave", ["plain", "twill"])
@pytest.mark.parametrize("period", [3, 8, 24])
@pytest.mark.long
def test_uneven_yarn_and_folds_are_good_cloth(weave, period):
    run = play(Loom(rough(period, weave=weave, lean=0.02)), 2500)
    assert run.defects + run.of("alarm") + run.of("stop") == []


def test_spots_in_a_row_are_no_line():
    spots = [Fault("stain", 300, y, 16, 16) for y in range(800, 2000, 150)]
    run = play(Loom(Cloth(width=512, seed=2), faults=spots), 2400)
    assert [defect.kind for defect in run.defects] == ["spot"] * len(spots)


@pytest.mark.parametrize("zoom", [1, 2.5, 4])
def test_a_picture_at_a_larger_scale_gives_the_same_defect(zoom):
    loom = Loom(Cloth(width=320, seed=4), faults=[Fault("slub", 150, 140, 36, 9)])
    pixels, truth = (
        cv2.resize(each.astype(np.uint8), None, None, zoom, zoom, cv2.INTER_CUBIC)
        for each in (loom.lines(0, 256), loom.truth(0, 256))
    )
    assert weave_period(cut(pixels)[0].planes()[0]) == pytest.approx(4.2 * zoom, rel=0.2)
    [defect] = inspect(pixels).defects
    assert finds(defect.box, truth > 0)


@pytest.mark.parametrize("weave", ["plain", "twill"])
def test_a_negative_gives_the_same_defects(weave):
    faults = [Fault("speck", 100, 60, 6, 6), Fault("slub", 300, 150, 36, 9)]
    pixels = Loom(Cloth(weave, 512, seed=3), faults=faults).lines(0, 256)
    places = [
        sorted((d.box.left, d.box.top) for d in inspect(p).defects) for p in (pixels, ~pixels)
    ]
    assert len(places[0]) == 2
    assert np.array(places[1]) == pytest.approx(np.array(places[0]), abs=8)


def test_a_row_of_bright_dots_is_a_defect_and_one_dot_is_a_pinhole():
    pixels = Loom(Cloth("twill", 512, seed=2, pinholes=False)).lines(0, 256).copy()
    pixels[120:124, 200:204] = 255
    assert inspect(pixels).defects == []
    for x in range(210, 270, 10):
        pixels[120:124, x : x + 4] = 255
    [defect] = inspect(pixels).defects
    assert defect.box.left < 230 < defect.box.right


@pytest.mark.long
def test_what_is_said_to_be_visible_is_found_on_more_of_the_cloth():
    cloth = Loom(rough(6)).lines(0, 2000)
    seen = visibility(cloth[:512], 768, network(), Settings())
    assert not seen.too_coarse
    assert f"an end from {seen.end:.0%}" in str(seen)
    for share, kinds in ((0.4, []), (1.5, ["warp"])):
        pixels = cloth.astype(float)
        pixels[800:, 500 : 500 + round(seen.thread_mm / MM)] *= 1 - share * seen.end
        defects = Run().add(0, np.rint(pixels).astype(np.uint8)).finish().defects
        assert [defect.kind for defect in defects] == kinds


@pytest.mark.long
def test_pixels_wider_than_the_threads_are_too_coarse():
    pixels = Loom(rough(3, 2048)).lines(0, 1024)
    coarse = cv2.resize(pixels, None, None, 0.25, 0.25, cv2.INTER_AREA)
    assert visibility(coarse, 512, network(), Settings()).too_coarse
    assert not visibility(pixels[:256, :512], 512, network(), Settings()).too_coarse
