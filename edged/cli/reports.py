"""Commands that report on rolls and shifts, whether or not the daemon runs."""

from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated, Literal

import typer

from edged.cli.shared import ConfigPath, complain

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print rows for a spreadsheet.")]
AsHtml = Annotated[bool, typer.Option("--html", help="Print a web page, for printing.")]
Language = Annotated[
    Literal["en", "es", "hi", "pt", "tr", "zh"], typer.Option(help="The language of --html.")
]
_DATE = ["%Y-%m-%d"]
FirstDay = Annotated[
    datetime | None, typer.Option("--from", formats=_DATE, metavar="DATE", help="As 2026-03-01.")
]
LastDay = Annotated[
    datetime | None, typer.Option("--to", formats=_DATE, metavar="DATE", help="The last day.")
]
Text = Annotated[str | None, typer.Option(metavar="TEXT", help="Only rolls that have this one.")]


def _form(**chosen: bool) -> str:
    if sum(chosen.values()) > 1:
        raise typer.BadParameter(f"give only one of --{', --'.join(chosen)}")
    return next((form for form, wanted in chosen.items() if wanted), "text")


def _check_days(*days: datetime | None) -> None:
    if any(day and not 1971 <= day.year <= 2999 for day in days):
        raise typer.BadParameter("write the year with four digits, as in 2026-03-01")


def report(
    config: ConfigPath,
    roll: Annotated[
        str | None, typer.Option(metavar="ID", help="The roll; the latest by default.")
    ] = None,
    number: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=10**15, help="The roll's number in `edged rolls`."),
    ] = None,
    revision: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=10**15, help="0 is the original. Default: the latest."
        ),
    ] = None,
    regrade: Annotated[
        bool, typer.Option("--regrade", help="Try the config's present rules. Nothing is changed.")
    ] = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    as_html: AsHtml = False,
    yards: Annotated[bool, typer.Option("--yards", help="Give positions in yards.")] = False,
    language: Language = "en",
) -> None:
    """Print a roll's defect map and grade, whether or not the daemon runs."""
    form = _form(json=as_json, csv=as_csv, html=as_html)
    from edged.config import load_config
    from edged.report import render
    from edged.report.records import open_report, regraded

    settings = load_config(config, check_recordings=False)
    with open_report(settings, roll, number, revision, waits=True) as (graded, archive):
        others = [n for n in archive.numbers(graded.roll.id) if n != graded.roll.number]
    if others:
        choices = ", ".join(f"--number {other}" for other in others)
        complain(f"Other rolls have the id {graded.roll.id} too. To see them, use {choices}.")
    graded = regraded(graded, settings) if regrade else graded
    write = partial(render.as_html, language=language) if as_html else getattr(render, f"as_{form}")
    print(write(graded, "yards" if yards else graded.rules.unit))


def rolls(
    config: ConfigPath,
    first: FirstDay = None,
    last: LastDay = None,
    roll: Text = None,
    article: Text = None,
    order: Text = None,
    grade: Annotated[
        Literal["pass", "fail", "incomplete"] | None, typer.Option(help="Only this grade.")
    ] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List the ended rolls, by the day on which they ended."""
    form = _form(json=as_json, csv=as_csv)
    _check_days(first, last)
    from edged.config import load_config
    from edged.report import listing
    from edged.report.records import open_archive

    settings = load_config(config, check_recordings=False)
    days = first and first.date(), last and last.date() + timedelta(1)
    with open_archive(settings, waits=True) as archive:
        found = archive.summaries(*listing.times_between(settings.calendar, *days))
    found = listing.matching(found, roll=roll, article=article, order=order, grade=grade)
    if form == "text" and not found:
        complain("No ended roll matches.")
    else:
        print(listing.written(found, form, settings.calendar))


def shifts(
    config: ConfigPath,
    first: FirstDay = None,
    last: LastDay = None,
    shift: Annotated[str | None, typer.Option(metavar="NAME", help="Only this shift.")] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    as_html: AsHtml = False,
    language: Language = "en",
) -> None:
    """Print metres, time, stops and defects for each shift. Today's by default."""
    form = _form(json=as_json, csv=as_csv, html=as_html)
    _check_days(first, last)
    from edged.config import load_config
    from edged.report.records import open_archive
    from edged.report.shifts import ShiftReport, labels_of, period_at, periods

    settings = load_config(config, check_recordings=False)
    calendar = settings.calendar
    if shift not in (None, *(names := [each.name for each in calendar.shifts])):
        raise typer.BadParameter(f"calendar.shifts has: {', '.join(names) or 'none'}")
    last_day = last.date() if last else period_at(calendar, datetime.now(UTC)).day
    first_day = first.date() if first else last_day
    chosen = [it for it in periods(calendar, first_day, last_day) if shift in (None, it.shift)]
    with open_archive(settings, waits=True) as archive:
        parts = [(labels_of(period), archive.amounts(*period.minutes)) for period in chosen]
    title = f"{settings.loom}, {first_day} to {last_day}"
    table = ShiftReport.of(title, parts, "date", "shift")
    print(table.as_html(language) if as_html else getattr(table, f"as_{form}")())
