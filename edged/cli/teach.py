from pathlib import Path
from typing import Annotated

import typer

from edged.cli.arguments import (
    ImagePaths,
    MethodName,
    MethodSettings,
    MmPerLine,
    MmPerPixel,
    ModelDir,
    ProviderName,
    SmallestMm,
)
from edged.cli.shared import method_options, open_network
from edged.text import printable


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
    from edged.stills.batch import list_images
    from edged.stills.teaching import teach_from_files
    from edged.stills.visibility import TOO_COARSE, visibility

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
