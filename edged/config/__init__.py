"""The config file: its schema, and a loader that explains every mistake."""

from edged.config.camera import ReplayCamera, SimulatorCamera
from edged.config.events import Events
from edged.config.loader import load_config
from edged.config.panel import Panel
from edged.config.schema import Camera, Config, Inspection

__all__ = [
    "Camera",
    "Config",
    "Events",
    "Inspection",
    "Panel",
    "ReplayCamera",
    "SimulatorCamera",
    "load_config",
]
