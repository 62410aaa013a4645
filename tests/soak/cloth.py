"""What is done to the cloth and the light, at lines of cloth that the seed alone decides."""

import random
from dataclasses import dataclass

from edged.simulator import Light, Loom, Reversal, Spell, Stand, Tear
from edged.simulator.faults import HIGHEST_RATE

KINDS = ("stand", "trembling", "reversal", "cover", "glare", "tear", "lamp")
LONG_SPACING, SHORT_SPACING = 6000, 1800
# A daemon that has just started has not seen the cloth that would back up, nor its full width.
_CALM_LINES = 1000
_LENGTHS = {"reversal": (30, 400), "tear": (300, 500)}
_USUAL_LENGTHS = 300, 700
# Against a white backlight, narrower glare at an edge is the same picture as a tear.
_PART_PX = 104, 120


@dataclass(frozen=True)
class ClothTrouble:
    kind: str
    line: int
    count: int
    """Lines of standing, lines back, or lines for which it lasts."""
    seed: int


def planned(seed, spacing, first, end):
    """The troubles that a camera meets if it is opened at line `first`. Each kind comes in turn."""
    troubles = []
    for number in range((first + _CALM_LINES) // spacing + 1, end // spacing + 1):
        deck = random.Random(f"{seed} {(number - 1) // len(KINDS)}").sample(KINDS, len(KINDS))
        kind, rng = deck[(number - 1) % len(KINDS)], random.Random(f"{seed} trouble {number}")
        count = rng.randint(*_LENGTHS.get(kind, _USUAL_LENGTHS))
        troubles.append(
            ClothTrouble(kind, number * spacing + rng.randrange(64), count, rng.getrandbits(32))
        )
    return troubles


def troubled_loom(cloth, camera, troubles):
    stops, spells, steps, tears, behind = [], [], [], [], 0
    left, right = cloth.edges
    for trouble in troubles:
        rng, at, count = random.Random(trouble.seed), trouble.line + behind, trouble.count
        side, part = rng.choice(["left", "right"]), rng.randint(*_PART_PX)
        match trouble.kind:
            case "stand" | "trembling":
                stops.append(Stand(at, count, *[0.3 * (trouble.kind == "trembling")] * 2))
            case "reversal":
                stops.append(Reversal(at, count, rng.choice([0.5, 1, 2]), rng.choice([0, 80])))
            case "cover" | "glare":
                columns = (0, left + part) if side == "left" else (right - part, cloth.width)
                look = "dark" if trouble.kind == "cover" else "saturated"
                spells.append(Spell(look, at, count, columns))
            case "tear":
                tears.append(Tear(side, trouble.line, count, part // 3))
            case "lamp":
                gain = rng.choice([0.75, 0.9, 1.2])
                steps += [(at, gain), (at + count, 1 / gain)]
        if stops and stops[-1].first == at:
            behind += sum(lines - moved for lines, moved in stops[-1].legs)
    light = Light(steps=tuple(steps), spells=tuple(spells))
    rate = min(camera.faults_per_m * camera.mm_per_line * 10, HIGHEST_RATE)
    return Loom(cloth, light, fault_rate=rate, stops=stops, tears=tears)
