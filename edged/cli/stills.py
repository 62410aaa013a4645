"""Commands for still pictures."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edged.cli.shared import (
    ImagePaths,
    JsonLines,
    MethodName,
    MethodSettings,
    MmPerLine,
    MmPerPixel,
    ModelDir,
    ProviderName,
    SmallestMm,
    complain,
    method_options,
    open_network,
)
from edged.errors import EdgedError
from edged.util.text import printable

if TYPE_CHECKING:
    from edged.tools.stills.batch import Page
    from edged.tools.stills.result import Result


def inspect(
    paths: ImagePaths,
    as_json: JsonLines = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write masks and overlays here.")
    ] = None,
    style: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A style from `edged teach`.")
    ] = None,
    examples: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Name defects after pictures in DIR/NAME/.")
    ] = None,
    method: MethodName = None,
    method_settings: MethodSettings = None,
    model: ModelDir = None,
    mm_per_pixel: MmPerPixel = 0.2,
    smallest_defect_mm: SmallestMm = 1.0,
    provider: ProviderName = "auto",
) -> None:
    """Find the defects in still images, each on its own."""
    from edged.detect.settings import Settings
    from edged.detect.style.file import load_style
    from edged.tools.stills.batch import for_each_image, list_images
    from edged.tools.stills.examples import namer_from
    from edged.tools.stills.picture import inspect_picture
    from edged.tools.stills.result import write_pictures
    from edged.util.arrays import Pixels

    options = method_options(method, method_settings)
    settings = Settings(mm_per_pixel, mm_per_pixel, smallest_defect_mm, method=options)
    files, network = list_images(paths), open_network(provider, model)
    wanted = options if method or method_settings else None
    taught = load_style(style, network.name, wanted).style if style else None
    owners = {file.stem: file for file in reversed(files)}
    if out:
        out.mkdir(parents=True, exist_ok=True)

    look = partial(inspect_picture, network=network, settings=settings, taught=taught)
    namer = namer_from(examples, look, mm_per_pixel, complain) if examples else None

    def work(page: "Page", pixels: Pixels) -> "Result":
        result = look(pixels)
        if out and owners[page.file.stem] == page.file:
            write_pictures(out, page.stem, pixels, result)
        return replace(result, mask=result.mask[:0])  # It would only slow the way back.

    failed = False
    for page, result in for_each_image(files, work, "Inspecting", network.provider == "cpu"):
        if isinstance(result, EdgedError):
            failed = complain(result)
            continue
        names = [namer.name(it.look(mm_per_pixel)) for it in result.defects] if namer else None
        print((_as_json if as_json else _as_text)(page, result, names), flush=True)
        for rows in result.blank_rows:
            complain(f"{page}: rows {rows[0]} to {rows[-1]} are blank, and were not inspected")
        if out and (owner := owners[page.file.stem]) != page.file:
            failed = complain(f"{page}: its pictures would replace those of {owner}; rename one")
    raise typer.Exit(int(failed))


def _as_json(page: "Page", result: "Result", names: list[str | None] | None) -> str:
    defects: list[dict[str, object]] = [
        {
            "box": [defect.box.left, defect.box.top, defect.box.width, defect.box.length],
            "score": defect.score,
            "kind": defect.kind,
        }
        for defect in result.defects
    ]
    for defect, name in zip(defects, names or (), strict=False):
        defect["name"] = name
    line = {"image": str(page.file), "score": result.score, "defects": defects}
    if page.number:
        line["page"] = page.number
    if result.blank_rows:
        line["blank_rows"] = [[rows[0], rows[-1]] for rows in result.blank_rows]
    if result.matches_style is not None:
        line["matches_style"] = result.matches_style
    return json.dumps(line)


def _as_text(page: "Page", result: "Result", names: list[str | None] | None) -> str:
    count = len(result.defects)
    verdict = {0: "clean", 1: "1 defect"}.get(count, f"{count} defects")
    if result.matches_style is False:
        verdict += " (unlike the style, so inspected untaught)"
    return "\n".join(
        [f"{printable(str(page))}: {verdict}, score {int(result.score * 100) / 100:.2f}"]
        + [
            f"  {each.kind:<4} {each.box.width} x {each.box.length} px "
            f"at x {each.box.left}, y {each.box.top}, score {each.score:.2f}"
            + (f": {printable(name)}" if name else "")
            for each, name in zip(result.defects, names or [None] * count, strict=True)
        ]
    )


def teach(
    paths: ImagePaths,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The style file to write.")],
    mm_per_pixel: MmPerPixel = 0.2,
    mm_per_line: MmPerLine = None,
    smallest_defect_mm: SmallestMm = 1.0,
    method: MethodName = None,
    method_settings: MethodSettings = None,
    model: ModelDir = None,
    provider: ProviderName = "auto",
    accept_lanes: Annotated[
        bool,
        typer.Option("--accept-lanes", help="Accept strong lanes that every image has."),
    ] = False,
) -> None:
    """Learn a style from images of good cloth."""
    from edged.detect.settings import Settings
    from edged.detect.style.file import save_style
    from edged.tools.stills.batch import list_images
    from edged.tools.stills.teaching import teach_from_files
    from edged.tools.stills.visibility import TOO_COARSE, visibility

    scale = mm_per_pixel, mm_per_line or mm_per_pixel, smallest_defect_mm
    settings = Settings(*scale, method=method_options(method, method_settings))
    network = open_network(provider, model)
    taught = teach_from_files(list_images(paths), network, settings, accept_lanes)
    style, used, columns = taught.style, taught.pictures, taught.columns
    out.parent.mkdir(parents=True, exist_ok=True)
    save_style(out, style, settings)
    cloth = "plain" if style.weave.pattern is None else "patterned"
    print(printable(f"{out}: {cloth} cloth, taught from {used} image{'s' * (used > 1)}"))
    for mark in style.lanes.marks:
        if mark.peaks.get("texture"):  # The others are the margins of lanes.
            print(f"  Accepted, since every image has it: {mark.describe(mm_per_pixel)}")
    for mark in taught.unconfirmed:
        print(
            f"  Not accepted, since it may be a broken end: {mark.describe(mm_per_pixel)}. "
            "If the cloth is good there, teach again with --accept-lanes."
        )
    assert style.weave.swatch is not None
    print(f"  {(seen := visibility(style.weave.swatch, columns, network, settings, style))}")
    if seen.too_coarse:
        print(f"  {TOO_COARSE}")
