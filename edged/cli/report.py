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
    as_html: Annotated[
        bool, typer.Option("--html", help="Print a page with the map and pictures, for printing.")
    ] = False,
    yards: Annotated[bool, typer.Option("--yards", help="Give positions in yards.")] = False,
) -> None:
    """Print a roll's defect map and grade, whether or not the daemon runs."""
    if as_json + as_csv + as_html > 1:
        raise typer.BadParameter("give only one of --json, --csv and --html")

    from edged.config import load_config
    from edged.report import page, render
    from edged.report.grade import read_report

    graded = read_report(load_config(config, check_recordings=False), roll)
    forms = {render.as_json: as_json, render.as_csv: as_csv, page.as_html: as_html}
    write = next((form for form, chosen in forms.items() if chosen), render.as_text)
    print(write(graded, "yards" if yards else graded.rules.unit))
