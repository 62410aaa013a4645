"""A camera over a simulated loom."""

from collections.abc import Iterator

from edged.camera.pacing import paced
from edged.camera.source import Frame
from edged.config import SimulatorCamera
from edged.simulator import Cloth, Loom
from edged.simulator.faults import HIGHEST_RATE


def simulated_loom(camera: SimulatorCamera) -> Loom:
    """The loom behind a simulator camera, which also knows where its faults are."""
    margin = min(camera.width_px // 16, 64)
    cloth = Cloth(
        camera.weave,
        camera.width_px,
        camera.seed,
        background="backlight",
        margins=(margin, margin),
        period=camera.period_px,
        roughness=camera.roughness,
    )
    per_10_000_lines = camera.faults_per_m * camera.mm_per_line * 10
    return Loom(cloth, fault_rate=min(per_10_000_lines, HIGHEST_RATE))


class SimulatedSource:
    def __init__(self, camera: SimulatorCamera) -> None:
        self._camera = camera
        self.live = camera.speed_m_per_min != "max"

    def frames(self, first_line: int = 0) -> Iterator[Frame]:
        return paced(
            self._weave(first_line), self._camera.mm_per_line, self._camera.speed_m_per_min
        )

    def _weave(self, start: int) -> Iterator[Frame]:
        camera, loom = self._camera, simulated_loom(self._camera)
        end = (
            2**62 if camera.length_m is None else round(camera.length_m * 1000 / camera.mm_per_line)
        )
        for first in range(start, end, camera.lines_per_frame):
            yield Frame(first, loom.lines(first, min(camera.lines_per_frame, end - first)))
