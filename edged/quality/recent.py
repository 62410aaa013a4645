"""The latest defects, for the stop rules that count them."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator

from edged.events.messages import Defect

MOST_REMEMBERED = 2000
_SLACK_MM = 0.01


class Recent:
    def __init__(self) -> None:
        self._defects: dict[str, Defect] = {}
        self._across: list[tuple[float, float, str]] = []
        """The middle, start and id of each that keeps to a lane, from left to right."""

    def __iter__(self) -> Iterator[Defect]:
        return iter(self._defects.values())

    def note(self, defect: Defect) -> bool:
        """Whether it is new, or has changed."""
        before = self._defects.get(defect.id)
        self._defects[defect.id] = defect
        if before is defect or before == defect:
            return False
        self._unlist(before)
        if defect.kind != "weft":
            insort(self._across, _place(defect))
        if len(self._defects) > MOST_REMEMBERED:
            self.forget(next(iter(self._defects)))
        return True

    def news(self, defects: list[Defect]) -> list[Defect]:
        """Those that have not been noted yet."""
        return [defect for defect in defects if self._defects.get(defect.id) is not defect]

    def forget(self, defect_id: str) -> None:
        self._unlist(self._defects.pop(defect_id, None))

    def count_in_lane(self, middle_mm: float, within_mm: float, since_mm: float) -> int:
        first = bisect_left(self._across, (middle_mm - within_mm - _SLACK_MM,))
        last = bisect_right(self._across, (middle_mm + within_mm + _SLACK_MM,))
        return sum(
            start_mm >= since_mm and abs(other_mm - middle_mm) <= within_mm
            for other_mm, start_mm, _ in self._across[first:last]
        )

    def _unlist(self, defect: Defect | None) -> None:
        if defect and defect.kind != "weft":
            del self._across[bisect_left(self._across, _place(defect))]


def _place(defect: Defect) -> tuple[float, float, str]:
    return defect.x_mm + defect.width_mm / 2, defect.odometer_mm, defect.id
