"""Good cloth that is drawn thread by thread."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from edged.simulator import WEAVES, Cloth, Fault, Light, Loom

EVEN = Light(unevenness=0, softness=0, drift=0, flicker=0, noise=0)


def picture(weave="plain", width=256, first=0, count=256, **options):
    cloth = Cloth(weave, width, pinholes=False, **options)
    return Loom(cloth, EVEN).lines(first, count).astype(np.float32)


def blurred(pixels, sigma):
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def share_in_peaks(pixels):
    """Of the power, in the strongest hundredth of the spectrum."""
    power = np.sort(abs(np.fft.rfft2(pixels - blurred(pixels, 8))).ravel() ** 2)
    return power[-len(power) // 100 :].sum() / power.sum()


@pytest.mark.parametrize("weave", ["plain", "twill"])
@pytest.mark.parametrize("period", [3, 6.5, 17, 40])
def test_the_measured_period_is_the_one_asked_for(weave, period):
    pixels = picture(weave, 512, period=period, roughness=1, lean=0)
    spectrum = abs(np.fft.rfft2(pixels - pixels.mean(), s=(256, 4096)))
    # The draft's own wave is oblique. Those of single threads lie on the axes.
    spectrum[:4] = spectrum[-3:] = spectrum[:, :48] = 0
    assert 4096 / spectrum.max(axis=0).argmax() == pytest.approx(period, rel=0.03)


def test_the_finest_weave_looks_like_faint_noise():
    pixels = picture(period=2, roughness=1)
    assert 0.02 < (pixels - blurred(pixels, 8)).std() / pixels.mean() < 0.04
    assert share_in_peaks(pixels) < 0.25
    assert share_in_peaks(picture(period=8, roughness=1)) > 0.7


def test_coarse_threads_have_sharp_edges_and_round_tops():
    pixels = picture(period=40)
    low, high = np.percentile(pixels, [2, 98])
    assert np.percentile(abs(np.diff(pixels)), 99) > 0.18 * (high - low)
    # A pick is lightest in the middle, and a little darker a quarter of a pitch away.
    rows = blurred(pixels, 1).mean(axis=1)
    top = 20 + rows[20:-20].argmax()
    assert 0.85 < (rows[top - 5] + rows[top + 5]) / 2 / rows[top] < 0.98


def test_rough_yarn_is_streaky_and_has_slubs():
    def measure(roughness):
        pixels = picture(width=512, count=512, period=6, roughness=roughness, lean=0)
        spots = blurred(pixels, 3) / blurred(pixels, 12) - 1
        return spots.mean(axis=0).std(), spots.max() / spots.std()

    (even_streaks, even_peak), (streaks, peak) = measure(0), measure(1)
    assert streaks > 1.5 * even_streaks
    assert peak > 5 > even_peak


def test_folds_are_faint_and_mostly_along_the_warp():
    pixels = picture(width=768, count=1024, period=3, roughness=1)
    shading = blurred(pixels / pixels.mean(axis=1, keepdims=True), 12)
    assert 0.003 < shading.std() < 0.03
    assert np.diff(shading, axis=1).std() > 1.5 * np.diff(shading, axis=0).std()


def test_light_changes_along_rough_cloth_only():
    def change(roughness):
        bands = picture(width=64, count=4096, period=6, roughness=roughness).reshape(32, -1)
        return np.ptp(bands.mean(axis=1)) / bands.mean()

    assert 0.15 < change(1) < 0.4
    assert change(0) < 0.02


@pytest.mark.parametrize("weave", WEAVES)
def test_every_weave_keeps_its_shade(weave):
    drawn = picture(weave, 131, colour=True, period=7)
    assert drawn.mean() == pytest.approx(picture(weave, 131, colour=True).mean(), rel=0.03)


def test_threads_are_as_fine_after_a_billion_lines():
    near, far = (picture(period=5, first=first) for first in (0, 10**9))
    assert np.diff(far, axis=0).std() == pytest.approx(np.diff(near, axis=0).std(), rel=0.05)


@pytest.mark.parametrize("period", [2, 9, 40])
def test_no_pixel_depends_on_the_blocks(period, monkeypatch):
    cloth = Cloth("twill", 160, 3, background="roller", margins=(20, 20), skew=0.1, stretch=0.05)
    cloth = replace(cloth, period=period, roughness=1.5, lean=0.05)
    faults = [
        Fault("slack_end", 60, 80, 6, 200),
        Fault("missing_end", 100, 170, 6, 90),
        Fault("missing_pick", 0, 253, 160, 6),
        Fault("double_pick", 50, 86, 60, 6),
    ]
    usual = Loom(cloth, faults=faults)
    monkeypatch.setattr("edged.simulator.loom.block_height", lambda width: 88)
    recut = Loom(cloth, faults=faults)
    difference = abs(usual.lines(0, 400).astype(int) - recut.lines(0, 400))
    assert difference.max() <= 3
    assert (difference > 0).mean() < 0.01
    assert np.array_equal(recut.truth(77, 201), usual.truth(0, 400)[77:278])
