"""Summaries of a labelled set, as text."""

from collections.abc import Sequence
from typing import Any

from edged.text import printable

Summary = dict[str, Any]
_HEADINGS = "".join(f"{name:>7}" for name in ("AUROC", "TPR", "FPR", "PPV", "NPV", "F"))


def by_type(summary: Summary) -> str:
    rows = [*summary["by_type"].items(), ("all", summary)]
    width = max(len("type"), *(len(printable(name)) for name, _ in rows))
    lines = [
        f"Found {summary['found']} of {summary['defective']} defective images; "
        f"flagged {summary['flagged']} of {summary['clean']} clean ones.",
        "",
        f"{'type':<{width}}{'found':>10}{_HEADINGS}",
    ]
    lines += [f"{printable(name):<{width}}{_found(row):>10}{_figures(row)}" for name, row in rows]
    for title, key in (("Missed", "missed_images"), ("Flagged", "flagged_images")):
        if summary[key]:
            lines += ["", printable(f"{title}: {', '.join(summary[key])}")]
    return "\n".join(lines)


def by_method(summaries: Sequence[Summary]) -> str:
    width = max(len("method"), *(len(row["method"]) for row in summaries))
    lines = [f"{'method':<{width}}{'found':>10}{'flagged':>10}{_HEADINGS}{'Mpx/s':>9}"]
    for row in summaries:
        flagged = f"{row['flagged']}/{row['clean']}"
        lines.append(
            f"{row['method']:<{width}}{_found(row):>10}{flagged:>10}{_figures(row)}"
            f"{row['megapixels_per_second']:>9.2f}"
        )
    return "\n".join(lines)


def _found(row: Summary) -> str:
    return f"{row['found']}/{row['defective']}"


def _figures(row: Summary) -> str:
    values = row["image_auroc"], *row["pixel"].values()
    return "".join(f"{'-' if value is None else format(value, '.3f'):>7}" for value in values)
