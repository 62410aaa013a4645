import json
from pathlib import Path
from typing import Annotated, Any

import typer

from edged.cli.arguments import MethodName, MmPerPixel, ProviderName
from edged.cli.shared import complain, open_network
from edged.errors import EdgedError
from edged.text import printable


def evaluate(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Holds clean/, defective/ and masks/.")
    ],
    taught: Annotated[
        bool, typer.Option("--taught", help="Teach each fabric from teach/<fabric>/ first.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    method: MethodName = "wlrr",
    mm_per_pixel: MmPerPixel = 0.2,
    provider: ProviderName = "auto",
) -> None:
    """Score the detector on a labelled set of images."""
    from edged.detect.settings import Settings
    from edged.stills.evaluation import evaluate_folder
    from edged.stills.metrics import summarise

    network, settings = open_network(provider), Settings(mm_per_pixel, mm_per_pixel)
    outcomes, failed = [], False
    for outcome in evaluate_folder(folder, network, settings, taught):
        if isinstance(outcome, EdgedError):
            failed = complain(outcome)
        else:
            outcomes.append(outcome)
    summary = {"method": method, "taught": taught} | summarise(outcomes)
    print(json.dumps(summary) if as_json else _as_text(summary))
    raise typer.Exit(int(failed))


def _as_text(summary: dict[str, Any]) -> str:
    def figure(value: float | None) -> str:
        return f"{'-' if value is None else format(value, '.3f'):>7}"

    rows = [*summary["by_type"].items(), ("all", summary)]
    width = max(len("type"), *(len(printable(name)) for name, _ in rows))
    headings = "".join(f"{name:>7}" for name in ("AUROC", "TPR", "FPR", "PPV", "NPV", "F"))
    lines = [
        f"Found {summary['found']} of {summary['defective']} defective images; "
        f"flagged {summary['flagged']} of {summary['clean']} clean ones.",
        "",
        f"{'type':<{width}}{'found':>10}{headings}",
    ]
    for name, row in rows:
        figures = "".join(map(figure, [row["image_auroc"], *row["pixel"].values()]))
        found = f"{row['found']}/{row['defective']}"
        lines.append(f"{printable(name):<{width}}{found:>10}{figures}")
    for title, key in (("Missed", "missed_images"), ("Flagged", "flagged_images")):
        if summary[key]:
            lines += ["", printable(f"{title}: {', '.join(summary[key])}")]
    return "\n".join(lines)
