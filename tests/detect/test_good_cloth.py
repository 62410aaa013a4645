"""What must not be a defect."""

import numpy as np
import pytest

from edged.detect.settings import Settings
from edged.simulator import Cloth, Fault, Light, Loom, Spell
from tests.support.rolls import MM, Run, overlaps, play

LINES = 4000
HOLE = Fault("hole", 300, 3500, 20, 20)
EDGED = {"background": "backlight", "margins": (120, 120)}


@pytest.mark.parametrize("weave", ["twill", "box"])
@pytest.mark.parametrize(
    ("cloth", "light"),
    [
        ({}, Light(dimming=0.3, dimming_lines=3000)),
        (EDGED | {"background": "roller"}, Light(steps=((900, 1.25), (1531, 0.8), (2500, 0.75)))),
        ({}, Light(flicker=0.04)),
        ({"wander": 100} | EDGED, Light()),
        ({"wander": 100}, Light()),
        ({"skew": 0.03, "stretch": 0.03}, Light()),
    ],
    ids=["dimming", "hall lights", "flicker", "wander", "wander unseen", "skew and stretch"],
)
@pytest.mark.long
def test_only_the_fault_is_reported(weave, cloth, light):
    woven = Cloth(weave, 768, seed=2, **cloth)
    run = play(Loom(woven, light, [HOLE]), LINES)
    [hole] = run.defects
    assert hole.y_mm == pytest.approx(HOLE.y * MM, abs=2)
    assert run.of("alarm") + run.of("gap") == []


def test_a_slow_loss_of_contrast_is_followed():
    pixels = Loom(Cloth("twill", 512, seed=2)).lines(0, LINES).astype(float)
    fading = pixels.mean() + (pixels - pixels.mean()) * np.linspace(1, 0.6, LINES)[:, None]
    run = Run().add(0, fading.astype(np.uint8)).finish()
    assert run.defects + run.of("alarm") == []


def test_picks_that_shade_whole_lines_are_not_a_standing_loom():
    y, x = np.mgrid[:1000, :512] * np.pi / 3
    pixels = np.random.default_rng(0).normal(128 + 20 * np.sin(x) + 20 * np.sin(y), 3)
    run = Run().add(0, pixels.astype(np.uint8)).finish()
    assert run.of("roll", "ended")[0].length_m == 0.2
    assert run.defects == []


def test_pinholes_count_only_above_the_smallest_size():
    pixels = Loom(Cloth(width=512, seed=2, pinholes=False)).lines(0, 1500).copy()
    for y in range(500, 1400, 100):
        pixels[y : y + 4, y // 4 : y // 4 + 4] = 255
    assert Run().add(0, pixels).finish().defects == []
    assert len(Run(Settings(smallest_defect_mm=0.5)).add(0, pixels).finish().defects) == 9


def test_marks_under_the_smallest_size_are_not_reported():
    loom = Loom(Cloth(width=512, seed=2), faults=[Fault("stain", 200, 600, 24, 24)])
    assert len(play(loom, 900).defects) == 1
    assert play(loom, 900, Settings(smallest_defect_mm=10)).defects == []


@pytest.mark.parametrize("weave", ["plain", "twill", "dot", "stripe"])
@pytest.mark.parametrize("stand_at", [0, 1203])
@pytest.mark.long
def test_a_standing_loom_is_neither_defect_nor_length(weave, stand_at):
    loom = Loom(Cloth(weave, 512, seed=2), faults=[HOLE], stops=[(stand_at, 900)])
    runs = [Run().weave(loom, LINES + 900, height=height).finish() for height in (7, 512)]
    assert runs[0].events == runs[1].events
    start_marks = [fault for fault in loom.faults_in(0, LINES + 900) if fault is not HOLE]
    [hole] = [d for d in runs[0].defects if not any(overlaps(d, f) for f in start_marks)]
    assert hole.y_mm == pytest.approx(HOLE.y * MM, abs=2)
    assert runs[0].of("roll", "ended")[0].length_m == pytest.approx(LINES * MM / 1000, abs=0.001)


@pytest.mark.sampled(4)
@pytest.mark.parametrize("weave", ["twill", "box"])
@pytest.mark.parametrize("trouble", ["dark", "saturated", "frozen", "defocused", "no_cloth"])
def test_a_bad_picture_is_an_alarm_and_a_gap(weave, trouble):
    cloth = Cloth(weave, 768, seed=2, background="roller")
    hole = Fault("stain", 300, 3500, 40, 40)
    run = play(Loom(cloth, Light(spells=(Spell(trouble, 1510, 700),)), [hole]), LINES)
    assert [(alarm.code, alarm.state) for alarm in run.of("alarm")] == [
        (trouble, "raised"),
        (trouble, "cleared"),
    ]
    [gap] = run.of("gap")
    assert 1400 * MM <= gap.y_mm <= 1510 * MM
    assert 2210 * MM <= gap.y_mm + gap.length_mm <= 2320 * MM
    assert [overlaps(defect, hole, cloth.edges[0]) for defect in run.defects] == [True]


@pytest.mark.parametrize("level", [3, 120, 255])
def test_an_empty_picture_is_never_taught_as_cloth(level):
    noise = np.random.default_rng(0).normal(level, 1.5, (1000, 512)).clip(0, 255).astype(np.uint8)
    loom = Loom(Cloth(width=512, seed=2), faults=[HOLE])
    run = Run().add(0, noise)
    assert (run.inspection.state, run.inspection.style_manager.style) == ("fault", None)
    run.weave(loom, 3000, first=1000).finish()
    assert sum(gap.length_mm for gap in run.of("gap")) >= 1000 * MM
    assert [defect.kind for defect in run.defects] == ["hole"]
