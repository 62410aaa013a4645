"""Finds where the cloth ends and the background begins, and follows it as it wanders."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from edged.util.arrays import Floats, Pixels, ranked

BLOCK = 16
WIDEST_SELVEDGE = 128
# A background has at most this share of the weave that the cloth next to it has.
BLANK_SHARE = 0.02
ROLLER_SHARE = 0.4
NARROWEST_ROLLER = 3 * BLOCK
# The step in brightness from a roller to cloth is this many times the usual step within the cloth.
_LEAST_EDGE_STEP = 10
# A pattern has large steps of its own. There, this share of the brightness is enough, if no weave
# is left beyond it.
_CLEAR_STEP = 0.08
# With so little of the weave left, no step is needed.
_BARE_SHARE = 0.01
# A dark background has at most this share of the cloth's brightness, and of its texture.
_DARK_SHARE = 0.4
# A weave has a peak in its spectrum that is this many times the median. Noise has none.
_WOVEN_PEAK = 30
# The shadow that cloth casts on a roller is at most this wide.
SHADOW = 28
WANDER_PER_STRIP = 8
# Searches are costly, so they grow rarer for as long as they agree with the edges followed.
STRIPS_PER_SEARCH, _MOST_STRIPS_PER_SEARCH = 8, 128
# A change this large in the log brightness of part of the width calls for a search at once.
_NEW_SCENE = 0.12


@dataclass(frozen=True)
class Edges:
    """The cloth covers columns `left` to `right` of a picture `width` columns wide."""

    left: int
    right: int
    width: int

    @property
    def left_in_view(self) -> bool:
        return self.left > 0

    @property
    def right_in_view(self) -> bool:
        return self.right < self.width

    @property
    def both_in_view(self) -> bool:
        return self.left_in_view and self.right_in_view

    @property
    def span(self) -> int:
        """The cloth's own width, in columns."""
        return self.right - self.left


def find_edges(pixels: Pixels) -> Edges:
    """Background is a run of columns, from either side, that lacks the cloth's weave."""
    grey, width = pixels[:256].astype(np.float32), pixels.shape[1]
    # The median ignores fluff and the odd thread that crosses the background.
    steps = np.abs(np.diff(grey[:: max(1, len(grey) // 64)], axis=1))
    texture = cv2.blur(_middle(np.ascontiguousarray(steps.T))[None], (3, 1))[0]
    level = grey.mean(axis=0)
    left, right = _blank_margin(texture, level), width - _blank_margin(texture[::-1], level[::-1])
    left = max(left, _dark_margin(grey, texture, level))
    right = min(right, width - _dark_margin(grey[:, ::-1], texture[::-1], level[::-1]))
    if right - left < 2 * BLOCK:
        return Edges(0, width, width)
    # A roller can be smooth enough in places to pass for blank, so look on from there.
    start, stop = max(left - NARROWEST_ROLLER, 0), min(right + NARROWEST_ROLLER, width)
    between = grey[:, start:stop]
    left = max(left, start + _roller_margin(between))
    right = min(right, stop - _roller_margin(between[:, ::-1]))
    return Edges(left, right, width)


def _middle(rows: Floats) -> Floats:
    """The median along the last axis. Sorting is several times faster than np.median."""
    ranked, count = np.sort(rows), rows.shape[-1]
    return np.asarray(ranked[..., (count - 1) // 2] + ranked[..., count // 2]) / 2


def _usual_high(values: Floats) -> float:
    """What the cloth reaches, even if it fills only a quarter of the width."""
    return ranked(values, len(values) * 4 // 5)


def _blank_margin(texture: Floats, level: Floats) -> int:
    """Width of a backlight or a black backing at the left."""
    woven = texture > np.sqrt(BLANK_SHARE) * _usual_high(texture)
    if not woven.any():
        return 0
    margin = int(woven.argmax())
    if margin < 4:
        return 0
    # A flat stripe of a print recurs further in; a background is like nothing in the cloth.
    darkest, brightest = np.quantile(level[1:][woven], [0.05, 0.95])
    outside = float(np.median(level[:margin]))
    if 0.8 * darkest <= outside <= 1.1 * brightest and margin < WIDEST_SELVEDGE * 2:
        return 0
    return _sharpest_step(level, margin - 4, margin + BLOCK)


def _dark_margin(grey: Floats, texture: Floats, level: Floats) -> int:
    """Width of a dark background at the left, whose noise can rival a fine weave."""
    margin = int(np.argmax(level > _usual_high(level) / 2))
    if margin < NARROWEST_ROLLER or len(grey) < BLOCK or margin + 2 * BLOCK > len(level):
        return 0
    outside, inside = slice(margin - SHADOW), slice(margin + BLOCK, margin + WIDEST_SELVEDGE)
    near = slice(margin - NARROWEST_ROLLER, margin - SHADOW)
    shares = [np.median(each[near]) / (np.median(each[inside]) + 1e-6) for each in (level, texture)]
    if max(shares) > _DARK_SHARE or level[outside].max() > 2 * _DARK_SHARE * level[inside].mean():
        return 0
    spectrum = np.median(_block_power(grey[:, outside][:, -WIDEST_SELVEDGE:]), axis=0)
    if spectrum.max() > _WOVEN_PEAK * np.median(spectrum):  # It is a dark stripe of the cloth.
        return 0
    return _sharpest_step(level, margin - BLOCK, margin + BLOCK)


def _roller_margin(grey: Floats) -> int:
    """Width of a textured background at the left."""
    if len(grey) < BLOCK or grey.shape[1] < 24 * BLOCK:
        return 0
    weave = _weave_strength(grey)
    selvedge = WIDEST_SELVEDGE // BLOCK
    body = 0
    for block in range(NARROWEST_ROLLER // BLOCK, grey.shape[1] // BLOCK * 2 // 5):
        # In a narrow picture, the roller at the other side is near.
        stop = min(
            block + 5 * selvedge, max(grey.shape[1] // BLOCK - selvedge, block + selvedge + 4)
        )
        inside = np.sort(weave[block + selvedge : stop])
        most = ROLLER_SHARE * inside[len(inside) // 10]
        if weave[block - 1] < most and np.mean(weave[:block] < most) > 0.9:
            body = block * BLOCK
    if not body:
        return 0
    # The selvedge is another weave, so the edge is the first clear step on the way to the body.
    level = grey.mean(axis=0)
    steps = np.abs(_steps(level))
    start = max(body - WIDEST_SELVEDGE - BLOCK, 1)
    window = steps[start : body + 2 * BLOCK]
    roller = np.quantile(steps[: max(start, 2 * BLOCK)], 0.9)
    first = start + int(np.argmax(window >= np.clip(4 * roller, window.max() / 5, window.max())))
    edge = _sharpest_step(level, first, first + SHADOW)
    if steps[edge] < _CLEAR_STEP * level.mean():  # It may be a blotch on the roller.
        edge = _sharpest_step(level, first, first + 2 * SHADOW)
    # Cloth that is soft or finer at one side has lost its weave there too, but with no step.
    usual = np.median(steps[edge + WIDEST_SELVEDGE :][: 4 * WIDEST_SELVEDGE])
    outside, inside = weave[: max(edge // BLOCK, 1)], weave[body // BLOCK + selvedge :]
    left_over = np.median(outside) / np.median(inside)
    clear = min(_LEAST_EDGE_STEP * usual, (_CLEAR_STEP + left_over) * level.mean())
    return edge if steps[edge] > clear or left_over < _BARE_SHARE else 0


def _weave_strength(grey: Floats) -> Floats:
    """Per block of columns, the power at the frequencies that mark the middle of the cloth."""
    columns = grey.shape[1] // BLOCK
    middle = slice(columns // 3, columns * 2 // 3)
    # The rest is the other edge's business.
    power = _block_power(grey[:, : BLOCK * middle.stop + 5 * WIDEST_SELVEDGE])
    signature = _middle(power[middle].T)
    strength: Floats = power @ (signature / (signature.max() + 1e-12)) ** 2 + 1e-12
    return strength


def _block_power(grey: Floats) -> Floats:
    """(block of columns, frequency), as the median along the cloth."""
    rows, columns = len(grey) // BLOCK, grey.shape[1] // BLOCK
    blocks = grey[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK)
    blocks = np.ascontiguousarray(blocks.transpose(2, 0, 1, 3))
    blocks = blocks / (blocks.mean(axis=(2, 3), keepdims=True) + 1) - 1
    taper = np.hanning(BLOCK + 2)[1:-1].astype(np.float32)
    # A roller's streaks and blotches vary little across the width.
    spectra = fft.rfft2(blocks * np.outer(taper, taper))[..., 2:].reshape(columns, rows, -1)
    return _middle(np.ascontiguousarray((spectra.real**2 + spectra.imag**2).swapaxes(1, 2)))


def _steps(level: Floats) -> Floats:
    """How much the level changes at the left side of each column."""
    kernel = np.array([[-1, -1, -1, 1, 1, 1]], np.float32) / 3
    return np.asarray(cv2.filter2D(level[None], -1, kernel, borderType=cv2.BORDER_REPLICATE)[0])


def _sharpest_step(level: Floats, start: int, stop: int) -> int:
    start = max(start, 1)
    return start + int(np.abs(_steps(level)[start:stop]).argmax())


class EdgeFollower:
    """Follows the edges from strip to strip, and searches afresh when it loses one."""

    def __init__(self) -> None:
        self._edges: Edges | None = None
        self._steps = (0.0, 0.0)
        self._since_search, self._search_at = 0, STRIPS_PER_SEARCH
        self._outline, self._rims = np.zeros(16), np.zeros(2)

    def follow(self, grey: Pixels, level: Floats) -> Edges:
        """`level` is the mean of the lines."""
        steps = _steps(level / (level.mean() + 1e-6))
        edges = self._edges
        self._since_search += 1
        outline = np.log(level[: len(level) // 16 * 16].reshape(16, -1).mean(axis=1) + 1)
        rims = np.log([level[:4].mean() + 1, level[-4:].mean() + 1]) - outline.mean()
        if np.abs(rims - self._rims).max() > _NEW_SCENE:  # An edge may be coming into view.
            self._search_at, self._rims = STRIPS_PER_SEARCH, rims
        if np.ptp(outline - self._outline) > _NEW_SCENE:
            self._since_search = self._search_at = STRIPS_PER_SEARCH
        self._outline = outline
        if edges is not None and edges.width == len(level):
            left = _nearby(steps, edges.left, self._steps[0])
            right = _nearby(steps, edges.right, self._steps[1])
            if left is not None and right is not None and right - left >= 2 * BLOCK:
                edges = Edges(left, right, edges.width)
                if self._since_search < self._search_at:
                    self._edges = edges
                    return edges
                found = _steadied(find_edges(grey), edges)
                later = min(2 * self._search_at, _MOST_STRIPS_PER_SEARCH)
                self._search_at = later if found == edges else STRIPS_PER_SEARCH
                return self._adopt(found, steps)
        self._search_at = STRIPS_PER_SEARCH
        return self._adopt(find_edges(grey), steps)

    def _adopt(self, edges: Edges, steps: Floats) -> Edges:
        self._edges, self._since_search = edges, 0
        self._steps = float(steps[edges.left]), float(steps[min(edges.right, len(steps) - 1)])
        return edges


def _nearby(steps: Floats, column: int, step: float) -> int | None:
    """Where an edge with this step has moved to, if it is still there."""
    if not 0 < column < len(steps):
        return column
    start = max(column - WANDER_PER_STRIP, 1)
    window = steps[start : column + WANDER_PER_STRIP + 1] * np.sign(step)
    return start + int(window.argmax()) if window.max() > abs(step) / 3 else None


def _steadied(found: Edges, followed: Edges) -> Edges:
    """A selvedge can have several sharp steps; hopping between them would shift every position."""

    def choose(new: int, old: int, out_of_view: int) -> int:
        near = new == out_of_view or abs(new - old) < WIDEST_SELVEDGE
        return old if old != out_of_view and near else new

    left = choose(found.left, followed.left, 0)
    return Edges(left, choose(found.right, followed.right, found.width), found.width)
