"""Plays an image, a folder of images end to end, or a recording, as a line camera."""

from collections.abc import Iterator
from pathlib import Path

from edged.arrays import Pixels
from edged.camera.pacing import paced
from edged.camera.recording import is_recording, read_lines, recorded_files
from edged.camera.source import Frame
from edged.config import ReplayCamera
from edged.images import image_files, read_image


class ReplaySource:
    """Files may differ in width, depth and colour, so a frame never spans two of them."""

    live = False

    def __init__(self, camera: ReplayCamera) -> None:
        self._camera = camera

    def frames(self, first_line: int = 0) -> Iterator[Frame]:
        return paced(self._cut(first_line), self._camera.mm_per_line, self._camera.speed_m_per_min)

    def _cut(self, wanted: int) -> Iterator[Frame]:
        height, path = self._camera.lines_per_frame, self._camera.path
        images = _recorded(path, wanted) if is_recording(path) else _end_to_end(path)
        for first_line, image in images:
            image = image[:: -1 if self._camera.upside_down else 1]
            yield from Frame(first_line, image).cut(height, wanted)
            del image  # Before the next file is decoded.


def _end_to_end(path: Path) -> Iterator[tuple[int, Pixels]]:
    first_line = 0
    for file in image_files(path):
        image = read_image(file)
        yield first_line, image
        first_line += len(image)
        del image


def _recorded(folder: Path, wanted: int) -> Iterator[tuple[int, Pixels]]:
    files = recorded_files(folder)
    begun = sum(first_line <= wanted for first_line, _ in files)
    for first_line, file in files[max(begun - 1, 0) :]:
        yield first_line, read_lines(file)
