"""Drops the lines that a free-running camera repeats while the loom stands."""

from collections.abc import Iterator

import cv2
import numpy as np

from edged.arrays import Floats, Mask, Pixels

_SAMPLE_BLOCKS, _BLOCK = 8, 128
# This many lines that differ by sensor noise alone mean that the cloth stands.
_STANDING_LINES = 12
_MOVING_LINES = 3
_MOST_NOISE_SHARE = 0.7
_MOST_FLICKER = 0.04


class StandingFilter:
    """Passes lines on at once, unless they might be the start of a stand."""

    def __init__(self) -> None:
        self.standing = False
        self.stands = 0
        self._held: list[Pixels] = []
        self._previous: Floats | None = None
        self._passed: Floats | None = None
        self._moved = 0
        self._level = 0.0

    def moving(self, pixels: Pixels) -> Iterator[Pixels]:
        """The lines of this frame, and any held before it, that show fresh cloth."""
        lines = _sample(pixels)
        if self._previous is None or self._previous.shape != lines[0].shape:
            yield from self.release()
            self.standing, self._previous, self._passed = False, -lines[0], lines[0]
        repeats = _repeats(lines, np.vstack([self._previous[None], lines[:-1]]))
        # Picks that lighten and darken whole lines are cloth on the move, too.
        rows = pixels.reshape(len(pixels), -1)
        levels = cv2.reduce(rows, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32F)[:, 0] / rows.shape[1]
        repeats &= np.abs(np.diff(levels, prepend=self._level)) <= _MOST_FLICKER * levels
        self._previous, self._level = lines[-1], levels[-1]
        if not (self.standing or self._held or repeats.any()):
            self._passed = lines[-1]
            yield pixels
            return
        for row, line, repeated in zip(pixels[:, None], lines, repeats, strict=True):
            if self.standing:
                yield from self._while_standing(row, line, repeated)
            elif repeated:
                yield from self._hold(row)
            else:
                yield from self.release()
                self._passed = line
                yield row

    def release(self) -> Iterator[Pixels]:
        held, self._held = self._held, []
        yield from held

    def _hold(self, row: Pixels) -> Iterator[Pixels]:
        self._held.append(row)
        if len(self._held) < _STANDING_LINES:
            return
        assert self._passed is not None
        lines = _sample(np.concatenate(self._held))
        # Two distances, since a weave may repeat itself at one. Blur makes lines alike as well.
        last, earlier = lines[[-1, -1]], lines[[0, 4]]
        sharp = _energy(lines).mean() > 0.3 * _energy(self._passed[None])[0]
        levels = [row.mean() for row in self._held]
        steady = np.ptp(levels) <= _MOST_FLICKER * np.mean(levels)
        if sharp and steady and _repeats(last, earlier).all():
            self.standing, self._moved, self._held = True, 0, []
            self._passed = lines[-1]
            self.stands += 1
        else:
            yield from self.release()

    def _while_standing(self, row: Pixels, line: Floats, repeated: bool) -> Iterator[Pixels]:
        assert self._passed is not None
        if repeated and _repeats(line[None], self._passed[None])[0]:
            self._moved = 0
            return
        # Cloth that creeps is passed on a line at a time, whenever it has really changed.
        self._passed = line
        self._moved += 1
        self.standing = self._moved < _MOVING_LINES
        yield row


def _sample(pixels: Pixels) -> Floats:
    """(line, block, column), in proportion to each block's brightness."""
    grey = pixels if pixels.ndim == 2 else pixels[..., 1]
    block = min(_BLOCK, grey.shape[1])
    count = grey.shape[1] // block
    blocks = grey[:, : count * block].reshape(len(grey), count, block)
    sample = blocks[:, :: -(-count // _SAMPLE_BLOCKS)].astype(np.float32)
    return np.asarray(sample / (sample.mean(axis=2, keepdims=True) + 1))


def _energy(lines: Floats) -> Floats:
    steps = np.diff(lines)
    return np.asarray((steps * steps).sum(axis=(1, 2)))


def _change(lines: Floats, others: Floats) -> Floats:
    """0 for identical lines and about 1 for unrelated ones."""
    return _energy(lines - others) / (_energy(lines) + _energy(others) + 1e-12)


def _repeats(lines: Floats, others: Floats) -> Mask:
    """Whether each line is the other again but for noise. With none, the camera is frozen."""
    change = _change(lines, others)
    alike = (change > 0) & (change < _MOST_NOISE_SHARE)
    if not alike.any():
        return alike
    # Sensor noise is unrelated from one pixel to the next; any difference of weave is not.
    noise = lines - others
    power = (noise * noise).sum(axis=(1, 2))
    limit = power * (0.1 + 3.5 / np.sqrt(lines[0].size))
    for lag in (1, 2):
        alike &= np.abs((noise[..., lag:] * noise[..., :-lag]).sum(axis=(1, 2))) < limit
    return alike
