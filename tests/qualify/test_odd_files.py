"""Files that are easy to misread, from the folder `files` beside the sets of cloth."""

import json
import os
from pathlib import Path

import pytest

from tests.images.test_forms import inspected
from tests.support.daemon import edged, journal, write_config

FILES = Path(os.environ["CLOTH"]).resolve().parent / "files"
SPOT = pytest.approx([189, 119, 23, 23], abs=1)


def spots(name):
    lines, notes = inspected(FILES / name)
    assert all(
        it["kind"] == "spot" and it["box"] == SPOT for line in lines for it in line["defects"]
    )
    return [len(line["defects"]) for line in lines], notes


@pytest.mark.parametrize(
    "name", ["planar-16", "min-is-white-16", "lzma", "tiles-48", "jpeg2000", "alpha-0"]
)
def test_a_tiff_has_the_spot(name):
    assert spots(f"{name}.tif") == ([1], "")


def test_pages_folders_and_blank_rows():
    assert spots("five-pages.tif") == ([0, 0, 0, 1, 0], "")
    assert spots("folder") == ([0, 1, 1], "")
    counts, notes = spots("part-filled.png")
    assert (counts, "rows 192 to 319" in notes) == ([1], True)


def test_masks_of_classes():
    assert json.loads(edged("evaluate", FILES / "class-masks", "--json").stdout)["found"] == 1


@pytest.mark.parametrize(
    ("kind", "name", "defects"),
    [
        ("replay", "mono12", []),
        ("opencv", "longer-sound.mkv", []),
        # Its pages are not one cloth, so the weave breaks between them.
        ("replay", "five-pages.tif", ["weft", "weft", "weft", "spot", "weft"]),
    ],
)
def test_a_run(tmp_path, kind, name, defects):
    camera = {"type": kind, "path": str(FILES / name), "mm_per_pixel": 0.2, "mm_per_line": 0.2}
    config = write_config(tmp_path, camera)
    assert edged("run", config).returncode == 0
    assert [it["kind"] for it in journal(config, "defect", "open")] == defects
