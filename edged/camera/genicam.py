"""GigE Vision and USB3 Vision cameras, through Aravis."""

import math
import time
from collections.abc import Iterator

from edged.camera.genicam_library import aravis, is_silence, library_error, list_cameras
from edged.camera.genicam_network import packet_size_advice
from edged.camera.genicam_numbering import Counted, FrameIds, Odometer, Polled, Stamped
from edged.camera.genicam_stream import Stream
from edged.camera.source import CameraLostError, Frame
from edged.config.genicam import GenicamCamera
from edged.errors import EdgedError

__all__ = ["GenicamSource", "list_cameras", "packet_size_advice"]

_POLL_S = 0.05
_QUIET_S = 0.5
_OVERDUE_S, _OVERDUE_FRAMES = 5, 3
_MOST_DAMAGED = 20


class GenicamSource:
    live = True

    def __init__(self, camera: GenicamCamera) -> None:
        aravis()  # Its absence is told at once, before anything else starts.
        self._camera = camera

    def frames(self, first_line: int = 0) -> Iterator[Frame | None]:
        stream, answers = Stream(self._camera), True
        try:
            stream.start()
            yield from self._follow(stream, first_line)
        except library_error() as error:
            answers = not is_silence(error)
            if answers:
                raise EdgedError(f"cameras: the camera refused: {error.message}") from None
            raise CameraLostError(f"The camera stopped answering: {error.message}.") from None
        finally:
            stream.close(answers)

    def _follow(self, stream: Stream, first_line: int) -> Iterator[Frame | None]:
        camera, ids, position = self._camera, FrameIds(), 0.0
        odometer = Odometer(camera.counts_per_line, camera.counter_bits)
        numbering = Counted(first_line)
        if camera.encoder_position:
            numbering = (Stamped if camera.position_is_chunk else Polled)(first_line)
        frame_at = yielded_at = time.monotonic()
        while True:
            block = stream.take(_POLL_S)
            reading = None
            if isinstance(numbering, Polled):
                numbering.watch(position := odometer.lines(reading := stream.read_counter()))
            if block and block.pixels is not None:
                if block.stamp is not None:
                    position = odometer.lines(reading := block.stamp)
                lost = ids.lost_before(block.frame_id) * stream.height
                line = numbering.place(lost, len(block.pixels), position)
                count_mm = None if reading is None else reading * camera.mm_per_count
                yield Frame(line, block.pixels, encoder_mm=count_mm)
                frame_at = yielded_at = time.monotonic()
                continue
            ids.damaged += block is not None
            if time.monotonic() - yielded_at >= _QUIET_S:
                stream.check_alive()
                self._check_flow(time.monotonic() - frame_at, stream.height, ids.damaged)
                yield None
                yielded_at = time.monotonic()

    def _check_flow(self, quiet_s: float, height: int, damaged: int) -> None:
        """Silence is a fault only at a fixed line rate. Otherwise the loom may be standing."""
        if quiet_s > _OVERDUE_S and damaged > _MOST_DAMAGED:
            raise CameraLostError("Every frame arrives damaged. Check packet_size and the cable.")
        rate = self._camera.line_rate_hz
        if quiet_s > (_OVERDUE_S + _OVERDUE_FRAMES * height / rate if rate else math.inf):
            raise CameraLostError(
                "The camera answers but sends no lines. Check packet_size and the firewall."
            )
