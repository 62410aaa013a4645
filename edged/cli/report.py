from typing import Annotated

import typer

from edged.cli.arguments import ConfigPath


def report(
    config: ConfigPath,
    roll: Annotated[
        str | None, typer.Option(metavar="ID", help="The roll; the latest by default.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print rows for a spreadsheet.")] = False,
    yards: Annotated[bool, typer.Option("--yards", help="Give positions in yards.")] = False,
) -> None:
    """Print a roll's defect map and grade, whether or not the daemon runs."""
    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both")

    from edged.config import load_config
    from edged.report import render, rules_of
    from edged.report.grade import grade
    from edged.report.history import read_history

    settings = load_config(config, check_recordings=False)
    rules = rules_of(settings.grading)
    history = read_history(settings.state_dir, roll)
    graded = grade(settings.loom, history, rules, settings.state_dir)
    write = render.as_json if as_json else render.as_csv if as_csv else render.as_text
    print(write(graded, "yards" if yards else rules.unit))
