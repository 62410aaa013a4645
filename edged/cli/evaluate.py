import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edged.cli.shared import (
    MethodSettings,
    MmPerPixel,
    ModelDir,
    ProviderName,
    complain,
    method_options,
    open_network,
)
from edged.detect.methods import NAMES
from edged.errors import EdgedError
from edged.util.text import printable

if TYPE_CHECKING:
    from edged.tools.evaluation.metrics import Outcome

MethodNames = Annotated[
    list[str] | None,
    typer.Option(
        "--method",
        metavar="NAME,...",
        help=f"One or more of {', '.join(NAMES)}; or all.  [default: {NAMES[0]}]",
    ),
]


def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="DIR", help="Holds clean/, defective/ and any masks/, or an MVTec AD category."
        ),
    ],
    taught: Annotated[
        bool, typer.Option("--taught", help="Teach from teach/<fabric>/ or train/good/ first.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object a method.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write plots and the worst mistakes here.")
    ] = None,
    methods: MethodNames = None,
    method_settings: MethodSettings = None,
    model: ModelDir = None,
    mm_per_pixel: MmPerPixel = 0.2,
    provider: ProviderName = "auto",
) -> None:
    """Score one method or several on a labelled set of images."""
    from edged.detect.settings import Settings
    from edged.tools.evaluation.labelled import read_cases, read_fabrics
    from edged.tools.evaluation.metrics import by_method, by_type, summarise
    from edged.tools.evaluation.plots import write_plots
    from edged.tools.evaluation.run import evaluate_folder
    from edged.tools.evaluation.sheet import Sheet

    chosen = {name: method_options(name, method_settings) for name in _names(methods)}
    several = len(chosen) > 1
    # A mistake in the folders is told once, and before the slow work.
    read_cases(folder)
    if taught:
        read_fabrics(folder)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    network = open_network(provider, model)
    subject = f"{printable(folder.resolve().name)}, {'taught' if taught else 'untaught'}"
    outcomes, summaries, failed = {}, [], False
    for name, options in chosen.items():
        settings, sheet = Settings(mm_per_pixel, mm_per_pixel, method=options), Sheet()
        prefix = f"{name}: " if several else ""
        try:
            run = evaluate_folder(folder, network, settings, taught, sheet if out else None)
        except EdgedError as error:
            if not several:
                raise
            failed = complain(f"{prefix}{error}")
            continue
        outcomes[name], speed, complete = _collect(run, prefix)
        failed |= not complete
        summary = {"method": name, "taught": taught} | summarise(outcomes[name])
        summaries.append(summary | {"megapixels_per_second": speed} if several else summary)
        if as_json:
            print(json.dumps(summaries[-1]), flush=True)
        if out:
            sheet.write(out, name, subject)
    if summaries and not as_json:
        print(by_method(summaries) if several else by_type(summaries[0]))
    if out:
        write_plots(out, subject, outcomes)
    raise typer.Exit(int(failed))


def _names(given: list[str] | None) -> list[str]:
    names = [name.strip() for each in given or NAMES[:1] for name in each.split(",")]
    if unknown := [name for name in names if name not in (*NAMES, "all")]:
        message = f"{unknown[0]!r} is not one of {', '.join(NAMES)} or all"
        raise typer.BadParameter(message, param_hint="--method")
    return list(NAMES) if "all" in names else names


def _collect(
    run: "Iterable[Outcome | EdgedError]", prefix: str
) -> tuple[list["Outcome"], float, bool]:
    """The outcomes, the megapixels a second, and whether every image had an outcome."""
    outcomes, complete, began = [], True, time.perf_counter()
    for outcome in run:
        if failure := outcome if isinstance(outcome, EdgedError) else outcome.refusal:
            complain(f"{prefix}{failure}")
            complete = False
        if not isinstance(outcome, EdgedError):
            outcomes.append(outcome)
    megapixels = sum(sum(outcome.pixels) for outcome in outcomes) / 1e6
    return outcomes, round(megapixels / (time.perf_counter() - began), 3), complete
