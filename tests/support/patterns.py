"""Patterned pictures made hard: warped and skewed repeats, and faults of low contrast."""

import numpy as np

from edged.simulator import Cloth, Fault, Loom

SIDE = 256
FAULTS = [
    ("broken_end", 6, 180),
    ("broken_pick", SIDE, 6),
    ("hole", 20, 20),
    ("stain", 50, 40),
    ("slub", 40, 9),
    ("bar", SIDE, 30),
    ("misprint", 36, 36),
    None,
]


def hard_patterns(seed, each):
    """(name, pixels, truth), `each` of every weave."""
    rng = np.random.default_rng(seed)
    for weave in ("box", "dot", "star", "stripe"):
        for number in range(each):
            repeat, skew = rng.uniform(16, 44), rng.uniform(-0.03, 0.03)
            cloth = Cloth(weave, SIDE, int(rng.integers(10**6)), repeat, distortion=2, skew=skew)
            faults = []
            if fault := FAULTS[number % len(FAULTS)]:
                type_, width, length = fault
                x, y = (int(rng.integers(SIDE + 1 - size)) for size in (width, length))
                faults = [Fault(type_, x, y, width, length, rng.uniform(0.4, 0.7))]
            loom, name = Loom(cloth, faults=faults), fault[0] if fault else "none"
            yield f"{number}_{name}_{weave}", loom.lines(0, SIDE), loom.truth(0, SIDE)


def pixel_f(mask, truth):
    return 2 * (mask & truth).sum() / (mask.sum() + truth.sum())
