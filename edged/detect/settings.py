"""What the technician decides about detection."""

from dataclasses import dataclass, field, replace

from edged.cloth.strips import TILE_LINES
from edged.detect.methods import Options

_MOST_A_TILE = 0.05


@dataclass(frozen=True)
class Settings:
    mm_per_pixel: float = 0.2
    mm_per_line: float = 0.2
    smallest_defect_mm: float = 1.0
    false_alarms_per_100m: float = 5
    method: Options = field(default_factory=Options)
    tile_lines: int = TILE_LINES

    @property
    def in_flight(self) -> int:
        """A tile goes out only when the one this many before it has been judged.

        It meets the style as it stood then. That bounds every queue, and makes the events
        independent of timing. Tall tiles are for fast cloth and many inspectors.
        """
        return 8 if self.tile_lines == TILE_LINES else 32

    @property
    def in_flight_while_teaching(self) -> int:
        """The judge alone scores again those that went out before a new style was ready."""
        return self.in_flight if self.tile_lines == TILE_LINES else 2

    @property
    def pinhole_px(self) -> int:
        """Bright points under this size are light through a sound weave."""
        return min(max(round(self.smallest_defect_mm / self.mm_per_pixel), 1), 15)

    @property
    def false_alarms_per_tile(self) -> float:
        tile_m = self.tile_lines * self.mm_per_line / 1000
        return min(self.false_alarms_per_100m * tile_m / 100, _MOST_A_TILE)

    def line_budget(self, columns: int) -> float:
        """A false line stops the loom, so no setting allows more of them than the default."""
        usual = replace(self, false_alarms_per_100m=Settings.false_alarms_per_100m)
        return min(self.budget(columns), usual.budget(columns))

    def budget(self, columns: int) -> float:
        """The false alarms that are allowed for each pixel of running cloth."""
        return self.false_alarms_per_tile / (self.tile_lines * columns)
