"""The pictures of a video file."""

from collections.abc import Generator
from pathlib import Path

import cv2

from edged.arrays import Pixels
from edged.camera.opencv_capture import opened
from edged.errors import EdgedError

# Only AVI is sure to count its frames. Others give a duration, which sound can lengthen.
_DURATION_SLACK_S = 0.1


def file_pictures(path: Path) -> Generator[tuple[int, Pixels]]:
    """Each picture in BGR, after the number of frames dropped before it: none, in a file."""
    with opened(str(path), cv2.CAP_FFMPEG) as capture:
        promised, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        count, reached = 0, 0.0
        while (result := capture.read())[0]:
            count += 1
            # By time as well, since a file of varying rate has fewer frames than it promises.
            reached = max(count, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 * rate + 1)
            yield 0, result[1]
    if not count:
        raise EdgedError(f"{path} cannot be read as video; check that it is whole, and plays")
    slack = 0.5 if path.suffix.lower() == ".avi" else max(_DURATION_SLACK_S * rate, 1)
    if promised - reached > slack:
        raise EdgedError(
            f"{path} is cut short or damaged: {count} of its {promised:.0f} frames can be read; "
            "copy it again"
        )
