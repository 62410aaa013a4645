from itertools import product

import numpy as np
import pytest

from benchmarks.peers.thresholds import Fabric, most_found_by_label, with_hindsight


def defect(score, at):
    scores, truth = np.zeros((64, 256), np.float32), np.zeros((64, 256), bool)
    scores[30:34, at : at + 4], truth[30:34, 20:24] = score, True
    return scores, truth


def test_each_flag_buys_the_defects_below_that_clean_image():
    fabric = Fabric([1, 5, 3], [defect(6, 20), defect(4, 30), defect(2, 20), defect(9, 200)])
    assert fabric.most_found(3) == [1, 2, 3, 3]
    assert fabric.flagged(3) == 1


@pytest.mark.parametrize("seed", range(5))
def test_hindsight_shares_the_flags_out_best(seed):
    fabrics = np.random.default_rng(seed).integers(0, 4, (3, 4)).cumsum(axis=1)
    shares = [each for each in product(range(4), repeat=3) if sum(each) <= 3]
    assert with_hindsight(fabrics.tolist()) == max(fabrics[range(3), s].sum() for s in shares)


def test_with_no_masks_a_missing_end_needs_a_long_box():
    def marked(score, length):
        scores = np.ones((64, 64))
        scores[:length, 20:24] = score
        return scores

    clean = [(marked(3, 4), None), (marked(2, 4), None)]
    ends = [(marked(9, 4), "missing-end"), (marked(9, 60), "missing-end")]
    maps = [*clean, *ends, (marked(2.5, 4), "oil")]
    assert most_found_by_label(maps, 0) == ["missing-end"]
    assert most_found_by_label(maps, 1) == ["missing-end", "oil"]
