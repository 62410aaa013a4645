"""What the technician decides about detection."""

from dataclasses import dataclass, field

from edged.methods.options import Options


@dataclass(frozen=True)
class Settings:
    mm_per_pixel: float = 0.2
    mm_per_line: float = 0.2
    smallest_defect_mm: float = 1.0
    false_alarms_per_100m: float = 5
    method: Options = field(default_factory=Options)

    @property
    def pinhole_px(self) -> int:
        """Bright points under this size are light through a sound weave."""
        return min(max(round(self.smallest_defect_mm / self.mm_per_pixel), 1), 15)
