import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edged.cli.arguments import (
    ImagePaths,
    JsonLines,
    MethodName,
    MethodSettings,
    MmPerPixel,
    ModelDir,
    ProviderName,
    SmallestMm,
)
from edged.cli.shared import complain, method_options, open_network
from edged.errors import EdgedError
from edged.text import printable

if TYPE_CHECKING:
    from edged.stills.result import Result


def inspect(
    paths: ImagePaths,
    as_json: JsonLines = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write masks and overlays here.")
    ] = None,
    style: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A style from `edged teach`.")
    ] = None,
    method: MethodName = None,
    method_settings: MethodSettings = None,
    model: ModelDir = None,
    mm_per_pixel: MmPerPixel = 0.2,
    smallest_defect_mm: SmallestMm = 1.0,
    provider: ProviderName = "auto",
) -> None:
    """Find the defects in still images, each on its own."""
    from edged.arrays import Pixels
    from edged.detect.settings import Settings
    from edged.detect.style.file import load_style
    from edged.stills.batch import for_each_image, list_images
    from edged.stills.overlay import write_pictures
    from edged.stills.picture import inspect_picture

    options = method_options(method, method_settings)
    settings = Settings(mm_per_pixel, mm_per_pixel, smallest_defect_mm, method=options)
    files, network = list_images(paths), open_network(provider, model)
    wanted = options if method or method_settings else None
    taught = load_style(style, network.name, wanted).style if style else None
    owners = {file.stem: file for file in reversed(files)}
    if out:
        out.mkdir(parents=True, exist_ok=True)

    def work(file: Path, pixels: Pixels) -> "Result":
        result = inspect_picture(pixels, network, settings, taught)
        if out and owners[file.stem] == file:
            write_pictures(out, file.stem, pixels, result)
        return result

    failed = False
    for file, result in for_each_image(files, work, "Inspecting"):
        if isinstance(result, EdgedError):
            failed = complain(result)
            continue
        print(_as_json(file, result) if as_json else _as_text(file, result), flush=True)
        if out and (owner := owners[file.stem]) != file:
            failed = complain(f"{file}: its pictures would replace those of {owner}; rename one")
    raise typer.Exit(int(failed))


def _as_json(file: Path, result: "Result") -> str:
    defects = [
        {
            "box": [defect.box.left, defect.box.top, defect.box.width, defect.box.length],
            "score": defect.score,
            "kind": defect.kind,
        }
        for defect in result.defects
    ]
    line = {"image": str(file), "score": result.score, "defects": defects}
    if result.matches_style is not None:
        line["matches_style"] = result.matches_style
    return json.dumps(line)


def _as_text(file: Path, result: "Result") -> str:
    count = len(result.defects)
    verdict = {0: "clean", 1: "1 defect"}.get(count, f"{count} defects")
    if result.matches_style is False:
        verdict += " (unlike the style, so inspected untaught)"
    return "\n".join(
        [f"{printable(str(file))}: {verdict}, score {int(result.score * 100) / 100:.2f}"]
        + [
            f"  {each.kind:<4} {each.box.width} x {each.box.length} px "
            f"at x {each.box.left}, y {each.box.top}, score {each.score:.2f}"
            for each in result.defects
        ]
    )
