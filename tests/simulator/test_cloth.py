import cv2
import numpy as np
import pytest

from edged.simulator import WEAVES, Cloth, Light, Loom

EVEN = Light(unevenness=0, softness=0, drift=0, flicker=0, noise=0)


def picture(cloth, first=0, count=256):
    return Loom(cloth, EVEN).lines(first, count).astype(np.float32)


def strongest_wave(pixels):
    """Cycles per pixel (along, across)."""
    spectrum = abs(np.fft.rfft2(pixels - pixels.mean()))
    row, column = np.unravel_index(spectrum.argmax(), spectrum.shape)
    return np.fft.fftfreq(len(pixels))[row], column / pixels.shape[1]


@pytest.mark.parametrize("weave", WEAVES)
@pytest.mark.parametrize("colour", [False, True])
def test_every_weave_fills_an_odd_width(weave, colour):
    lines = Loom(Cloth(weave, 67, colour=colour)).lines(3, 40)
    assert lines.dtype == np.uint8
    assert lines.shape == ((40, 67, 3) if colour else (40, 67))
    assert lines.std(axis=0).min() > 1


def test_very_wide_cloth_is_woven_all_the_way_across():
    strips = picture(Cloth("twill", 34_000), count=32).reshape(32, -1, 200)
    assert np.ptp(strips.mean(axis=(0, 2))) < 12
    assert strips.std(axis=0).mean(axis=1).min() > 10


@pytest.mark.parametrize("weave", ["plain", "twill"])
@pytest.mark.parametrize("seed", range(4))
def test_texture_has_the_scale_and_strength_of_real_cloth(weave, seed):
    pixels = picture(Cloth(weave, 256, seed))
    assert 0.10 < pixels.std() / pixels.mean() < 0.25
    assert all(4 <= 1 / abs(frequency) <= 7.3 for frequency in strongest_wave(pixels))
    assert 0.008 < cv2.GaussianBlur(pixels, (0, 0), 4).std() / pixels.mean() < 0.03


@pytest.mark.parametrize("weave", ["plain", "box"])
def test_cloth_is_as_fine_after_a_billion_lines(weave):
    cloth = Cloth(weave, 256, repeat=25.6)
    near, far = picture(cloth), picture(cloth, 10**9)
    assert np.allclose(np.abs(strongest_wave(far)), np.abs(strongest_wave(near)), atol=0.005)
    assert np.diff(far, axis=0).std() == pytest.approx(np.diff(near, axis=0).std(), rel=0.05)


def test_cloth_does_not_repeat():
    mottle = cv2.GaussianBlur(picture(Cloth(width=256), count=8192), (0, 0), 3)
    mottle -= mottle.mean(axis=0)
    likeness = cv2.matchTemplate(mottle[300:], mottle[:200], cv2.TM_CCOEFF_NORMED)
    assert likeness.max() < 0.4


@pytest.mark.parametrize("repeat", [10, 23.7, 200])
def test_motif_has_its_repeat(repeat):
    profile = picture(Cloth("stripe", 4096, repeat=repeat), count=64).mean(axis=0)
    lags = np.arange(round(9.5 * repeat), round(10.5 * repeat))
    likeness = [np.corrcoef(profile[:-lag], profile[lag:])[0, 1] for lag in lags]
    assert lags[np.argmax(likeness)] == pytest.approx(10 * repeat, abs=1)


@pytest.mark.parametrize("change", [{"distortion": 3}, {"skew": 0.05}, {"stretch": 0.1}])
def test_geometry_moves_the_repeats_out_of_register(change):
    def mismatch(**lay):
        motif = cv2.GaussianBlur(picture(Cloth("dot", 256, **lay), count=400), (0, 0), 2)
        return (motif[96:, 96:] - motif[:-96, :-96]).std()

    assert mismatch(**change) > 2 * mismatch()


def test_a_margin_has_backlight_and_a_selvedge_only_on_its_side():
    framed = picture(Cloth(width=600, background="backlight", margins=(50, 0)))
    bare = picture(Cloth(width=600))
    assert (framed[:, :44] == 255).all()
    edge = (framed < 255).argmax(axis=1)
    assert 0.3 < edge.std() < 3
    assert abs(framed - bare)[:, 56:78].mean() > 10
    assert np.array_equal(framed[:, 150:], bare[:, 150:])


def test_the_edge_wanders_slowly_and_within_its_amplitude():
    loom = Loom(Cloth(width=400, background="backlight", margins=(120, 120), wander=100))
    lines = range(0, 8000, 500)
    edges = np.array([(loom.lines(line, 1)[0] < 255).argmax() for line in lines]) - 120
    assert np.allclose(edges, [loom.wander(line) for line in lines], atol=5)
    assert 60 < abs(edges).max() <= 105


def test_pinholes_are_few_small_and_bright():
    gain = picture(Cloth(), count=2048) - picture(Cloth(pinholes=False), count=2048)
    _, _, stats, _ = cv2.connectedComponentsWithStats((gain > gain.max() / 3).astype(np.uint8))
    assert 2 <= len(stats) - 1 <= 30
    assert stats[1:, cv2.CC_STAT_AREA].max() <= 20
    assert gain.max() > 60
