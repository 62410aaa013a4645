"""Opens OpenCV's capture."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cv2

# Both libraries write straight to the log, and may quote a URL with its password.
# FFmpeg's level is read once, when the process first touches a video.
os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"


@contextmanager
def opened(
    target: str | int, backend: int, options: Sequence[int] = ()
) -> Iterator[cv2.VideoCapture]:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(target, backend, list(options))
    try:
        yield capture
    finally:
        capture.release()
