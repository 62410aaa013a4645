"""Puts ground, motif, faults and backdrop together: the cloth under perfect light."""

from dataclasses import replace

import cv2
import numpy as np

from edged.arrays import Floats, Mask
from edged.simulator.backdrop import Backdrop
from edged.simulator.cloth import Cloth
from edged.simulator.faults import THREAD_FAULTS, FaultPlan
from edged.simulator.ground import Ground
from edged.simulator.lay import Lay, Places
from edged.simulator.marks import mark
from edged.simulator.motifs import Motif, dyes
from edged.simulator.noise import Positions, dice
from edged.simulator.outlines import Patch, outline
from edged.simulator.pinholes import prick
from edged.simulator.threads import ThreadGround


class Weaver:
    """Counts lines of cloth, which fall behind the camera's lines when the loom stops."""

    def __init__(self, cloth: Cloth, plan: FaultPlan) -> None:
        self._cloth = cloth
        self._plan = plan
        self.lay = Lay(cloth, plan.listed)
        self.backdrop = Backdrop(cloth)
        self._ground = (
            ThreadGround(cloth, self.lay, plan)
            if cloth.has_threads
            else Ground(cloth, self.lay.reach)
        )
        self._motif = Motif(cloth) if cloth.patterned else None
        self._ground_dye, self._figure_dye = dyes(cloth)

    def weave(self, first: int, count: int) -> Floats:
        """Grey levels as (lines, columns, channels)."""
        lines = np.arange(first, first + count)
        wander = self.lay.wander(lines)
        places = self.lay.places(first, count)
        patches = self._patches(first, wander)
        picture = self._dyed(places, patches)
        if self._cloth.pinholes:
            prick(picture, first, self._cloth.seed)
        pitch = self._ground.pick_pitch
        for patch in patches:
            area = patch.rows, patch.columns
            picks = (places.along[area] + places.origin % (2 * pitch)) / pitch
            mark(picture[area], patch, self._ground_dye, picks, self.backdrop.through_hole)
        if places.shading is not None:
            picture *= places.shading[..., None]
        self.backdrop.show_margins(picture, lines, wander)
        return picture

    def truth(self, first: int, count: int) -> Mask:
        lines = np.arange(first, first + count)
        wander = self.lay.wander(lines)
        truth = np.zeros((count, self._cloth.width), bool)
        for patch in self._patches(first, wander):
            across = patch.x + (patch.fault.x - 0.5)
            faulty = self._on_cloth(patch.depth > 0, lines[patch.rows], across)
            truth[patch.rows, patch.columns] |= faulty
        if isinstance(self._ground, ThreadGround):
            faulty = self._ground.faults.truth(first, count)
            across = np.arange(self._cloth.width) - wander[:, None]
            truth |= self._on_cloth(faulty, lines, across)
        return truth

    def _on_cloth(self, faulty: Mask, lines: Positions, across: Floats) -> Mask:
        for side in (0, 1):
            if self._cloth.has_selvedge[side]:
                faulty &= self.backdrop.inside(side, lines, across) > 0
        return faulty

    def _patches(self, first: int, wander: Floats) -> list[Patch]:
        faults = self._plan.between(first, first + len(wander))
        painted = [fault for fault in faults if fault.type not in THREAD_FAULTS]
        return [patch for fault in painted if (patch := outline(self._cloth, fault, first, wander))]

    def _dyed(self, places: Places, patches: list[Patch]) -> Floats:
        ground = self._ground.weave(places)
        if self._motif is None:
            planes = [ground * level for level in self._ground_dye]
        else:
            figure = self._figure(self._motif, places, patches)
            figure *= ground
            steps = self._figure_dye - self._ground_dye
            planes = [
                ground * level + figure * step
                for level, step in zip(self._ground_dye, steps, strict=True)
            ]
        return np.atleast_3d(cv2.merge(planes) if self._cloth.colour else planes[0])

    def _figure(self, motif: Motif, places: Places, patches: list[Patch]) -> Floats:
        figure = motif.at(places)
        repeat = self._cloth.repeat
        for patch in patches:
            fault, area = patch.fault, (patch.rows, patch.columns)
            if fault.type != "misprint":
                continue
            # A small patch could fall between figures, where leaving them out would not show.
            spans_figure = min(fault.width, fault.length) >= repeat
            if spans_figure and dice(patch.seed, "misprint").random() < 0.5:
                wrong = np.zeros_like(figure[area])
            else:
                across, along = places.across[area], places.along[area]
                moved = replace(places, across=across + 0.4 * repeat, along=along + 0.1 * repeat)
                wrong = motif.at(moved)
            figure[area] += min(fault.contrast, 1) * patch.cover(1.5) * (wrong - figure[area])
        if any(self._cloth.has_selvedge):
            left, right = self._ground.body
            figure *= np.clip(np.minimum(places.across - left, right - places.across), 0, 1)
        return figure
