"""A report as one HTML page that needs no other file, and prints well."""

import base64
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import jinja2

from edged.quality.points import UNIT_MM, Unit
from edged.report.grade import PlacedDefect, Report
from edged.report.render import SYMBOLS, defect_count, downtime, gap_reason

MOST_PICTURES = 120
COLOURS = {
    "warp": "#0072b2",
    "weft": "#009e73",
    "hole": "#d5321a",
    "spot": "#d98a00",
    "area": "#a64fb0",
    "doubtful": "#e6d27a",
    "false alarm": "#9aa3ad",
}
_MAP_WIDTH, _MAP_HEIGHT = 1000, 220
_SMALLEST_MARK, _SMALLEST_GAP = 5, 2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("edged.report"), autoescape=True, undefined=jinja2.StrictUndefined
)


def as_html(report: Report, unit: Unit) -> str:
    page = _TEMPLATES.get_template("report.html").render(
        report=report,
        history=report.history,
        unit_mm=UNIT_MM[unit],
        symbol=SYMBOLS[unit],
        colours=COLOURS,
        marks=_marks(report),
        gaps=_gaps(report),
        along=_MAP_WIDTH / (report.length_mm or 1),
        ticks=_ticks(report.length_mm / UNIT_MM[unit]),
        pictures=list(_pictures(report)),
        pictured=sum(bool(defect.picture) for defect in report.defects),
        defect_count=defect_count(report),
        downtime=downtime(report),
        gap_reason=gap_reason,
    )
    # ASCII, so that the file is right whatever encoding the terminal has.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _marks(report: Report) -> dict[str, str]:
    """One SVG path for each colour, which draws far faster than an element for each defect."""
    along = _MAP_WIDTH / (report.length_mm or 1)
    across = _across(report)
    least = _SMALLEST_MARK if len(report.defects) < 2000 else _SMALLEST_MARK / 2
    paths: dict[str, list[str]] = {name: [] for name in reversed(COLOURS)}
    for defect in report.defects:
        wide, high = max(defect.length_mm * along, least), max(defect.width_mm * across, least)
        left = (defect.y_mm + defect.length_mm / 2) * along - wide / 2
        top = (defect.x_mm + defect.width_mm / 2) * across - high / 2
        name = "doubtful" if defect.doubtful else defect.kind
        paths["false alarm" if defect.false_alarm else name].append(_box(left, top, wide, high))
    return {name: "".join(parts) for name, parts in paths.items()}


def _gaps(report: Report) -> str:
    along, across = _MAP_WIDTH / (report.length_mm or 1), _across(report)
    boxes = []
    for gap in report.gaps:
        top, bottom = 0.0, float(_MAP_HEIGHT)
        if gap.x_mm is not None and gap.width_mm is not None:
            # One beside the cloth that was seen stays on the map, at its edge.
            top = min(max(gap.x_mm * across, 0), _MAP_HEIGHT - _SMALLEST_GAP)
            bottom = min(max((gap.x_mm + gap.width_mm) * across, top + _SMALLEST_GAP), bottom)
        wide = max(gap.length_mm * along, _SMALLEST_GAP)
        boxes.append(_box(gap.y_mm * along, top, wide, bottom - top))
    return "".join(boxes)


def _across(report: Report) -> float:
    widest_mm = max((defect.x_mm + defect.width_mm for defect in report.defects), default=0)
    return _MAP_HEIGHT / (report.history.width_mm or widest_mm or 1)


def _box(left: float, top: float, wide: float, high: float) -> str:
    return f"M{left:.1f} {top:.1f}h{wide:.1f}v{high:.1f}h-{wide:.1f}z"


def _ticks(length: float) -> list[float]:
    if length <= 0:
        return []
    power = 10.0 ** math.floor(math.log10(length / 10))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if length / (power * factor) <= 10)
    return [number * step for number in range(int(length / step) + 1)]


def _pictures(report: Report) -> Iterator[tuple[PlacedDefect, str]]:
    """Those of the worst defects, in the order of the roll."""
    pictured = [defect for defect in report.defects if defect.picture]
    pictured.sort(key=lambda defect: (defect.false_alarm, -defect.points, -defect.score))
    for defect in sorted(pictured[:MOST_PICTURES], key=lambda defect: defect.y_mm):
        with suppress(OSError):  # Retention may just have taken it.
            yield defect, base64.b64encode(Path(str(defect.picture)).read_bytes()).decode()
