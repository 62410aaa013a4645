"""A change of shade may be the lamp or the cloth."""

import numpy as np
import pytest

from edged.detect.settings import Settings
from edged.tools.stills.picture import inspect_picture
from tests.support.rolls import MM, backlit, network, replayed

BAND = slice(1000, 1000 + round(500 / MM))
RAISED_AND_CLEARED = [("shade_changed", "raised"), ("shade_changed", "cleared")]


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    ("background", "columns", "doubtful"),
    [
        ("backlight", np.s_[64:576], True),
        ("none", np.s_[:], True),
        ("roller", np.s_[64:576], False),
        ("backlight", np.s_[100:540], False),
    ],
    ids=["white backlight", "no background", "steady roller", "steady selvedges"],
)
def test_a_long_dark_band_is_recorded_and_stops_nothing(background, columns, doubtful):
    pixels = backlit(4200, background=background)
    pixels[BAND, columns] *= 0.7
    run = replayed(pixels)
    band = max(run.defects, key=lambda each: each.width_mm * each.length_mm)
    assert (band.kind, band.doubtful, run.alarms) == ("area", doubtful, RAISED_AND_CLEARED)
    assert (band.y_mm, band.length_mm) == pytest.approx((200, 500), abs=3)
    # A band that spares the selvedges has sides, and those are sure running faults.
    assert run.stops == [] or columns == np.s_[100:540]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("background", ["backlight", "roller"])
@pytest.mark.parametrize("gain", [0.7, 0.35])
def test_a_lamp_that_dims_the_background_too_is_no_event(background, gain):
    pixels = backlit(4200, background=background)
    pixels[BAND] *= gain
    run = replayed(pixels)
    assert run.defects + run.alarms + run.of("gap") == []


def test_a_step_that_may_be_the_lamp_and_never_goes_back_has_only_an_alarm():
    pixels = backlit(2000, background="none")
    pixels[1000:] *= 0.7
    run = replayed(pixels)
    assert (run.alarms, run.defects) == (RAISED_AND_CLEARED, [])


@pytest.mark.parametrize(("weave", "background"), [("twill", "backlight"), ("plain", "none")])
def test_navy_after_white_is_another_style_and_is_inspected(weave, background):
    white, navy = backlit(1600, background=background), backlit(1600, weave, background=background)
    cloth = np.s_[:, 64:576] if background == "backlight" else np.s_[:]
    white[cloth] *= 200 / np.median(white[cloth])
    navy[cloth] *= 32 / np.median(navy[cloth])
    navy[1000:1060, 300:360] = 255
    run = replayed(np.vstack([white, navy]))
    assert (run.alarms[-1], run.stops) == (("style_mismatch", "raised"), ["hole"])
    assert sum(gap.length_mm for gap in run.of("gap")) < 30


def test_a_lamp_that_fails_is_dark():
    pixels = backlit(2400)
    pixels[1600:] *= 0.15
    assert replayed(pixels).alarms == [("dark", "raised")]


@pytest.mark.parametrize("end", [1, -1])
@pytest.mark.parametrize("sharp", [False, True])
def test_light_that_fades_at_the_end_of_a_picture_is_no_bar(end, sharp):
    lines = np.arange(512)[::end, None]
    gain = 1 + 0.12 * (lines < 20 if sharp else np.exp(-lines / 30))
    pixels = np.rint(backlit(512, background="none") * gain).astype(np.uint8)
    found = inspect_picture(pixels, network(), Settings()).defects
    assert [each.kind for each in found] == ["weft"] * sharp
