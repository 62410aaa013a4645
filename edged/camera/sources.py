"""Which source serves each type of camera."""

from collections.abc import Callable
from typing import Any

from edged.camera.replay import ReplaySource
from edged.camera.simulated import SimulatedSource
from edged.camera.source import Source
from edged.config import Camera

SOURCES: dict[str, Callable[[Any], Source]] = {
    "replay": ReplaySource,
    "simulator": SimulatedSource,
}


def open_source(camera: Camera) -> Source:
    return SOURCES[camera.type](camera)
