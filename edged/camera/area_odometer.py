"""Where on the cloth each picture of an area camera lies."""

from dataclasses import dataclass

from edged.arrays import Pixels
from edged.camera.area_shift import Texture, shift_between

# Pictures are measured against a landmark until the cloth has moved this share of their height.
# Measured each against the last, the errors of a creeping or standing loom would add up.
_LANDMARK_SHARE = 0.25
# So many pictures may be spoilt, by a hand or a flash, before the landmark is given up.
_PATIENCE = 10
# Another repeat of a motif matches faintly. So does blur, but that is where the speed says.
_FAINT_SHARE, _SURPRISE_LINES = 0.5, 3


@dataclass(frozen=True)
class _Sighting:
    texture: Texture
    position: float


class Odometer:
    def __init__(self) -> None:
        self.position = 0.0
        """Lines of cloth from the first picture to the latest."""
        self.breaks = 0
        """How often the position has had to be guessed from the speed."""
        self.unmeasured = 0
        """Pictures since the last whose position was settled."""
        self._lines_per_frame = self._clarity = 0.0
        self._landmark: _Sighting | None = None
        self._previous: _Sighting | None = None

    def follow(self, picture: Pixels, dropped: int) -> None:
        texture = Texture(picture)
        if self._landmark is None or self._previous is None:
            self._landmark = self._previous = _Sighting(texture, self.position)
            return
        expected = self.position + self._lines_per_frame * (1 + dropped)
        if (shift := self._shift(self._landmark, texture, expected)) is None:
            shift = self._shift(self._previous, texture, expected)
            if shift is not None:
                self.breaks += self.unmeasured > 0
                self._landmark = self._previous
        if shift is None:
            self.position = expected
            self.unmeasured += 1
        else:
            position = self._landmark.position + shift
            self._lines_per_frame = max((position - self.position) / (1 + dropped), 0)
            self.position, self.unmeasured = position, 0
        self._previous = _Sighting(texture, self.position)
        if self.unmeasured > _PATIENCE:
            self.accept_guess()
        elif shift is not None and (
            abs(shift) + self._lines_per_frame > _LANDMARK_SHARE * texture.rows
        ):
            self._landmark = self._previous

    def accept_guess(self) -> None:
        self._landmark, self.unmeasured = self._previous, 0
        self._clarity = 0.0
        self.breaks += 1

    def _shift(self, since: _Sighting, texture: Texture, expected: float) -> float | None:
        if (shift := shift_between(since.texture, texture)) is None:
            return None
        surprising = abs(since.position + shift.rows - expected) > _SURPRISE_LINES
        if surprising and shift.clarity < _FAINT_SHARE * self._clarity:
            return None
        # Standing cloth has no blur and its noise may repeat, so it sets too high a standard.
        if abs(since.position + shift.rows - self.position) > 1:
            self._clarity = shift.clarity
        return shift.rows
