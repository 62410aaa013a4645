"""Turns anomaly maps into found and flagged, by the definitions of `edged evaluate`."""

from dataclasses import dataclass

import cv2
import numpy as np

from edged.quality.tracker import Box
from edged.tools.evaluation.metrics import finds, fits_label

# A threshold above the clean images' peak makes boxes smaller, and so can find more.
_RAISES = 1, 1.05, 1.1, 1.2, 1.4, 1.7, 2


@dataclass(frozen=True)
class Fabric:
    clean_peaks: list[float]
    defective: list[tuple[np.ndarray, np.ndarray]]
    """Each image's anomaly map and mask."""

    def found(self, threshold: float) -> int:
        return sum(_is_found(scores > threshold, truth) for scores, truth in self.defective)

    def flagged(self, threshold: float) -> int:
        return sum(peak > threshold for peak in self.clean_peaks)

    def most_found(self, most_flagged: int) -> list[int]:
        """With 0, 1 and so on up to `most_flagged` clean images flagged."""
        peaks = sorted(self.clean_peaks, reverse=True)[: most_flagged + 1]
        found = [max(self.found(peak * times) for times in _RAISES) for peak in peaks]
        return [max(found[: flagged + 1], default=0) for flagged in range(most_flagged + 1)]


def with_hindsight(fabrics: list[list[int]]) -> int:
    """The most found when the flags are shared out best. Takes each fabric's `most_found`."""
    best = fabrics[0]
    for found in fabrics[1:]:
        best = [max(best[n - own] + found[own] for own in range(n + 1)) for n in range(len(best))]
    return best[-1]


def most_found_by_label(maps: list[tuple[np.ndarray, str | None]], most_flagged: int) -> list[str]:
    """The labels that are found at the best threshold. A clean image's label is None."""
    lowest = sorted((scores.max() for scores, label in maps if label is None), reverse=True)[
        most_flagged
    ]
    usual = np.median([np.median(scores) for scores, _ in maps])

    def found(threshold: float) -> list[str]:
        return [
            label
            for scores, label in maps
            if label and any(fits_label(box, label) for box in _boxes(scores > threshold))
        ]

    return max((found(usual + (lowest - usual) * times) for times in _RAISES), key=len)


def _is_found(marked: np.ndarray, truth: np.ndarray) -> bool:
    return any(finds(box, truth) for box in _boxes(marked))


def _boxes(marked: np.ndarray) -> list[Box]:
    boxes = cv2.connectedComponentsWithStats(marked.astype(np.uint8))[2][1:, :4].tolist()
    return [Box(x, y, x + width, y + length) for x, y, width, length in boxes]
