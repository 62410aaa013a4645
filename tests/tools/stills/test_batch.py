"""Many files are shared out among processes. On one core they are not."""

import json
import os

import pytest
import tifffile

from edged.simulator import Cloth, Fault, Loom
from tests.support.daemon import edged, save

HOLED = Loom(Cloth(width=192, seed=2), faults=[Fault("hole", 80, 80, 24, 24)])


def on_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@pytest.fixture
def labelled(tmp_path):
    for number in range(16):
        save(tmp_path / f"set/clean/{number}.png", HOLED.lines(300 + 200 * number, 160))
    save(tmp_path / "set/clean/3-holed.png", HOLED.lines(0, 160))
    (tmp_path / "set/clean/5-damaged.png").write_bytes(b"\x89PNG")
    save(tmp_path / "set/defective/hole_1.png", HOLED.lines(0, 160))
    save(tmp_path / "set/defective/hole_2.png", HOLED.lines(300, 160))
    return tmp_path / "set"


def test_inspect_says_the_same_in_the_same_order(labelled):
    pages = [HOLED.lines(first, 160) for first in (300, 0)]
    tifffile.imwrite(labelled / "clean/7-pages.tif", pages, photometric="minisblack")
    words = "inspect", labelled / "clean", "--json"
    shared, alone = edged(*words), edged(*words, preexec_fn=on_one_core)
    assert (shared.returncode, shared.stdout, shared.stderr) == (1, alone.stdout, alone.stderr)
    lines = [json.loads(line) for line in shared.stdout.splitlines()]
    assert len(lines) == 19
    assert [bool(line["defects"]) for line in lines if "page" in line] == [False, True]
    assert "5-damaged.png" in shared.stderr


def test_evaluate_gives_the_same_figures_and_sheet(labelled, tmp_path):
    words = "evaluate", labelled, "--json", "--out"
    shared = edged(*words, tmp_path / "shared")
    alone = edged(*words, tmp_path / "alone", preexec_fn=on_one_core)
    assert (shared.returncode, shared.stdout, shared.stderr) == (1, alone.stdout, alone.stderr)
    sheet, other = ((tmp_path / it / "wlrr.worst.svg").read_text() for it in ("shared", "alone"))
    assert sheet == other
    assert "3-holed.png" in sheet
    assert "hole_2.png" in sheet
