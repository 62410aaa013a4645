import numpy as np
import pytest
from scipy import ndimage

from edged.features.blocks import block_starts
from edged.features.derf import derf

ANGLES = np.radians(np.arange(0, 360, 45))


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def by_definition(pixels, y, x):
    down, across = (ndimage.correlate1d(pixels, [-0.5, 0, 0.5], axis) for axis in (0, 1))
    parts = [np.maximum(np.sin(angle) * down + np.cos(angle) * across, 0) for angle in ANGLES]
    blurred = {sd: ndimage.gaussian_filter(parts, (0, sd, sd)) for sd in (1, 2, 4, 8)}
    values = [(blurred[1] - blurred[2])[:, y, x]]
    for radius, sd in (2, 1), (4, 2), (8, 4):
        for angle in ANGLES:
            point = y + round(radius * np.sin(angle)), x + round(radius * np.cos(angle))
            values.append((blurred[sd] - blurred[2 * sd])[:, *point])
    return np.array(values)


@pytest.mark.parametrize(("step", "row", "column"), [(4, 11, 13), (16, 3, 4), (7, 8, 7)])
def test_it_follows_the_definition(step, row, column):
    pixels = ndimage.gaussian_filter(noise(112, 112), 1.5)
    found = derf(pixels, step)
    assert (found.shape, found.dtype) == ((112 // step, 112 // step, 200), np.float32)
    expected = by_definition(pixels, row * step + step // 2, column * step + step // 2)
    for part in np.s_[:1], np.s_[1:9], np.s_[9:17], np.s_[17:]:
        error = found[row, column].reshape(25, 8)[part] - expected[part]
        assert np.linalg.norm(error) < 0.02 * np.linalg.norm(expected[part])


def test_an_edge_excites_only_the_directions_in_which_it_brightens():
    pixels = np.zeros((48, 48), np.float32)
    pixels[:, 24:] = 1
    centre = derf(pixels, 16)[1, 1, :8]
    assert centre[0] > 0.05
    assert np.allclose(centre, centre[0] * np.maximum(np.cos(ANGLES), 0), atol=1e-6)


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_pieces_leave_no_seam(turn):
    pixels = noise(24, 700)
    whole, part = (np.moveaxis(derf(turn(one), 4), 2, 0) for one in (pixels, pixels[:, 400:]))
    for one, other in zip(whole, part, strict=True):
        assert np.allclose(turn(one)[:, 112:], turn(other)[:, 12:], atol=1e-6)


def test_blocks_are_whole_and_cover_every_pixel():
    for side, block in np.random.default_rng(0).integers(2, 100, (200, 2)):
        starts = block_starts(side, block)
        assert (starts[0], starts[-1]) == (0, max(side - block, 0))
        assert all(0 < gap <= block for gap in np.diff(starts))
