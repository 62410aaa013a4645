"""Records every camera of a loom at once."""

import errno
import math
import os
import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from edged.camera.recording import start_recording
from edged.camera.sources import open_source
from edged.commissioning.holder import HELD, daemon_holds
from edged.commissioning.replay_config import camera_folder, write_replay_config
from edged.commissioning.spool import Spool
from edged.commissioning.tap import Tap
from edged.config import Config
from edged.errors import EdgedError

_POLL_S = 0.05
_FULL = (errno.ENOSPC, errno.EDQUOT)


@dataclass(frozen=True)
class Progress:
    metres: float
    megabytes: float
    lost_lines: int
    dropped_lines: int


def record(
    config: Config,
    out: Path,
    metres: float | None = None,
    seconds: float | None = None,
    stop: threading.Event | None = None,
    show: Callable[[Progress], object] = lambda progress: None,
) -> Progress:
    """Until the length or the time is reached, `stop` is set, or the cameras end."""
    # Mirroring is left to the replay, so that the files hold what the sensor saw.
    sources = [open_source(c.model_copy(update={"mirrored": False})) for c in config.cameras]
    if daemon_holds(config):
        raise EdgedError(HELD)
    made = _claim(out)
    spools: list[Spool] = []
    try:
        _prepare(config, out)
        for number, (source, lines) in enumerate(zip(sources, _lines(config, metres), strict=True)):
            spools.append(Spool(Tap(source, lines), out / camera_folder(number)))
            spools[-1].start()
        deadline = time.monotonic() + (seconds or math.inf)
        while any(spool.is_alive() for spool in spools) and not _failure(spools):
            if time.monotonic() >= deadline or (stop and stop.is_set()):
                break
            show(_progress(config, spools, saved=False))
            time.sleep(_POLL_S)
    except (OSError, EdgedError) as error:
        raise _explained(error, out, _progress(config, spools)) from error
    finally:
        _finish(spools)
        if not any(spool.lines for spool in spools):
            _discard(out, made)
    if isinstance(failure := _failure(spools), OSError | EdgedError):
        raise _explained(failure, out, _progress(config, spools)) from failure
    if failure:
        raise failure
    if not all(spool.lines for spool in spools):
        silent = next(number for number, spool in enumerate(spools, 1) if not spool.lines)
        raise EdgedError(f"Camera {silent} gave no lines. Run the loom, and record again.")
    return _progress(config, spools)


def _claim(out: Path) -> bool:
    """Returns whether the folder had to be made."""
    if not os.path.lexists(out):
        out.mkdir(parents=True)
        return True
    if not out.is_dir() or any(out.iterdir()):
        raise EdgedError(f"--out: {out} is not an empty folder. Name a new one.")
    return False


def _prepare(config: Config, out: Path) -> None:
    """Before any line, so that a recording that is cut short still plays."""
    for number, camera in enumerate(config.cameras):
        start_recording(
            out / camera_folder(number),
            edged=version("edged"),
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            camera=camera.type,
            encoder=camera.has_encoder,
        )
    write_replay_config(config, out)


def _lines(config: Config, metres: float | None) -> list[int | None]:
    """A camera further downstream needs longer to see the same cloth."""
    earliest = min(camera.downstream_mm for camera in config.cameras)
    return [
        None
        if metres is None
        else max(round((metres * 1000 + camera.downstream_mm - earliest) / camera.mm_per_line), 1)
        for camera in config.cameras
    ]


def _finish(spools: list[Spool]) -> None:
    for spool in spools:
        spool.tap.stop()
    for spool in spools:
        spool.join()
        spool.tap.close()


def _failure(spools: list[Spool]) -> Exception | None:
    return next(filter(None, (spool.failure or spool.tap.failure for spool in spools)), None)


def _progress(config: Config, spools: list[Spool], saved: bool = True) -> Progress:
    lines = min((spool.lines if saved else spool.tap.end for spool in spools), default=0)
    return Progress(
        lines * config.cameras[0].mm_per_line / 1000,
        sum(spool.bytes for spool in spools) / 1e6,
        sum(spool.tap.lost for spool in spools),
        sum(spool.tap.dropped for spool in spools),
    )


def _explained(error: OSError | EdgedError, out: Path, progress: Progress) -> EdgedError:
    message = str(error)
    if isinstance(error, OSError) and error.errno in _FULL:
        message = f"{out}: the disk is full. Free some space, or give --out a folder on another."
    elif isinstance(error, OSError):
        message = f"{error.filename or out}: {error.strerror}"
    if progress.metres:
        message += f"\nThe first {progress.metres:.3f} m are kept in {out}, and can be replayed."
    return EdgedError(message)


def _discard(out: Path, made: bool) -> None:
    """Leaves no empty recording in the way of the next try."""
    for path in [*out.glob("camera-*"), *out.glob("replay.*")]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    if made and not any(out.iterdir()):
        out.rmdir()
