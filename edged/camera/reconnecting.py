"""Opens a lost camera again, for ever."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from edged.camera.source import CameraLostError, Frame, Source
from edged.errors import EdgedError

RETRY_S = 1
HUNG_S = 15
_RATE_OVER_S = 10
_SETTLED_S = 8


class Reconnecting:
    live = True

    def __init__(self, source: Source, trouble: str = "") -> None:
        self._source = source
        self.trouble = trouble
        """Why the camera is lost. Empty if it is not."""
        self._answered_at = time.monotonic()

    @property
    def hung(self) -> bool:
        """Whether the camera's library is stuck in a call, which only a new process cures."""
        return time.monotonic() - self._answered_at > HUNG_S

    def frames(self, first_line: int = 0) -> Iterator[Frame | None]:
        seen: deque[tuple[float, int]] = deque()
        end, has_worked = first_line, False
        while True:
            missed, opened_at = None, time.monotonic()
            try:
                for frame in self._source.frames(end):
                    now = self._answered_at = time.monotonic()
                    # One that answers but sends nothing usable must not clear its alarm each time.
                    if frame or now - opened_at > _SETTLED_S:
                        self.trouble = ""
                    has_worked = True
                    if missed is None:
                        missed, seen = _lines_missed(seen, now), deque()
                        end += missed
                    if frame:
                        frame = replace(frame, first_line=frame.first_line + missed)
                        end = max(end, frame.end)
                    seen.append((now, end))
                    while seen[0][0] < now - _RATE_OVER_S:
                        seen.popleft()
                    yield frame
                return
            except (CameraLostError, EdgedError) as error:
                # A refused setting is a mistake at the start, and a camera still booting later.
                if isinstance(error, EdgedError) and not has_worked:
                    raise
                self.trouble = str(error)
            self._answered_at = time.monotonic()
            yield None
            time.sleep(RETRY_S)


def _lines_missed(seen: deque[tuple[float, int]], now: float) -> int:
    """A guess from the speed before the loss. At least one, so that the loss is on record."""
    if not seen:
        return 0
    (start, first), (stop, last) = seen[0], max(seen, key=lambda sight: sight[1])
    return max(round((last - first) / max(stop - start, 1e-3) * (now - stop)), 1)
