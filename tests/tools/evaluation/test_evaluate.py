import base64
import json
import shutil
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from edged.errors import EdgedError
from edged.quality.tracker import Box
from edged.simulator import Cloth, Fault, Loom
from edged.tools.evaluation.labelled import read_cases, read_fabrics
from edged.tools.evaluation.metrics import Outcome, compare
from edged.tools.evaluation.plots import precision_recall, roc, write_plots
from edged.tools.evaluation.sheet import (
    MOST_SHOWN,
    REPORT_RGB,
    TRUTH_RGB,
    Sheet,
    mistake_in,
    outlined_png,
    window_on,
)
from edged.tools.stills.result import Result, Spotted
from tests.support.daemon import edged, save

HOLED = Loom(Cloth(width=256, seed=2), faults=[Fault("hole", 120, 120, 24, 24)])
ODD = "<b>&ñ\x1b"


@pytest.fixture
def category(tmp_path):
    folder = tmp_path / "carpet"
    for kind, first in (("hole", 0), (ODD, 600)):
        save(folder / "test" / kind / "000.png", HOLED.lines(first, 192))
        mask = HOLED.truth(0, 192).astype(np.uint8) * 255
        save(folder / "ground_truth" / kind / "000_mask.png", mask)
    save(folder / "test/good/000.png", HOLED.lines(300, 192))
    save(folder / "test/good/001.png", HOLED.lines(40, 192))
    save(folder / "train/good/000.png", HOLED.lines(900, 256))
    return folder


def elements(path, tag):
    return ElementTree.parse(path).findall(f".//{{*}}{tag}")


def texts(path):
    return [each.text for each in elements(path, "text")]


def colours(png):
    picture = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    return {rgb for rgb in (TRUTH_RGB, REPORT_RGB) if (picture == rgb).all(axis=2).any()}


def outcome(score, defective):
    return Outcome("a", "hole" if defective else None, score, score >= 1, False, False, (0,) * 4)


def test_an_mvtec_category_is_taught_scored_and_pictured(category, tmp_path):
    done = edged("evaluate", category, "--taught", "--json", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert summary["missed_images"] == [f"{ODD}/000.png"]
    assert summary["flagged_images"] == ["good/001.png"]
    assert (summary["by_type"]["hole"]["found"], summary["inspected_with_a_style"]) == (1, 4)
    assert "megapixels_per_second" not in summary
    sheet = tmp_path / "out/wlrr.worst.svg"
    assert {"<b>&ñ\\x1b/000.png", "good/001.png"} <= set(texts(sheet))
    crops = [base64.b64decode(each.get("href").split(",")[1]) for each in elements(sheet, "image")]
    assert [colours(crop) for crop in crops] == [{TRUTH_RGB}, {REPORT_RGB}]
    assert f"{summary['image_auroc']:.3f}" in texts(tmp_path / "out/roc.svg")


def test_several_methods_share_a_table_and_the_plots(category, tmp_path):
    (category / "test/good/002.png").write_text("not a picture")
    done = edged("evaluate", category, "--method", "fourier,wlrr", "--out", tmp_path)
    assert done.returncode == 1
    assert [line.split(":")[0] for line in done.stderr.splitlines()] == ["fourier", "wlrr"]
    table = [line.split() for line in done.stdout.splitlines()]
    assert [row[0] for row in table] == ["method", "fourier", "wlrr"]
    assert table[2][1:3] == ["1/2", "1/2"]
    assert table[1][1:-1] != table[2][1:-1]
    for plot in ("roc.svg", "precision-recall.svg"):
        assert {"fourier", "wlrr"} <= set(texts(tmp_path / plot))
    assert (tmp_path / "fourier.worst.svg").exists()
    done = edged("evaluate", category, "--method", "fourier", "--method", "wlrr,fourier", "--json")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["method"] for line in lines] == ["fourier", "wlrr"]
    assert all(line["megapixels_per_second"] > 0 for line in lines)


def test_an_unknown_method_is_bad_usage(tmp_path):
    done = edged("evaluate", tmp_path, "--method", "wlrr,furier")
    assert (done.returncode, "'furier'" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("removed", "named"),
    [
        ("ground_truth/hole", r"ground_truth/hole: lacks 000_mask\.png"),
        ("ground_truth", r"ground_truth/.*lacks 000_mask\.png"),
        ("test", "test: no images to test"),
        ("train", "train/good: no images to teach from"),
        ("", "no such folder"),
    ],
)
def test_a_near_miss_layout_names_what_is_missing(category, removed, named):
    shutil.rmtree(category / removed)
    with pytest.raises(EdgedError, match=named):
        _ = read_cases(category), read_fabrics(category)


def test_no_image_or_category_is_passed_over_in_silence(category):
    shutil.copytree(category, category.with_name("grid"))
    with pytest.raises(EdgedError, match=r"\(carpet, grid\)\. Evaluate one at a time"):
        read_cases(category.parent)
    shutil.copy(category / "test/good/000.png", category / "test")
    with pytest.raises(EdgedError, match="outside any type's folder"):
        read_cases(category)


@pytest.mark.parametrize("seed", range(10))
def test_curves_follow_their_definitions_with_ties(seed):
    random = np.random.default_rng(seed)
    labels = np.arange(30) < random.integers(1, 29)
    scores = (random.integers(0, 6, 30) + labels) / 4
    outcomes = list(map(outcome, scores, labels))
    curve = roc(outcomes)
    alarms, hits = np.transpose(curve.points)
    assert np.trapezoid(hits, alarms) == pytest.approx(curve.area, abs=1e-5)
    assert curve.operating in curve.points
    curve = precision_recall(outcomes)
    average = np.mean([labels[scores >= score].mean() for score in scores[labels]])
    recall, precision = np.transpose(curve.points)
    assert [curve.area, np.trapezoid(precision, recall)] == pytest.approx([average] * 2)
    assert curve.operating == ((scores[labels] >= 1).mean(), labels[scores >= 1].mean())


def test_plots_show_only_what_has_a_value(tmp_path):
    write_plots(tmp_path, "set", {"wlrr": [outcome(0.5, True), outcome(0.2, False)]})
    for plot, dots in (("roc.svg", 1), ("precision-recall.svg", 0)):
        assert len(elements(tmp_path / plot, "circle[@class='operating']")) == dots
    write_plots(tmp_path, "set", {"wlrr": [outcome(2, True)]})
    assert "A curve needs both clean and defective images." in texts(tmp_path / "roc.svg")


def test_the_sheet_keeps_only_the_worst():
    sheet, pixels, empty = Sheet(), np.full((40, 40), 9000, np.uint16), np.zeros((40, 40), bool)
    for number in np.random.default_rng(0).permutation(40).tolist():
        miss = Result(number / 100, [], empty)
        sheet.add(mistake_in(compare(str(number), "hole", miss, ~empty), pixels, miss, ~empty))
        alarm = Result(1 + number, [Spotted(Box(0, 0, 40, 40), 1 + number, "spot")], ~empty)
        sheet.add(mistake_in(compare(str(number), None, alarm, empty), pixels, alarm, empty))
    assert [int(each.name) for each in sheet.misses.shown] == list(range(MOST_SHOWN))
    assert [39 - int(each.name) for each in sheet.alarms.shown] == list(range(MOST_SHOWN))
    assert (sheet.misses.count, sheet.alarms.count) == (40, 40)


@pytest.mark.parametrize("seed", range(20))
def test_a_crop_always_shows_some_of_the_defect(seed):
    random = np.random.default_rng(seed)
    truth = np.zeros(random.choice([32, 256, 2000], 2), bool)
    for _ in range(random.integers(1, 4)):
        (top, left), (length, width) = random.integers(truth.shape), random.choice([1, 9, 3000], 2)
        truth[top : top + length, left : left + width] = True
    png = outlined_png(np.zeros(truth.shape, np.uint8), truth, truth & False, window_on(truth))
    assert colours(png) == {TRUTH_RGB}


def test_a_set_with_labels_and_no_masks_is_scored_by_shape(tmp_path):
    end = Loom(Cloth(width=256, seed=2), faults=[Fault("broken_end", 120, 0, 5, 300)])
    for name, loom in {
        "01-1_missing-end_cam2": end,
        "01-2_Missing End_cam2": HOLED,
        "01-3_double-pick_cam2": end,
        "01-4_oil_cam2": HOLED,
    }.items():
        save(tmp_path / "defective" / f"{name}.png", loom.lines(0, 256))
    save(tmp_path / "clean/good.png", HOLED.lines(300, 192))
    done = edged("evaluate", tmp_path, "--json")
    summary = json.loads(done.stdout)
    found = {name: row["found"] for name, row in summary["by_type"].items()}
    assert found == {"missing-end": 1, "Missing End": 0, "double-pick": 0, "oil": 1}
    assert (summary["flagged"], summary["pixel"]["f"], done.returncode) == (0, None, 0)


def test_a_refused_image_counts_as_missed_or_flagged(tmp_path):
    for name in ("clean/a.png", "defective/b.png"):
        save(tmp_path / name, np.zeros((64, 64), np.uint8))
    done = edged("evaluate", tmp_path, "--json", "--out", tmp_path / "out")
    summary = json.loads(done.stdout)
    assert (summary["missed_images"], summary["flagged_images"]) == (["b.png"], ["a.png"])
    assert (sorted(summary["refused_images"]), summary["image_auroc"]) == (["a.png", "b.png"], 0)
    assert (done.returncode, done.stderr.count("blank")) == (1, 2)
