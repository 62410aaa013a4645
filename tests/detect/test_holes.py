"""A hole is known by what shows through it."""

import numpy as np
import pytest

from edged.simulator import Fault
from tests.support.rolls import MM, backlit, replayed

Y, X = np.ogrid[:1300, :640]


def box(width_mm, length_mm, y=800):
    return (abs(X - 319.5) < width_mm / MM / 2) & (y <= Y) & (y + length_mm / MM > Y)


def disc(mm, y=800):
    return np.hypot(X - 320, Y - y - mm / MM / 2) < mm / MM / 2


def assert_one_hole(run, mask):
    [hole] = [each for each in run.defects if each.kind == "hole"]
    size = mask.any(axis=0).sum() * MM, mask.any(axis=1).sum() * MM
    assert (hole.width_mm, hole.length_mm) == pytest.approx(size, abs=6)
    assert run.stops == ["hole"]


@pytest.mark.sampled(3)
@pytest.mark.parametrize(
    ("weave", "background"), [("twill", "backlight"), ("box", "none"), ("twill", "roller")]
)
@pytest.mark.parametrize("mask", [box(36, 12), box(5, 70), disc(30)], ids=["tear", "slit", "round"])
def test_any_shape_is_one_hole_and_a_stop(mask, background, weave):
    pixels = backlit(1300, weave, background=background)
    pixels[mask] = np.median(pixels[:, :40]) if background == "roller" else 255
    run = replayed(pixels)
    assert_one_hole(run, mask)
    assert (len(run.defects), run.alarms, run.of("gap")) == (1, [], [])


def test_a_hole_in_the_cloth_that_is_taught_does_not_hide_the_next():
    pixels = backlit(1300)
    pixels[disc(40, 100) | disc(40)] = 255
    first, second = (each for each in replayed(pixels).defects if each.kind == "hole")
    assert (first.width_mm, second.width_mm) == pytest.approx((40, 40), abs=2)


@pytest.mark.sampled(3)
@pytest.mark.parametrize("background", ["backlight", "none"])
@pytest.mark.parametrize(
    ("level", "kind"), [(150, "spot"), (210, "spot"), (22, "spot"), (255, "hole")]
)
def test_lint_and_oil_on_dark_cloth_are_no_holes(level, kind, background):
    pixels = backlit(1300, background=background)
    pixels[pixels < 250] *= 55 / np.median(pixels)
    pixels[disc(14)] = level
    run = replayed(pixels)
    assert ([each.kind for each in run.defects], run.stops) == ([kind], [kind] * (kind == "hole"))


def test_a_hole_in_cloth_that_does_not_match_its_style():
    pixels = backlit(1300, faults=[Fault("wrong_weft", 0, 512, 640, 1500)])
    pixels[disc(40, 950)] = 255
    run = replayed(pixels)
    assert run.alarms == [("style_mismatch", "raised")]
    assert_one_hole(run, disc(40))


def test_white_motifs_are_no_holes():
    run = replayed(backlit(1500, "dot", repeat=60) * 1.6)
    assert run.stops == []
