"""Random troubles and strong faults on random cloth, through the daemon's logic."""

import os
import random

import pytest

from edged.simulator import Cloth, Fault, Light, Loom, Spell
from edged.simulator.cloth import Tear
from edged.simulator.loom import Reversal, Stand
from tests.support.rolls import MM, Run, overlaps

SEEDS = range(int(os.environ.get("SEEDS", "6")))
TROUBLES = "glare", "cover", "tear", "stand", "trembling", "reversal", "lamp", "restart"
# Each trouble has a stretch of cloth to itself, and a fault somewhere in that stretch.
TEACHING, STRETCH, EDGE = 640, 1000, 64


class Plan:
    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        weave, self.width = rng.choice(["plain", "twill", "box"]), rng.randrange(600, 800)
        background = rng.choice(["backlight", "backlight", "roller"])
        self.cloth = Cloth(weave, self.width, seed, background=background)
        self.faults, self.tears, self.stops, self.spells, self.steps = [], [], [], [], []
        self.restarts, self.idle_lines = [], 0
        self.troubles = rng.sample(TROUBLES, 4)
        for number, trouble in enumerate(self.troubles):
            y = TEACHING + number * STRETCH
            self._add_trouble(trouble, y + rng.randrange(100, 300))
            self._add_fault(y + rng.randrange(500))
        self.length = TEACHING + len(self.troubles) * STRETCH

    def _add_trouble(self, trouble, y):
        rng, line, count = self.rng, y + self.idle_lines, self.rng.randrange(200, 500)
        covered = rng.randrange(EDGE + 110, 320)
        sides = (0, covered), (self.width - covered, self.width)
        if trouble == "glare":
            self.spells.append(Spell("saturated", line, count, rng.choice(sides)))
        elif trouble == "cover":
            self.spells.append(Spell("dark", line, count, rng.choice([*sides, (250, 400)])))
        elif trouble == "tear":
            self.tears.append(Tear(rng.choice(["left", "right"]), y, count, rng.randrange(45, 85)))
        elif trouble == "lamp":
            self.steps.append((line, rng.choice([0.75, 0.85, 1.2])))
        elif trouble == "restart":
            self.restarts.append(line)
        elif trouble == "reversal":
            self.stops.append(Reversal(line, count - 150, pause=(pause := rng.choice([0, 60]))))
            self.idle_lines += 2 * (count - 150 + pause)
        else:
            shake = 0.25 * (trouble == "trembling")
            self.stops.append(Stand(line, count, shake, shake))
            self.idle_lines += count

    def _add_fault(self, y):
        x = self.rng.randrange(EDGE + 110, self.width - EDGE - 150)
        sizes = {"hole": (24, 24), "stain": (40, 40), "broken_end": (5, 300)}
        name = self.rng.choice(list(sizes))
        self.faults.append(Fault(name, x, y, *sizes[name]))

    def weave(self):
        light = Light(spells=tuple(self.spells), steps=tuple(self.steps))
        loom = Loom(self.cloth, light, self.faults, stops=self.stops, tears=self.tears)
        run, first, numbered = Run(), 0, 0
        for end in [*self.restarts, self.length + self.idle_lines]:
            run.add(numbered, loom.lines(first, end - first))
            first, numbered = end, run.restart() if end in self.restarts else 0
        return run.finish()


def lies_in(gap, fault):
    across = {"x_mm": gap.x_mm or 0, "width_mm": gap.width_mm or 1e6}
    return overlaps(gap.model_copy(update=across), fault, EDGE, slack_mm=0)


@pytest.mark.sampled(3)
@pytest.mark.parametrize("seed", SEEDS)
def test_every_fault_is_a_defect_or_in_a_gap_and_nothing_else_stops_the_loom(seed):
    run = (plan := Plan(seed)).weave()
    torn = [
        Fault("hole", tear.bare(plan.cloth).start, tear.y, EDGE + tear.width, tear.length)
        for tear in plan.tears
    ]
    for fault in plan.faults + torn:
        found = any(overlaps(defect, fault, EDGE, slack_mm=5) for defect in run.defects)
        assert found or any(lies_in(gap, fault) for gap in run.of("gap")), (plan.troubles, fault)
    # No fault here is large enough to stop the loom, but a tear is.
    for stop in run.of("stop"):
        [cause] = [defect for defect in run.defects if defect.id == stop.defect]
        assert any(overlaps(cause, tear, EDGE) for tear in torn), (plan.troubles, cause)
    length_mm = 1000 * run.of("roll", "ended")[0].length_m
    assert length_mm == pytest.approx(plan.length * MM, rel=0.01), plan.troubles
    assert sum(gap.length_mm for gap in run.of("gap")) < length_mm / 2
