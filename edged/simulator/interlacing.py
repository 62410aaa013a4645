"""Draws round threads that pass over and under each other."""

import cv2
import numpy as np

from edged.arrays import Floats
from edged.simulator.yarn import Threads

# A sample depends on the threads at most this many crossings away.
HALO = 2
# Brightness as a fraction of a thread's top: of the holes between threads, and of a thread's sides.
GAP, SIDE = 0.3, 0.6
# The share of its brightness that a thread loses from lying on top to lying below.
SHADOW = 0.36
# A thread's half thickness, in units of its lift. More gives rounder tips to its floats.
BULGE = 0.7
# The difference in height over which one thread comes to hide another.
OVERLAP = 0.5


def interlace(
    ends: Threads, picks: Threads, samples: int, fibres: tuple[Floats, Floats] | None
) -> Floats:
    """Brightness at `samples` by `samples` points of each crossing.

    `fibres` multiply the brightness of the ends and of the picks at each point.
    """
    size = ends.width.shape[1] * samples, ends.width.shape[0] * samples
    end_cover, end_light, end_height = (_enlarged(part, size) for part in _profiles(ends, samples))
    pick_cover, pick_light, pick_height = (
        _enlarged(part.T, size) for part in _profiles(picks, samples)
    )
    if fibres is not None:
        end_light *= fibres[0]
        pick_light *= fibres[1]
    end_on_top = np.clip(0.5 + (end_height - pick_height) / OVERLAP, 0, 1)
    picture: Floats = GAP * (1 - end_cover) * (1 - pick_cover)
    picture += end_light * (1 - pick_cover * (1 - end_on_top))
    picture += pick_light * (1 - end_cover * end_on_top)
    return picture


def _profiles(threads: Threads, samples: int) -> list[Floats]:
    """Cover, light and height, at `samples` points across each thread and one along it."""
    # Points come first, since numpy is slow along a short last axis.
    points = ((np.arange(samples, dtype=np.float32) + 0.5) / samples - 0.5)[:, None, None]
    cover, light, height = np.zeros((3, samples, *threads.width.shape), np.float32)
    radius = threads.width / 2
    lit = threads.shade * (1 + SHADOW / 2 * (threads.lift - 1))
    # A thick or displaced thread reaches into the places of its neighbours.
    for step, source, target in (
        (0, np.s_[:], np.s_[:]),
        (1, np.s_[1:], np.s_[:-1]),
        (-1, np.s_[:-1], np.s_[1:]),
    ):
        half = radius[:, source]
        distance = abs(abs(points - step - threads.offset[:, source]) - threads.split[:, source])
        share = np.clip((half - distance) * samples + 0.5, 0, np.minimum(2 * samples * half, 1))
        roundness = np.sqrt(np.maximum(1 - (distance / (half + 0.5 / samples)) ** 2, 0))
        cover[..., target] += share
        light[..., target] += share * lit[:, source] * (SIDE + (1 - SIDE) * roundness)
        height[..., target] += share * (threads.lift[:, source] + BULGE * roundness)
    crowding = np.maximum(cover, 1)
    return [
        (part / crowding).transpose(1, 2, 0).reshape(len(radius), -1)
        for part in (cover, light, height)
    ]


def _enlarged(part: Floats, size: tuple[int, int]) -> Floats:
    return np.asarray(cv2.resize(part, size, interpolation=cv2.INTER_LINEAR), np.float32)
