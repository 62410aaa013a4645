import numpy as np
import pytest

from edged.simulator import Cloth, Light, Loom, Reversal, Spell, Stand, Tear

CLOTH = Cloth("twill", 320, background="backlight", margins=(32, 32))
STEADY = Light(noise=0, flicker=0, drift=0)
GOOD = Loom(CLOTH, STEADY).lines(0, 600)


@pytest.mark.parametrize("tremble", [{"along": 0.25}, {"across": 0.25}])
def test_a_trembling_stand_stays_within_its_share_of_a_step(tremble):
    lines = Loom(CLOTH, STEADY, stops=[Stand(100, 200, **tremble)]).lines(0, 400).astype(int)
    change = abs(lines[100:300] - GOOD[100])[:, 40:280].mean(axis=1)
    step = abs(np.diff(GOOD[99:102, 40:280].astype(int), axis=int("across" in tremble))).mean()
    assert 0.15 * step < change.max() < 0.35 * step
    assert np.array_equal(lines[301:], GOOD[101:200])


@pytest.mark.parametrize(("speed", "pause"), [(1, 0), (0.5, 30), (2, 0)])
def test_a_reversal_shows_the_same_cloth_again(speed, pause):
    loom = Loom(CLOTH, STEADY, stops=[Reversal(200, 80, speed, pause)])
    turned = 200 + round(80 / speed) + 2 * pause
    assert np.array_equal(loom.lines(200 + pause + round(40 / speed), 1)[0], GOOD[160])
    assert np.array_equal(loom.lines(turned, 200), GOOD[120:320])
    assert [loom.camera_line(n) for n in (150, 200, 201)] == [150, 200, turned + 81]
    assert [fault.y for fault in loom.faults_in(0, 1000)] == [400]


@pytest.mark.parametrize(("trouble", "level"), [("dark", 3), ("saturated", 255)])
def test_a_spell_can_cover_part_of_the_width(trouble, level):
    light = Light(noise=0, flicker=0, drift=0, spells=(Spell(trouble, 100, 50, (60, 160)),))
    lines = Loom(CLOTH, light).lines(0, 600)
    assert lines[100:150, 60:160].mean() == pytest.approx(level, abs=1.5)
    lines[100:150, 60:160] = GOOD[100:150, 60:160]
    assert np.array_equal(lines, GOOD)


@pytest.mark.parametrize(("side", "torn"), [("left", slice(32, 88)), ("right", slice(232, 288))])
def test_a_tear_shows_the_background_and_moves_with_the_cloth(side, torn):
    loom = Loom(CLOTH, STEADY, stops=[(50, 100)], fell_lines=9999, tears=[Tear(side, 200, 90, 56)])
    expected = np.zeros((600, 320), bool)
    expected[300:390, torn] = True
    assert np.array_equal(loom.truth(0, 600), expected)
    assert loom.lines(0, 600)[expected].mean() > 250


def test_troubled_lines_are_the_same_however_they_are_asked_for():
    def loom():
        stops = [Stand(100, 200, 0.3, 0.3), Reversal(450, 120, 0.7, 20)]
        light = Light(spells=(Spell("saturated", 240, 40, (0, 99)),))
        return Loom(CLOTH, light, stops=stops, tears=[Tear("left", 180, 90, 30)])

    parts = [loom().lines(first, 130) for first in range(0, 910, 130)]
    assert np.array_equal(np.concatenate(parts), loom().lines(0, 910))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Loom(CLOTH, stops=[Reversal(50, 51)]), "beyond its first line"),
        (lambda: Loom(CLOTH, stops=[Reversal(50, 40), (60, 5)]), "already standing"),
        (lambda: Reversal(50, 10, speed=0), "positive distance and speed"),
        (lambda: Stand(0, 10, along=2), "within 0 to 1"),
        (lambda: Spell("dark", 0, 5, (9, 9)), "left to right"),
        (lambda: Tear("top", 0, 5, 5), "left or right"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
