"""The faults that can be woven in, and the plan of where they fall."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from edged.simulator.cloth import Cloth
from edged.simulator.noise import dice

FaultType = Literal[
    "broken_end",
    "broken_pick",
    "hole",
    "stain",
    "slub",
    "bar",
    "speck",
    "hue_stain",
    "cut_selvedge",
    "misprint",
    "wrong_weft",
    "start_mark",
    "missing_end",
    "double_end",
    "coarse_end",
    "slack_end",
    "misdraw",
    "reed_mark",
    "missing_pick",
    "double_pick",
]
Kind = Literal["warp", "weft", "hole", "spot", "area"]

FAULT_TYPES: tuple[FaultType, ...] = get_args(FaultType)
# These change one thread of the weave. The others are painted over it.
END_FAULTS: tuple[FaultType, ...] = (
    "missing_end",
    "double_end",
    "coarse_end",
    "slack_end",
    "misdraw",
    "reed_mark",
)
PICK_FAULTS: tuple[FaultType, ...] = ("missing_pick", "double_pick")
THREAD_FAULTS = END_FAULTS + PICK_FAULTS
KINDS: dict[FaultType, Kind] = {
    **dict.fromkeys(END_FAULTS, "warp"),
    **dict.fromkeys(PICK_FAULTS, "weft"),
    "broken_end": "warp",
    "broken_pick": "weft",
    "bar": "weft",
    "start_mark": "weft",
    "hole": "hole",
    "cut_selvedge": "hole",
    "wrong_weft": "area",
}
# A blemish this many px both ways is an area, no longer a spot.
AREA_SIDE = 128

# Random faults: the ranges of their widths (None is edge to edge) and of their lengths.
Sizes = dict[FaultType, tuple[tuple[int, int] | None, tuple[int, int]]]
RANDOM_SIZES: Sizes = {
    "broken_end": ((4, 6), (150, 600)),
    "broken_pick": (None, (4, 6)),
    "hole": ((12, 30), (12, 30)),
    "stain": ((24, 70), (24, 70)),
    "slub": ((20, 36), (7, 10)),
    "bar": (None, (14, 40)),
}
END_FAULT_LENGTHS = (400, 2000)
# A faulty thread counts together with its two neighbours, and is never under so many px wide.
FAULTY_THREADS, THINNEST_FAULT = 3, 6
# In a finer weave than this period, a camera cannot see a misdraw, so none falls at random.
FINEST_MISDRAW = 3.0
CLEAN_START = 600
HIGHEST_RATE = 100


@dataclass(frozen=True)
class Fault:
    """A fault within a box whose first column is `x` and first line of cloth is `y`.

    `x` is at zero wander: the fault moves sideways with the cloth. A wrong weft takes the
    whole width whatever its box says, for `length` lines.

    A thread fault takes the one end or pick at the middle of its box, however thick the box is.
    It leans and bends with that thread, and so can leave the box: `Loom.truth` says where it is.
    """

    type: FaultType
    x: int
    y: int
    width: int
    length: int
    contrast: float = 1.0
    """1 is plainly visible, 0.3 is faint. For a thread fault, 1 is as in real cloth."""

    def __post_init__(self) -> None:
        if self.type not in FAULT_TYPES:
            raise ValueError(f"type must be one of {', '.join(FAULT_TYPES)}, not {self.type!r}")
        if min(self.width, self.length, self.contrast) <= 0:
            raise ValueError("a fault's width, length and contrast must be above 0")

    @property
    def kind(self) -> Kind:
        """The kind of defect an inspector should report."""
        large = min(self.width, self.length) >= AREA_SIDE
        return KINDS.get(self.type, "area" if large else "spot")


def thread_fault_width(pitch: float, push: float = 0) -> float:
    """In px, at right angles to a thread whose neighbours have moved `push` pitches away."""
    return max((FAULTY_THREADS + 2 * push) * pitch, THINNEST_FAULT)


def _random_sizes(cloth: Cloth) -> Sizes:
    sizes = dict(RANDOM_SIZES)
    if cloth.has_threads:
        width = math.ceil(thread_fault_width(cloth.thread_pitch))
        sizes |= dict.fromkeys(END_FAULTS, ((width, width), END_FAULT_LENGTHS))
        sizes |= dict.fromkeys(PICK_FAULTS, (None, (width, width)))
        if cloth.period is not None and cloth.period < FINEST_MISDRAW:
            del sizes["misdraw"]
    return sizes


class FaultPlan:
    """The listed faults, and one random fault in each slot of 10,000 / rate lines."""

    def __init__(self, cloth: Cloth, listed: Sequence[Fault], rate: float) -> None:
        if not 0 <= rate <= HIGHEST_RATE:
            raise ValueError(f"fault_rate must be within 0 to {HIGHEST_RATE}, not {rate}")
        # These would leave no trace, and make the truth a lie.
        types = {fault.type for fault in listed}
        if "hue_stain" in types and not cloth.colour:
            raise ValueError("a hue_stain needs colour cloth")
        if "misprint" in types and not cloth.patterned:
            raise ValueError("a misprint needs patterned cloth")
        if not cloth.has_threads and (woven := sorted(types.intersection(THREAD_FAULTS))):
            raise ValueError(f"a {woven[0]} needs cloth with a period or roughness")
        self._sizes = _random_sizes(cloth)
        self.listed = tuple(listed)
        self._cloth = cloth
        self._slot = round(10_000 / rate) if rate else 0

    def between(self, first: int, end: int) -> list[Fault]:
        """The faults that touch these lines of cloth, in the order they were woven."""
        faults = list(self.listed)
        if self._slot:
            start = max((first - CLEAN_START) // self._slot, 0)
            faults += map(self._random, range(start, math.ceil((end - CLEAN_START) / self._slot)))
        touching = [fault for fault in faults if fault.y < end and fault.y + fault.length > first]
        return sorted(touching, key=lambda fault: fault.y)

    def _random(self, slot: int) -> Fault:
        rng = dice(self._cloth.seed, f"fault {slot}")
        type_ = list(self._sizes)[rng.integers(len(self._sizes))]
        widths, lengths = self._sizes[type_]
        # The second half of each slot stays clean, which keeps faults apart.
        room = self._slot // 2
        length = min(int(rng.integers(*lengths, endpoint=True)), room)
        y = CLEAN_START + slot * self._slot + int(rng.integers(room - length + 1))
        left, right = self._cloth.edges
        if widths is None:
            return Fault(type_, left, y, right - left, length)
        # Clear of the selvedges, and in view however the cloth wanders.
        clear = min(max(100, math.ceil(self._cloth.wander)), (right - left) // 4)
        left, right = left + clear, right - clear
        width = min(int(rng.integers(*widths, endpoint=True)), right - left)
        return Fault(type_, int(rng.integers(left, right - width + 1)), y, width, length)
