"""What must be caught."""

import numpy as np
import pytest

from edged.detect.settings import Settings
from edged.simulator import Cloth, Fault, Loom
from edged.tools.stills.picture import inspect_picture
from tests.support.patterns import hard_patterns, pixel_f
from tests.support.rolls import MM, Run, network, overlaps, play


@pytest.mark.sampled(5)
@pytest.mark.parametrize(
    "fault",
    [
        Fault("broken_pick", 0, 1000, 768, 4, 0.6),
        Fault("bar", 0, 1000, 768, 24, 0.6),
        Fault("bar", 0, 1000, 768, 120),
        Fault("stain", 200, 1000, 260, 300),
        Fault("speck", 300, 1000, 6, 6, 0.8),
        Fault("hole", 300, 1000, 12, 12),
        Fault("broken_end", 300, 1000, 4, 700, 0.4),
    ],
    ids=lambda fault: f"{fault.type}-{fault.length}",
)
@pytest.mark.parametrize("weave", ["plain", "twill"])
def test_one_defect_of_the_right_kind(weave, fault):
    run = play(Loom(Cloth(weave, 768, seed=2), faults=[fault]), 2200)
    assert [(defect.kind, overlaps(defect, fault)) for defect in run.defects] == [
        (fault.kind, True)
    ]
    assert run.of("alarm") == []


@pytest.mark.parametrize(("lines", "gain"), [(90, 0.85), (150, 1.2), (80, 9)])
def test_a_bar_of_shade_alone_or_an_open_crack_is_not_taken_for_the_light(lines, gain):
    pixels = Loom(Cloth(width=512, seed=2)).lines(0, 1800).astype(float)
    pixels[1000 : 1000 + lines] *= gain
    run = Run().add(0, pixels.clip(0, 255).astype(np.uint8)).finish()
    [defect] = run.defects
    assert defect.kind == "weft"
    assert (defect.y_mm, defect.length_mm) == pytest.approx((1000 * MM, lines * MM), abs=2)


def test_a_cut_selvedge():
    cloth = Cloth(width=768, seed=2, background="backlight")
    cut = Fault("cut_selvedge", cloth.edges[0], 1000, 70, 24)
    defects = play(Loom(cloth, faults=[cut]), 1500).defects
    assert [(d.kind, overlaps(d, cut, cloth.edges[0])) for d in defects] == [("hole", True)]


@pytest.mark.parametrize("y", [0, 250])
def test_a_speck_in_the_first_or_last_lines_of_a_picture(y):
    loom = Loom(Cloth(width=1024, seed=2), faults=[Fault("speck", 500, y, 6, 6, 1.3)])
    [defect] = inspect_picture(loom.lines(0, 256), network(), Settings()).defects
    assert defect.box.left <= 503 < defect.box.right
    assert defect.box.top <= y + 3 < defect.box.bottom


@pytest.mark.parametrize("weave", ["box", "dot", "star", "stripe"])
@pytest.mark.parametrize("repeat", [10, 37.5, 200])
@pytest.mark.long
def test_faults_in_patterns(weave, repeat):
    faults = [Fault("stain", 300, 700, 50, 50), Fault("broken_end", 600, 1000, 5, 400)]
    cloth = Cloth(weave, 1024, seed=2, repeat=repeat, distortion=1)
    defects = play(Loom(cloth, faults=faults), 1700).defects
    assert all(any(d.kind == f.kind and overlaps(d, f) for d in defects) for f in faults)
    assert len(defects) == 2


@pytest.mark.parametrize("weave", ["plain", "stripe", "dot"])
def test_a_stain_that_differs_in_hue_alone(weave):
    stain = Fault("hue_stain", 200, 700, 50, 50)
    defects = play(Loom(Cloth(weave, 512, seed=2, colour=True), faults=[stain]), 1100).defects
    assert [overlaps(defect, stain) for defect in defects] == [True]


def test_masks_follow_the_outline_in_patterned_pictures():
    pictures = [(pixels, truth) for _, pixels, truth in hard_patterns(0, 8) if truth.any()]
    masks = [inspect_picture(pixels, network(), Settings()).mask for pixels, _ in pictures]
    assert np.mean([pixel_f(mask, t) for mask, (_, t) in zip(masks, pictures, strict=True)]) > 0.65


def test_a_broken_end_just_inside_a_dark_selvedge_is_found_on_narrow_cloth():
    cloth = Cloth(width=256, seed=6, background="backlight", margins=(16, 16))
    faults = [Fault("broken_end", 88, 800, 5, 400), Fault("broken_end", 173, 1600, 4, 400)]
    defects = play(Loom(cloth, faults=faults), 2400).defects
    assert [defect.kind for defect in defects] == ["warp", "warp"]
