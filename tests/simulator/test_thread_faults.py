from dataclasses import replace

import numpy as np
import pytest

from edged.simulator import THREAD_FAULTS, Cloth, Fault, Light, Loom
from edged.simulator.threads import PICK_PITCHES

EVEN = Light(unevenness=0, softness=0, drift=0, flicker=0, noise=0)
ROUGH = Cloth(width=200, period=8, roughness=1, lean=0.05, skew=0.03, pinholes=False)
STRAIGHT = Cloth(width=200, period=16, pinholes=False)
USUAL_PICK_PITCH = np.mean(PICK_PITCHES)


def woven(cloth, *faults):
    """Pixels and truth."""
    loom = Loom(cloth, EVEN, faults)
    return loom.lines(0, 256).astype(float), loom.truth(0, 256)


@pytest.mark.parametrize("period", [2, 8, 24])
@pytest.mark.parametrize("type_", THREAD_FAULTS)
def test_a_thread_fault_shows_where_its_truth_says(type_, period):
    cloth, is_pick = replace(ROUGH, period=period), type_.endswith("pick")
    fault = Fault(type_, 0, 120, 200, 6) if is_pick else Fault(type_, 97, 40, 6, 180)
    assert fault.kind == ("weft" if is_pick else "warp")
    pixels, truth = woven(cloth, fault)
    change = (pixels - woven(cloth)[0]) ** 2
    assert change[truth].sum() > 0.6 * change.sum() > 0
    thickness = truth.sum(axis=0 if is_pick else 1)
    assert np.count_nonzero(thickness) == pytest.approx(200 if is_pick else 180, abs=period + 2)
    # Three threads, and the room that a thicker one takes.
    threads = {"double_end": 3.9, "double_pick": 3.9, "coarse_end": 3.6, "reed_mark": 3.55}
    expected = max(threads.get(type_, 3) * period / 2 * (USUAL_PICK_PITCH if is_pick else 1), 6)
    assert np.median(thickness[thickness > 0]) == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("period", [2.5, 16])
@pytest.mark.parametrize("type_", THREAD_FAULTS)
def test_low_contrast_is_fainter(type_, period):
    fault = Fault(type_, 0, 120, 200, 6) if type_.endswith("pick") else Fault(type_, 97, 0, 6, 256)
    cloth = replace(STRAIGHT, period=period)
    good = woven(cloth)[0]
    usual, faint = (woven(cloth, replace(fault, contrast=each))[0] - good for each in (1, 0.3))
    assert 0 < faint.std() < 0.7 * usual.std()


@pytest.mark.parametrize("weave", ["plain", "twill"])
@pytest.mark.parametrize("seed", range(3))
def test_a_misdraw_changes_the_phase_and_not_the_shade(weave, seed):
    cloth = replace(STRAIGHT, weave=weave, seed=seed)
    good = woven(cloth)[0]
    pixels, truth = woven(cloth, Fault("misdraw", 97, 0, 6, 256))
    assert pixels[truth].mean() == pytest.approx(good[truth].mean(), rel=0.02)
    column = round(np.nonzero(truth)[1].mean())
    before, after = (
        np.fft.rfft(each[:, column] - each[:, column].mean()) for each in (good, pixels)
    )
    # One repeat of the draft along the cloth is 16 to 18.4 lines.
    wave = 13 + abs(before[13:18]).argmax()
    turn = abs(np.angle(after[wave] / before[wave], deg=True))
    assert turn == pytest.approx(180 if weave == "plain" else 120, abs=30)


@pytest.mark.parametrize(("type_", "way"), [("missing_end", -1), ("double_end", 1)])
def test_neighbours_close_in_on_a_missing_end_and_make_room_for_a_double(type_, way):
    cloth = replace(STRAIGHT, period=40, width=300)
    good = woven(cloth)[0]
    pixels, truth = woven(cloth, Fault(type_, 147, 0, 6, 256))
    middle = round(np.nonzero(truth)[1].mean())
    for side in (-1, 1):
        second = np.arange(-10, 10) + middle + side * 40
        errors = {s: (pixels[:, second + s] - good[:, second]).std() for s in range(-8, 9)}
        assert min(errors, key=errors.get) * side * way >= 2


def test_a_missing_end_leans_and_bends_with_the_cloth():
    loom = Loom(replace(ROUGH, width=128), faults=[Fault("missing_end", 60, 0, 8, 10_000)])
    truth = loom.truth(0, 2000)
    assert truth.any(axis=1).all()
    path = (truth @ np.arange(128) / truth.sum(axis=1))[::200]
    slopes = np.diff(path) / 200
    assert 0.035 < abs(slopes).max() < 0.065
    assert np.ptp(slopes) > 0.04
    assert np.allclose(path, [64 + loom.wander(line) for line in range(0, 2000, 200)], atol=8)


def test_a_missing_pick_stops_at_the_edges_of_the_cloth():
    cloth = replace(ROUGH, background="backlight", margins=(40, 40), lean=0)
    columns = np.flatnonzero(woven(cloth, Fault("missing_pick", 40, 99, 120, 6))[1].any(axis=0))
    assert (columns[0], columns[-1]) == pytest.approx((40, 160), abs=5)


@pytest.mark.parametrize(("period", "left_out"), [(None, set()), (2, {"misdraw"})])
def test_random_faults_include_those_that_can_be_seen(period, left_out):
    loom = Loom(Cloth(width=256, period=period, roughness=1), fault_rate=20)
    faults = loom.faults_in(0, 100_000)
    assert set(THREAD_FAULTS) - {fault.type for fault in faults} == left_out
    assert "hole" in {fault.type for fault in faults}
    for fault in faults[:12]:
        assert loom.truth(fault.y - 16, fault.length + 32).any()
