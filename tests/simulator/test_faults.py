from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from edged.simulator import Cloth, Fault, Loom

CLOTH = Cloth("box", 320, colour=True, background="backlight", margins=(20, 20))
EXAMPLES = [
    (Fault("broken_end", 150, 30, 5, 200), "warp"),
    (Fault("broken_pick", 100, 90, 120, 5), "weft"),
    (Fault("bar", 100, 90, 120, 25), "weft"),
    (Fault("hole", 150, 90, 20, 16), "hole"),
    (Fault("cut_selvedge", 20, 90, 40, 24), "hole"),
    (Fault("cut_selvedge", 260, 90, 40, 24), "hole"),
    (Fault("stain", 150, 90, 50, 40), "spot"),
    (Fault("stain", 80, 40, 160, 180), "area"),
    (Fault("slub", 150, 90, 30, 8), "spot"),
    (Fault("slub", 150, 90, 8, 30), "spot"),
    (Fault("speck", 150, 90, 7, 7), "spot"),
    (Fault("hue_stain", 150, 90, 50, 40), "spot"),
    (Fault("misprint", 150, 90, 60, 60), "spot"),
]


def change(fault, cloth=CLOTH):
    return Loom(cloth, faults=[fault]).lines(0, 256).astype(float) - Loom(cloth).lines(0, 256)


@pytest.mark.parametrize(("fault", "kind"), EXAMPLES, ids=[fault.type for fault, _ in EXAMPLES])
def test_a_fault_shows_where_its_truth_says(fault, kind):
    assert fault.kind == kind
    truth = Loom(CLOTH, faults=[fault]).truth(0, 256)
    x, y, width, length = fault.x, fault.y, fault.width, fault.length
    assert truth[y : y + length, x : x + width].sum() == truth.sum()
    assert 0.25 < truth.sum() / (width * length) < 1

    plain = abs(change(fault)).max(axis=2)
    faint = abs(change(replace(fault, contrast=0.3))).max(axis=2)
    assert plain[truth].mean() > 15
    assert 0.2 < faint[truth].mean() / plain[truth].mean() < 0.5
    assert plain[truth].sum() > 0.7 * plain.sum()
    plain[y : y + length, x - 1 : x + width + 1] = 0
    assert not plain.any()


def test_a_hue_stain_keeps_its_luminance():
    shift = change(Fault("hue_stain", 100, 90, 60, 60), replace(CLOTH, weave="plain"))
    assert abs(shift).max() > 20
    assert abs(shift @ [0.299, 0.587, 0.114])[90:150, 100:160].mean() < 0.5


def test_a_wrong_weft_opens_the_picks_across_the_whole_width():
    loom = Loom(Cloth(width=200), faults=[Fault("wrong_weft", 0, 256, 200, 10**9)])

    def cycles(first):
        lines = loom.lines(first, 256).astype(float)
        return abs(np.fft.rfft(lines - lines.mean(axis=0), axis=0)).mean(axis=1).argmax()

    assert cycles(10**6) / cycles(0) == pytest.approx(0.8, abs=0.03)
    assert not loom.truth(0, 256).any()
    assert loom.truth(256, 50).all()


def test_a_long_broken_end_follows_the_cloth_and_never_closes():
    cloth = Cloth(width=300, wander=60)
    loom = Loom(cloth, faults=[Fault("broken_end", 150, 0, 4, 250_000)])
    for line in (1500, 90_000, 249_900):
        truth = loom.truth(line, 100)
        assert truth.any(axis=1).all()
        assert truth[0].argmax() == pytest.approx(150 + loom.wander(line), abs=2)
        seen = loom.lines(line, 100).astype(float) - Loom(cloth).lines(line, 100)
        assert abs(seen[truth].mean()) > 30


def test_random_faults_come_at_their_rate_and_well_apart():
    listed = Fault("speck", 300, 100, 6, 6)
    loom = Loom(Cloth(background="roller"), faults=[listed], fault_rate=10)
    first, *faults = loom.faults_in(0, 100_600)
    assert first == listed
    assert len(faults) == 100
    assert faults[0].y >= 600
    assert len({fault.type for fault in faults}) == 6
    assert all(later.y - earlier.y - earlier.length >= 500 for earlier, later in pairwise(faults))
    for fault in faults[:20]:
        assert loom.faults_in(fault.y + fault.length - 1, 1) == [fault]
        assert loom.faults_in(fault.y + fault.length, 1) == []
        assert loom.truth(fault.y, fault.length).any()
