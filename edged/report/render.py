"""A report as JSON, CSV or text."""

import csv
import io
from dataclasses import asdict
from typing import Any

from edged.events.describe import gap_notes
from edged.events.messages import DOWNTIME, SCHEMA, to_json
from edged.quality.points import UNIT_MM, Unit
from edged.report.grade import Placed, PlacedGap, Report
from edged.text import printable

SYMBOLS: dict[Unit, str] = {"metres": "m", "yards": "yd"}


def as_json(report: Report, unit: Unit) -> str:
    """Metres are always there, so that a reader's keys do not depend on the config."""
    history, (grade, reason) = report.history, report.verdict
    units: list[Unit] = ["metres"] if unit == "metres" else ["metres", unit]
    return to_json(
        {
            "schema": SCHEMA,
            "loom": report.loom,
            "roll": history.roll,
            "started": history.started,
            "ended": history.ended,
            "grade": grade,
            "reason": reason,
            "pruned": history.pruned,
            **_lengths(units, length=report.length_mm, uninspected=report.uninspected_mm),
            "width_mm": history.width_mm,
            "downtime_s": report.downtime_s,
            "unmeasured_mm": report.unmeasured_mm,
            "false_alarms": report.false_alarms,
            "doubtful": report.doubtful,
            "points": report.points,
            "points_per_100m2": report.points_per("100m2"),
            "points_per_100yd2": report.points_per("100yd2"),
            "rules": asdict(report.rules),
            "defects": [_fields(defect, units) for defect in report.defects],
            "gaps": [_fields(gap, units) for gap in report.gaps],
        }
    )


def as_csv(report: Report, unit: Unit) -> str:
    """A row for the roll itself, and then one for each defect and gap."""
    symbol, (grade, reason) = SYMBOLS[unit], report.verdict
    columns = ["loom", "roll", "kind", "id", f"from_start_{symbol}", f"from_end_{symbol}"]
    columns += ["x_mm", "width_mm", "length_mm", "points", "state", "reason", "picture"]
    columns += ["grade", f"uninspected_{symbol}", "points_per_100m2", "points_per_100yd2"]
    columns += ["false_alarm", "seconds", "doubtful"]
    whole = {
        "kind": "roll",
        "width_mm": report.history.width_mm,
        "length_mm": report.length_mm,
        "state": "ended" if report.history.ended else "started",
        "reason": reason,
        "grade": grade,
        "seconds": report.downtime_s,
        **_lengths([unit], uninspected=report.uninspected_mm),
        "points_per_100m2": report.points_per("100m2"),
        "points_per_100yd2": report.points_per("100yd2"),
    }
    placed = sorted([*report.defects, *report.gaps], key=lambda item: item.y_mm)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for row in [whole, *({"kind": "gap"} | _fields(item, [unit]) for item in placed)]:
        cells = {"loom": report.loom, "roll": report.history.roll} | row
        writer.writerow([_cell(cells.get(column)) for column in columns])
    return text.getvalue().removesuffix("\n")


def as_text(report: Report, unit: Unit) -> str:
    history, (grade, reason) = report.history, report.verdict

    def along(mm: float) -> str:
        return f"{mm / UNIT_MM[unit]:.3f} {SYMBOLS[unit]}"

    def ends(item: Placed) -> list[str]:
        return [along(item.y_mm), along(item.from_end_mm)]

    rates = (
        f"{report.points_per('100m2'):g} per 100 m2, {report.points_per('100yd2'):g} per 100 yd2"
    )
    lines = [
        f"Roll {history.roll} of {report.loom}",
        f"Grade        {grade}: {reason}",
        f"Started      {history.started or 'before the oldest event in the journal'}",
        f"Ended        {history.ended or 'still on the loom'}",
        f"Length       {along(report.length_mm)}, {history.width_mm:.0f} mm wide",
        f"Uninspected  {along(report.uninspected_mm)}",
        *([f"Downtime     {downtime(report)}"] if downtime(report) else []),
        f"Points       {report.points} ({rates})",
        f"Defects      {defect_count(report)}",
    ]
    lines += _table(
        ["Defect", "From start", "From end", "From left", "Width x length", "Points", "Kind"],
        "Picture",
        [
            [
                defect.id,
                *ends(defect),
                f"{defect.x_mm:.0f} mm",
                f"{defect.width_mm:.1f} x {defect.length_mm:.1f} mm",
                str(defect.points),
                defect.label,
                defect.picture or "",
            ]
            for defect in report.defects
        ],
    )
    gaps = [[along(gap.length_mm), *ends(gap), gap_reason(gap)] for gap in report.gaps]
    lines += _table(["Uninspected", "From start", "From end"], "Reason", gaps)
    return "\n".join(map(printable, lines))


def defect_count(report: Report) -> str:
    marked = report.false_alarms
    note = f", and {marked} marked as false" if marked else ""
    doubt = f" ({report.doubtful} doubtful)" if report.doubtful else ""
    return f"{len(report.defects) - marked}{doubt}{note}"


def downtime(report: Report) -> str:
    """Empty if there was none."""
    untimed = sum(gap.reason == DOWNTIME and gap.seconds is None for gap in report.gaps)
    parts = [_duration(report.downtime_s)] if report.downtime_s else []
    if untimed:
        parts.append(f"{untimed} {'break' if untimed == 1 else 'breaks'} of unknown length")
    return ", and ".join(parts)


def gap_reason(gap: PlacedGap) -> str:
    time = "" if gap.seconds is None else f" for {_duration(gap.seconds)}"
    return f"{gap.reason}{time}{gap_notes(vars(gap))}"


def _duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def _table(headings: list[str], last_heading: str, rows: list[list[str]]) -> list[str]:
    """Aligned to the right, but for the last column."""
    if not rows:
        return []
    rows = [[*headings, last_heading], *rows]
    widths = [max(len(row[column]) for row in rows) for column in range(len(headings))]
    return ["", *("  ".join([*map(str.rjust, row, widths), row[-1]]).rstrip() for row in rows)]


def _lengths(units: list[Unit], **millimetres: float) -> dict[str, float]:
    return {
        f"{name}_{SYMBOLS[unit]}": round(mm / UNIT_MM[unit], 6)
        for unit in units
        for name, mm in millimetres.items()
    }


def _fields(item: Placed, units: list[Unit]) -> dict[str, Any]:
    return vars(item) | _lengths(units, from_start=item.y_mm, from_end=item.from_end_mm)


def _cell(value: object) -> object:
    """A spreadsheet runs text that looks like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    # Where lists are separated by semicolons, a spreadsheet starts a new cell at each.
    for sign in "=+-@":
        text = text.replace(f";{sign}", f";'{sign}")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
