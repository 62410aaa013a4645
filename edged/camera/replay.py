"""Plays an image, or a folder of images end to end, as a line camera."""

from collections.abc import Iterator

from edged.camera.pacing import paced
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
        height = self._camera.lines_per_frame
        first_line = 0
        for path in image_files(self._camera.path):
            image = read_image(path)
            for top in range(max(wanted - first_line, 0), len(image), height):
                # A view would keep the whole file in memory for as long as the frame lives.
                yield Frame(first_line + top, image[top : top + height].copy())
            first_line += len(image)
            del image  # Before the next file is decoded.
