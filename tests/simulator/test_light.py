from dataclasses import replace

import numpy as np
import pytest

from edged.simulator import Cloth, Light, Loom, Spell

CLOTH = Cloth(width=256)
EVEN = Light(unevenness=0, softness=0, drift=0, flicker=0, noise=0)


def gain(first=0, cloth=CLOTH, **light):
    lit = Loom(cloth, replace(EVEN, **light)).lines(first, 256)
    return lit / Loom(cloth, EVEN).lines(first, 256)


def during(trouble, cloth=CLOTH):
    """The lines of a spell and what they would have been, once its borders are checked."""
    lines = Loom(cloth, Light(spells=(Spell(trouble, 200, 100),))).lines(0, 400)
    usual = Loom(cloth).lines(0, 400)
    assert np.array_equal(lines[:200], usual[:200])
    assert np.array_equal(lines[300:], usual[300:])
    return lines[200:300].astype(float), usual[200:300].astype(float)


def test_uneven_light_stays_with_the_camera():
    cloth = replace(CLOTH, wander=50)
    early, late = (gain(first, cloth, unevenness=0.3).mean(axis=0) for first in (0, 2000))
    assert np.ptp(early) == pytest.approx(0.3, abs=0.04)
    assert np.allclose(early, late, atol=0.01)


@pytest.mark.parametrize(("line", "left"), [(0, 1), (75_000, 0.85), (10**6, 0.7)])
def test_lamps_dim_steadily(line, left):
    assert gain(line, dimming=0.3).mean() == pytest.approx(left, abs=0.005)


def test_hall_lights_switch_at_their_lines():
    lines = gain(steps=((100, 1.2), (200, 0.5))).mean(axis=1)
    assert lines[[99, 100, 199, 200]] == pytest.approx([1, 1.2, 1.2, 0.6], abs=0.01)


def test_flicker_changes_whole_lines():
    flicker = gain(flicker=0.05)
    assert flicker.mean(axis=1).std() == pytest.approx(0.05, rel=0.2)
    assert flicker.std(axis=1).max() < 0.015


def test_dark():
    assert during("dark")[0].max() < 15


def test_saturated():
    assert (during("saturated")[0] == 255).mean() > 0.99


def test_frozen():
    lines, usual = during("frozen")
    assert (lines == usual[0]).all()


def test_defocused():
    lines, usual = during("defocused")
    assert lines.mean() == pytest.approx(usual.mean(), rel=0.01)
    assert np.diff(lines).std() < 0.25 * np.diff(usual).std()


def test_no_cloth_shows_the_background_all_across():
    assert (during("no_cloth", replace(CLOTH, background="backlight"))[0] == 255).all()
    roller, usual = during("no_cloth", replace(CLOTH, background="roller"))
    assert np.array_equal(roller[:, :50], usual[:, :50])
    assert np.diff(roller).std() < 3
