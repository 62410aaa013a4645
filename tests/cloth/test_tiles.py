import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.cloth import blanks
from edged.cloth.edges import EdgeFollower, Edges, find_edges
from edged.cloth.feed import Feed
from edged.cloth.flattener import Flattener
from edged.cloth.strips import HALO, TILE_LINES, Slider, Strip
from edged.simulator import WEAVES, Cloth, Light, Loom

ROLL = Loom(Cloth(width=64)).lines(0, 4000)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([0, 0, 0, 1, 70]), st.integers(1, 150)), max_size=18))
def test_every_line_is_in_one_strip_or_skipped(frames):
    feed, items, line = Feed(), [], 0
    for lost, height in frames:
        line += lost
        items += feed.add(line, ROLL[line : line + height])
        line += height
    items += feed.finish()
    covered = [n for item in items for n in range(item.first_line, item.first_line + item.count)]
    assert covered == list(range(line))
    for strip in (item for item in items if isinstance(item, Strip)):
        top = strip.first_line - strip.above
        assert np.array_equal(strip.pixels, ROLL[top : top + len(strip.pixels)])


def test_a_line_is_cut_within_100_lines_with_its_whole_halo():
    feed, strips = Feed(), []
    for line in range(500):
        for strip in feed.add(line, ROLL[line : line + 1]):
            assert line - strip.first_line < 100
            strips.append(strip)
    assert {len(strip.pixels) for strip in strips[1:]} == {TILE_LINES + 2 * HALO}


@pytest.mark.parametrize("weave", WEAVES)
@pytest.mark.parametrize("background", ["none", "backlight", "roller"])
@pytest.mark.parametrize("seed", range(3))
def test_finds_the_edges(weave, background, seed):
    cloth = Cloth(weave, 1024, seed, background=background, margins=(70 + 40 * seed, 64))
    edges = find_edges(Loom(cloth).lines(0, 128).astype(np.float32))
    assert np.allclose((edges.left, edges.right), cloth.edges, atol=10)


def test_follows_wandering_cloth():
    cloth = Cloth(background="backlight", margins=(150, 150), wander=100)
    loom, follower = Loom(cloth), EdgeFollower()
    for line in range(0, 8000, 64):
        lines = loom.lines(line, 128)
        edges = follower.follow(lines, lines.mean(axis=0, dtype=np.float32))
        assert edges.left == pytest.approx(150 + loom.wander(line + 64), abs=8)


def test_evens_out_the_light():
    pixels = Loom(Cloth(), Light(unevenness=0.4)).lines(0, 128)
    tile = Flattener().flatten(next(Slider().add(0, pixels)))
    before, after = (
        np.ptp(plane.reshape(len(plane), 8, -1).mean(axis=(0, 2)))
        for plane in (np.log(pixels.astype(float)), tile.planes()[0])
    )
    assert before > 0.2
    assert after < 0.03


def fine_cloth_beside(outside):
    """Its weave is as fine as the pixels, so it shows only as grain."""
    grain = np.random.default_rng(0).normal(140, 4, (128, 900))
    return np.rint(np.hstack([outside, grain])).astype(np.uint8)


def test_a_dark_noisy_background_is_not_cloth():
    pixels = fine_cloth_beside(np.random.default_rng(1).normal(25, 1, (128, 700)))
    assert find_edges(pixels).left == 700
    assert find_edges(pixels[:, ::-1]).right == 900


def test_a_dark_woven_border_is_cloth():
    border = Loom(Cloth("plain", 304, 1)).lines(0, 128)
    light = Loom(Cloth("plain", 896, 1)).lines(0, 128)
    assert find_edges(np.hstack([border // 4, light])).left == 0


@pytest.mark.parametrize("weave", ["plain", "twill", "star"])
def test_the_quick_look_for_blanks_misses_none(weave, monkeypatch):
    rng, cloth = np.random.default_rng(0), Loom(Cloth(weave, 512)).lines(0, 128)
    strips = []
    for level in rng.choice([2, 60, 120, 200, 254], 60):
        left, width, top = rng.integers([0, 16, -128], [400, 100, 120])
        strips.append(strip := cloth.copy())
        cover = strip[max(top, 0) :, left : left + width]
        cover[:] = rng.normal(level, rng.uniform(0, 1.5), cover.shape).clip(0, 255)
        thread = slice(start := rng.integers(128), start + rng.integers(8))
        strip[thread] = cloth[thread]

    def found():
        return [blanks.find_blanks(strip, Edges(0, 512, 512)) for strip in strips]

    quickly = found()
    monkeypatch.setattr(blanks, "_may_have_blanks", lambda *_: True)
    assert quickly == found()
    assert sum(map(bool, quickly)) > 15
