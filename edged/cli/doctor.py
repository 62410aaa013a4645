import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from edged.cli.arguments import ConfigPath, JsonLines
from edged.text import printable


def _width(value: float | None) -> float | None:
    if value is not None and not 1 <= value <= 100_000:
        raise typer.BadParameter("must be from 1 to 100000")
    return value


def doctor(
    config: ConfigPath,
    target_mm: Annotated[
        float | None,
        typer.Option(metavar="N", callback=_width, help="The width of the cloth or strip in view."),
    ] = None,
    as_json: JsonLines = False,
) -> None:
    """Check the cameras, the light and this computer, and say what to put right."""
    from edged.commissioning.doctor import examine
    from edged.config import load_config
    from edged.logs import configure_logging
    from edged.tuning import tune_process

    settings = load_config(config)
    configure_logging()
    tune_process()
    print("Taking lines. Keep the loom running.", file=sys.stderr)
    failures, heading = 0, ""
    for camera, check in examine(settings, target_mm):
        failures += check.status == "fail"
        if as_json:
            print(json.dumps({"camera": camera, **asdict(check)}), flush=True)
            continue
        if heading != (title := f"Camera {camera}" if camera else "This computer"):
            print(heading := title)
        status = "FAIL" if check.status == "fail" else check.status
        print(printable(f"  {status:<8}{check.check:<12}{check.message}"), flush=True)
        if check.remedy:
            print(printable(f"{'':<10}{'What to do:':<12}{check.remedy}"))
        if check.advice:
            print(printable(f"{'':<10}{'Advice:':<12}{check.advice}"))
    if not as_json:
        verdict = f"{failures} failed. Put the first right, then run this again."
        print(verdict if failures else "No check failed.")
    if failures:
        raise typer.Exit(1)
