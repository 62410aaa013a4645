"""Tells whether a running daemon has the cameras."""

import fcntl

from edged.config import Camera, Config

HELD = (
    "edged is running on this loom and holds the camera. "
    "Stop it first, and start it again afterwards."
)


def is_hardware(camera: Camera) -> bool:
    return camera.type not in ("replay", "simulator")


def daemon_runs(config: Config) -> bool:
    """Creates nothing, since the state folder may be another account's."""
    try:
        with (config.state_dir / "lock").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def daemon_holds(config: Config) -> bool:
    return any(map(is_hardware, config.cameras)) and daemon_runs(config)
