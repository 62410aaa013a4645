"""Turns a producer's buffers into numbered lines."""

from typing import Any

from edged.camera.genicam_numbering import FrameIds
from edged.camera.gentl_producer import library_errors
from edged.camera.pixel_formats import decode
from edged.camera.source import Frame


class BufferReader:
    def __init__(self, first_line: int, pixel_format: str, width: int, height: int) -> None:
        self._line = first_line
        self._format, self._width, self._height = pixel_format, width, height
        self._frame_id = 0
        self.ids = FrameIds()

    def frame(self, buffer: Any) -> Frame | None:
        """A copy, since the producer overwrites the buffer once it has it back."""
        self._frame_id = _fact(buffer, "frame_id", self._frame_id + 1 + self.ids.damaged)
        self._line += self.ids.lost_before(self._frame_id) * self._height
        # A frame is cut short when the loom stops in it. Nought means that it was not.
        height = _fact(buffer, "delivered_image_height", 0) or _fact(buffer, "height", self._height)
        if not height:
            return None
        data = memoryview(buffer.raw_buffer)[_fact(buffer, "image_offset", 0) :]
        width, padding = _fact(buffer, "width", self._width), _fact(buffer, "padding_x", 0)
        frame = Frame(self._line, decode(self._format, data, width, height, padding))
        self._line += height
        return frame


def _fact(buffer: Any, name: str, otherwise: Any) -> Any:
    """The standard lets a producer leave most of them unanswered."""
    try:
        return getattr(buffer, name)
    except library_errors():
        return otherwise
