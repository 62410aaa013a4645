"""Keeps a style in step with running cloth."""

import zlib
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edged.cloth.blanks import SUDDEN_PX
from edged.cloth.strips import TILE_LINES
from edged.cloth.tiles import Tile
from edged.detect.decide.bands import Brightness
from edged.detect.decide.lanes import Mark
from edged.detect.decide.norms import Norms, fit_norms
from edged.detect.decide.ridges import usual_ridges
from edged.detect.decide.thresholds import Calibrator
from edged.detect.detector import Verdict
from edged.detect.model import Style
from edged.detect.params import Drift, Learning, Light, Mismatch, Texture
from edged.detect.prepare.scale import shrunk
from edged.detect.profile import zone_count
from edged.detect.sample import Sample
from edged.detect.scorers import scorer
from edged.detect.scorers.interface import Learned
from edged.detect.settings import Settings
from edged.detect.style.learning import refitted
from edged.util.arrays import Floats, Mask


@dataclass(frozen=True)
class Adapted:
    """What running cloth has changed in a style."""

    taught: int
    """The style's checksum, since its name may be given to another."""
    learned: dict[str, Learned]
    norms: Norms
    ridges: Floats | None
    peaks: Floats
    """What the cloth has shown about the thresholds."""

    def is_of(self, style: Style) -> bool:
        return self.taught == _checksum(style)

    def applied_to(self, style: Style) -> Style:
        lanes = replace(style.lanes, ridges=self.ridges)
        return replace(style, learned=style.learned | self.learned, norms=self.norms, lanes=lanes)


class Adaptation:
    """Refits, warm, to unflagged cells of the last tiles, and holds the false-alarm rate."""

    def __init__(
        self,
        style: Style,
        settings: Settings,
        columns: int,
        peaks: Floats | None = None,
        caution: float = 1,
    ) -> None:
        """`peaks` are those of an earlier run with this style. `caution` raises its level."""
        self._caution = caution
        # Shrunk cloth has fewer cells to flag, but also fewer to learn from. So that is left out.
        pixels = settings.tile_lines * columns
        self._calibrator = Calibrator(settings.false_alarms_per_tile, pixels, peaks)
        level = caution * self._calibrator.level
        self.style = replace(style, level=level, pinhole_px=settings.pinhole_px)
        self._pool: deque[Sample] = deque(maxlen=Learning.POOL_CELLS // Learning.SAMPLES_PER_TILE)
        self._tiles = 0
        self._earlier = deque([self.style], maxlen=settings.in_flight)
        self._before: deque[tuple[Verdict, Brightness]] = deque(maxlen=3)
        self._edges = style.layout.edges if style.layout else None
        self._details: deque[float] = deque(maxlen=Learning.TILES_PER_REFIT)
        self._drifts = deque([0.0], maxlen=Drift.LASTING_REFITS)
        self._ridges: deque[Floats] = deque(maxlen=Learning.TILES_PER_REFIT)

    @property
    def lagging(self) -> Style:
        """The style that went out with the tile now being judged."""
        return self._earlier[0]

    @property
    def has_just_refitted(self) -> bool:
        return self._tiles % Learning.TILES_PER_REFIT == 0

    def adapted(self, taught: Style) -> Adapted:
        style = self.style
        learned = {name: each for name, each in style.learned.items() if scorer(name).refit}
        peaks = self._calibrator.shown.astype(np.float16)
        return Adapted(_checksum(taught), learned, style.norms, style.lanes.ridges, peaks)

    def jump(self, tile: Tile, verdict: Verdict) -> float:
        """Over 1 if the tile is suddenly another cloth. Drift, which real cloth has, is not."""
        # Not the very last tile, in which the change may have begun.
        if before := list(self._before)[:2]:
            signature = np.mean([each.signature for each, _ in before], axis=0)
            mismatch_score = max(each.mismatch_score for each, _ in before)
            now, earlier = Brightness.of(tile, verdict.light), before[0][1]
            step = abs(now.cloth - earlier.cloth) / Mismatch.UNLIKE_SHADE
            if step > 1 and not now.lamp_changed(earlier):
                return step
        else:
            working = shrunk(tile, self.style.weave.zoom)
            signature, mismatch_score = self.style.low_rank_model.signature(working), 0
        distance = _distance(self.style, verdict.signature - signature)
        # The few lines at either end of a stretch are a smaller sample of the cloth.
        trust = min(tile.count / TILE_LINES, 1) ** 0.25
        return float(
            trust
            * max(distance, (verdict.mismatch_score - mismatch_score) / Mismatch.SUDDEN_MISMATCH)
        )

    def changed_lines(self, verdict: Verdict) -> Mask:
        """Those of a tile that are much lighter or darker than the good cloth before it."""
        usual = self._before[0][1].cloth if self._before else verdict.light
        return np.asarray(np.abs(verdict.light - usual) > Light.SHARP_STEP)

    def drift(self, taught: Style, tile: Tile) -> float:
        """Over 1 if the cloth has slowly become too unlike the one that was taught.

        Call it at each refit. Real cloth changes a lot for a short way, and then changes back.
        """
        working = shrunk(tile, taught.weave.zoom)
        now, then = (style.low_rank_model.signature(working) for style in (self.style, taught))
        distance, usual = _distance(taught, now - then), float(taught.weave.detail[0])
        contrast = float(np.median(self._details)) / usual if usual >= Drift.LEAST_DETAIL else 1
        lasting = distance / Drift.LASTING_DISTANCE, contrast / Drift.LASTING_CONTRAST
        self._drifts.append(max(lasting))
        brief = distance / Drift.MOST_DISTANCE, Drift.LEAST_CONTRAST / (contrast + 1e-6)
        return max(*brief, min(self._drifts))

    def add(self, tile: Tile, verdict: Verdict) -> None:
        self._before.append((verdict, Brightness.of(tile, verdict.light)))
        self._details.append(float(tile.detail[:, 0].mean()))
        # A selvedge that is covered or torn off has not lost its lines for good.
        edges, last = tile.edges, self._edges or tile.edges
        if verdict.ridges is not None and edges.span > last.span - SUDDEN_PX:
            self._edges = edges
            self._ridges.append(verdict.ridges)
        self._pool.append(verdict.sample)
        self._calibrator.add(verdict.peak)
        self._tiles += 1
        if self.has_just_refitted:
            self._refit(tile)
        self._earlier.append(self.style)

    def accept(self, marks: Sequence[Mark]) -> None:
        """In place of the marks that it has."""
        self._amend(lambda style: style.with_marks(marks))

    def level_at(self, settings: Settings) -> float:
        return self._calibrator.level_at(settings.false_alarms_per_tile)

    def configure(self, settings: Settings) -> None:
        self._calibrator.aim_at(settings.false_alarms_per_tile)
        level = self._caution * self._calibrator.level
        self._amend(lambda style: replace(style, level=level, pinhole_px=settings.pinhole_px))

    def _amend(self, change: Callable[[Style], Style]) -> None:
        self.style = change(self.style)
        self._earlier = deque(map(change, self._earlier), maxlen=self._earlier.maxlen)

    def _refit(self, tile: Tile) -> None:
        style = replace(self.style, level=self._caution * self._calibrator.update())
        sample, zones = Sample.join(self._pool), zone_count(round(tile.columns / style.weave.zoom))
        if len(sample) >= Texture.SAMPLES * 3 // 4:
            norms = fit_norms(sample, zones, style.channels)
            style = replace(style, learned=refitted(style, sample, zones), norms=norms)
        if self._ridges and (ridges := style.lanes.ridges) is not None:
            lanes = replace(style.lanes, ridges=usual_ridges(self._ridges, ridges))
            style = replace(style, lanes=lanes)
        self.style = style


def _checksum(style: Style) -> int:
    return zlib.crc32(style.norms.centre.values.tobytes())


def _distance(style: Style, change: Floats) -> float:
    """Of a change of signature. 1 is a sudden change."""
    model = style.low_rank_model
    distance = model.subspace.distance(change / model.scale, style.norms.usual_saliency)
    return distance / Mismatch.SUDDEN_CHANGE[bool(style.weave.pattern)]
