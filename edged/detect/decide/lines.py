"""Finds lines along the warp that are too faint for one tile, by adding up their evidence."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edged.cloth.tiles import Tile
from edged.detect.decide.findings import Finding
from edged.detect.decide.thresholds import level_for
from edged.detect.evidence import line_strengths, principal_axes, shifts
from edged.detect.params import LINES, Lines
from edged.util.arrays import Floats, Mask

_MOST_KEPT = 512


@dataclass(frozen=True)
class WarpEvidence:
    """Of one tile. Places count from the tile's left."""

    parts: dict[str, Floats]
    """(part, band, place), by the names in `LINES`."""
    watched: Mask
    """(place): neither a selvedge nor an accepted lane."""
    zoom: float
    rises: dict[str, float]
    """Of the thresholds, by teaching."""


@dataclass(frozen=True)
class _Band:
    """Places count from the left of the camera's view, so that the cloth's edge may move."""

    top: int
    bottom: int
    parts: dict[str, Floats]
    watched: Mask


@dataclass
class _Line:
    """Where a line was last reported, in the camera's columns and lines."""

    column: float
    bottom: int
    score: float
    """Its highest."""


class LineFinder:
    def __init__(self, mm_per_line: float, window_mm: float = Lines.WINDOW_MM) -> None:
        bands = np.clip(window_mm / mm_per_line / Lines.BAND_LINES, *Lines.WINDOW_BANDS)
        self.window_bands = round(bands)
        self._bands: deque[_Band] = deque(maxlen=self.window_bands)
        self._lines: list[_Line] = []
        self._found: list[Finding] = []
        self._resting: dict[str, int] = {}
        """For evidence that was far from its threshold, the bands until it is searched again."""
        self._last: tuple[Tile, WarpEvidence, float] | None = None
        self._usual: dict[str, Floats] = {}
        """The mean score at each place, over the last `Lines.USUAL_SEARCHES`."""
        self.highest: dict[str, Floats] = {}
        """The highest score so far at each place, by the kind of evidence."""

    def add(
        self, tile: Tile, evidence: WarpEvidence, findings: list[Finding], budget: float
    ) -> list[Finding]:
        """Takes tiles in order, each with what has been found in it already.

        `budget` is in false alarms a pixel. Calm cloth does not lower the level, since a line stops
        a loom.
        """
        if self._last and tile.first_line <= self._last[0].first_line:  # A second look.
            return []
        if self._bands and not self._follows_on(tile, evidence):
            self._bands.clear()
        self._last, found = (tile, evidence, budget), []
        self._found = [each for each in self._found + findings if each.score >= 1][-_MOST_KEPT:]
        for number, band in enumerate(self._cut(tile, evidence, findings), 1):
            self._bands.append(band)
            self._resting = {name: left - 1 for name, left in self._resting.items() if left > 1}
            last = band.bottom == tile.first_line + tile.count
            if len(self._bands) == self._bands.maxlen and (
                last or number % Lines.BANDS_PER_SEARCH == 0
            ):
                found += self._search(tile, evidence, budget)
        return found

    def finish(self) -> list[Finding]:
        """Searches the end of a picture, which may be shorter than the window."""
        if self._last and len(self._bands) >= Lines.FEWEST_BANDS:
            self._resting.clear()
            return self._search(*self._last)
        return []

    def _follows_on(self, tile: Tile, evidence: WarpEvidence) -> bool:
        def form(tile: Tile, evidence: WarpEvidence) -> object:
            sizes = {name: len(parts) for name, parts in evidence.parts.items()}
            return sizes, evidence.zoom, tile.edges.width

        assert self._last
        same = form(*self._last[:2]) == form(tile, evidence)
        return self._bands[-1].bottom == tile.first_line and same

    def _cut(self, tile: Tile, evidence: WarpEvidence, findings: list[Finding]) -> Iterator[_Band]:
        step = Lines.STEP_PX * evidence.zoom
        places, left = int(tile.edges.width / step), round(tile.left / step)

        def in_view(values: np.ndarray) -> np.ndarray:
            placed = np.zeros((*values.shape[:-1], places), values.dtype)
            placed[..., left : left + values.shape[-1]] = values[..., : places - left]
            return placed

        parts = {name: in_view(values) for name, values in evidence.parts.items()}
        count = max((values.shape[1] for values in parts.values()), default=0)
        lines = tile.first_line + np.linspace(0, tile.count, count + 1).round().astype(int)
        margin = Lines.MARGIN_PX // Lines.STEP_PX
        for each in findings:
            thickness = each.mask.sum() / len(each.mask)
            wide = thickness > Lines.WIDEST_FINDING_PX * evidence.zoom
            if each.score >= (1 if wide else Lines.STRONG_FINDING):
                bands = (lines[1:] > each.top) & (lines[:-1] < each.bottom)
                start, stop = int(each.left / step) - margin, int(each.right / step) + margin
                for values in parts.values():
                    values[:, bands, max(start, 0) : stop] = 0
        watched = in_view(evidence.watched)
        for n in range(count):
            own = {name: values[:, n] for name, values in parts.items()}
            yield _Band(int(lines[n]), int(lines[n + 1]), own, watched)

    def _search(self, tile: Tile, evidence: WarpEvidence, budget: float) -> list[Finding]:
        top = self._bands[0].top
        self._lines = [line for line in self._lines if line.bottom > top]
        self._found = [each for each in self._found if each.bottom > top]
        names = [name for name in evidence.parts if name not in self._resting]
        candidates = [
            (*each, name) for name in names for each in self._try(name, tile, evidence, budget)
        ]
        sure = [c.mean() for score, c, _, name in candidates if score >= LINES[name].sure_score]
        widest = Lines.WIDEST_FINDING_PX * evidence.zoom
        sure += [(f.left + f.right) / 2 for f in self._found if f.right - f.left <= widest]
        findings: list[Finding] = []
        for score, columns, along, name in sorted(candidates, key=lambda each: -each[0]):
            seen = any(abs(columns.mean() - x) <= Lines.REACH_PX * evidence.zoom for x in sure)
            doubtful = LINES[name].sure_score > 1 and not seen
            found = self._report(score, columns, along, tile, evidence.zoom)
            findings += [replace(each, doubtful=doubtful or score < 1) for each in found]
        return findings

    def _try(
        self, name: str, tile: Tile, evidence: WarpEvidence, budget: float
    ) -> Iterator[tuple[float, Floats, Floats]]:
        """Each likely line's score, its column in each band, and its evidence (part, band)."""
        bands, line, step = list(self._bands), LINES[name], Lines.STEP_PX * evidence.zoom
        always = np.logical_and.reduce([band.watched for band in bands]).view(np.uint8)[None]
        reach = np.ones((1, 2 * (line.reach_px // Lines.STEP_PX) + 1), np.uint8)
        watched = cv2.erode(always, reach, borderValue=(0,))[0].view(bool)
        if watched.sum() * Lines.STEP_PX < Lines.NARROWEST_PX:
            return
        window = np.stack([band.parts[name] for band in bands], axis=1)
        window[..., np.flatnonzero(~watched)] = 0
        window = _evened(window, watched)
        band_px = Lines.BAND_LINES / evidence.zoom
        strengths = line_strengths(window, band_px)
        best = strengths.max(axis=0)

        shortness = max(Lines.FULL_LENGTH_PX / (len(bands) * band_px), 1) ** Lines.SHORTNESS_POWER
        level = level_for(budget, evidence.zoom) ** line.level_power
        threshold = line.threshold * level * shortness * evidence.rises.get(name, 1)
        scores = best * watched / (_nearby(best, watched) * threshold)
        left, right = (int((tile.left + x) / step) for x in (tile.body_px.start, tile.body_px.stop))
        scores[:left] /= Lines.RIM_FACTOR
        scores[right:] /= Lines.RIM_FACTOR
        scores = self._over_the_usual(name, scores, step)
        before = self.highest.get(name, scores)
        self.highest[name] = np.maximum(scores, before if len(before) == len(scores) else 0)
        if scores.max() < Lines.CONTINUES_AT:
            self._resting[name] = self._rest(tile)
            return

        highest = cv2.dilate(scores[None], np.ones((1, Lines.REACH_PX + 1), np.uint8))[0]
        for place in np.flatnonzero((scores >= Lines.CONTINUES_AT) & (scores == highest)):
            path = place + shifts(len(bands), band_px)[strengths[:, place].argmax()]
            path = path.clip(0, len(best) - 1)
            yield float(scores[place]), (path + 0.5) * step, window[:, np.arange(len(bands)), path]

    def _rest(self, tile: Tile) -> int:
        """Until a tile ends, since it answers only then. But no line may pass through unseen."""
        to_the_end = (tile.end - self._bands[-1].bottom or tile.count) // Lines.BAND_LINES
        return max(min(to_the_end, -(-self.window_bands // 2)), 2 * Lines.BANDS_PER_SEARCH)

    def _over_the_usual(self, name: str, scores: Floats, step: float) -> Floats:
        """An end that is always a little uneven would cross the threshold one day, by chance."""
        usual = self._usual.get(name)
        if usual is None or len(usual) != len(scores):
            usual = self._usual[name] = np.zeros_like(scores)
        nearby = cv2.dilate(scores[None], np.ones((1, Lines.REACH_PX // 2 + 1), np.uint8))[0]
        good, columns = nearby < 1, step * np.arange(len(scores))
        for line in self._lines:
            good &= np.abs(columns - line.column) > Lines.REACH_PX * step
        usual += good * (nearby - usual) / Lines.USUAL_SEARCHES
        return np.asarray(scores / np.maximum(Lines.USUAL_MARGIN * usual, 1))

    def _report(
        self, score: float, columns: Floats, along: Floats, tile: Tile, zoom: float
    ) -> list[Finding]:
        """The part of a line that has not been reported yet. It has a column in each band."""
        middles = np.array([(band.top + band.bottom) // 2 for band in self._bands])
        first, last = _extent(support := along.sum(axis=1) @ along)
        inside = support[first : last + 1]
        if np.median(inside) < Lines.STEADY_SHARE * inside.mean():  # Spots in a row.
            return []
        # A band's middle is surely in the fault. Its ends may not be.
        top, bottom = int(middles[first]), int(middles[last])
        known = next(
            (
                line
                for line in self._lines
                if abs(np.interp(line.bottom, middles, columns) - line.column)
                <= Lines.REACH_PX * zoom * (1 if score < 1 else 2)
            ),
            None,
        )
        goes_on = known is not None and score >= Lines.FADED_SHARE * known.score
        if known:
            top = known.bottom if goes_on else max(top, known.bottom)
        if bottom <= top or not (goes_on or score >= 1):
            return []
        centres = np.interp(np.arange(top, bottom), middles, columns)
        if known is None:
            self._lines.append(known := _Line(0, 0, 0))
        known.column, known.bottom, known.score = (
            float(centres[-1]),
            bottom,
            max(known.score, score),
        )
        half = Lines.WIDTH_PX * zoom / 2
        left = max(round(centres.min() - half), tile.left)
        right = min(round(centres.max() + half), tile.left + tile.columns)
        mask = np.abs(np.arange(left, right) + 0.5 - centres[:, None]) <= half
        for each in self._found:  # Those have the better outline.
            if each.left < right + Lines.REACH_PX and each.right > left - Lines.REACH_PX:
                mask[max(each.top - top, 0) : max(each.bottom - top, 0)] = False
        return [Finding(top, left, mask, max(score, 1), False, tile.edges.left)] * bool(mask.any())


class RunningLineFinder:
    """For a loom. A coarse weave has few picks in the usual window, so it gets a longer one too."""

    def __init__(self, mm_per_line: float) -> None:
        self._usual, self._longest = LineFinder(mm_per_line), LineFinder(mm_per_line, math.inf)

    def add(
        self, tile: Tile, evidence: WarpEvidence, findings: list[Finding], budget: float
    ) -> list[Finding]:
        lines = self._usual.add(tile, evidence, findings, budget)
        longer = self._longest.window_bands > self._usual.window_bands
        if longer and evidence.zoom >= Lines.COARSE_ZOOM:
            sure = [each for each in lines if not each.doubtful]
            lines += self._longest.add(tile, evidence, findings + sure, budget)
        return lines


def _evened(window: Floats, watched: Mask) -> Floats:
    """Ends always differ a little in some ways, such as their spacing. Those count for less."""
    along = np.full(window.shape[1], window.shape[1] ** -0.5, np.float32)
    sums = (along @ window).compress(watched, axis=1)
    variances, axes = principal_axes(sums)
    weights = (axes / np.sqrt(np.maximum(variances, 1))).T.astype(np.float32)
    return np.asarray(weights @ window.reshape(len(window), -1)).reshape(window.shape)


def _nearby(strengths: Floats, watched: Mask) -> Floats:
    """The strength that good cloth reaches around each place."""
    places = np.flatnonzero(watched)
    values, length = strengths[places], min(Lines.NEARBY_PX // Lines.STEP_PX, len(places))
    starts = np.linspace(0, len(places) - length, 2 * len(places) // length).astype(int)
    blocks, rank = sliding_window_view(values, length)[starts], int(Lines.NEARBY_QUANTILE * length)
    levels = np.partition(blocks, rank)[:, rank]
    least = max(Lines.CALMEST_SHARE * np.sort(levels)[len(levels) // 2], Lines.LEAST_NEARBY)
    middles = places[starts + length // 2]
    return np.asarray(
        np.interp(np.arange(len(strengths)), middles, np.maximum(levels, least)), "f4"
    )


def _extent(support: Floats) -> tuple[int, int]:
    """The first and last of the run of bands that is most clearly above 0."""
    totals = np.r_[0, np.cumsum(support)]
    lengths = np.arange(len(totals)) - np.arange(len(totals))[:, None]
    clarity = (totals - totals[:, None]) / np.sqrt(np.maximum(lengths, 1))
    # The line shows in the first third and in the last, so it spans the middle one.
    clarity[len(support) // 3 :], clarity[:, : len(support) - len(support) // 3 + 1] = (
        -np.inf,
        -np.inf,
    )
    start, stop = np.unravel_index(clarity.argmax(), clarity.shape)
    return int(start), int(stop) - 1
