import json

import cv2
import numpy as np
import pytest

from edged.quality.tracker import Box
from edged.simulator import Cloth, Fault, Loom
from edged.tools.evaluation.metrics import auroc, finds
from tests.support.daemon import edged, save

HOLED = Loom(Cloth(width=400, seed=2), faults=[Fault("hole", 200, 120, 24, 24)])


def test_the_same_picture_gives_the_same_answer_in_any_format(tmp_path):
    grey = HOLED.lines(0, 250)
    colour = np.dstack([grey] * 3)
    cv2.imwrite(str(tmp_path / "alpha.png"), np.dstack([colour, np.full_like(grey, 255)]))
    for name, pixels in {
        "grey.png": grey,
        "bitmap.bmp": grey,
        "colour.tif": colour,
        "deep.png": grey.astype(np.uint16) * 257,
        "twelve.tiff": grey.astype(np.uint16) * 16,
        "lossy.jpg": grey,
    }.items():
        save(tmp_path / name, pixels)
    done = edged("inspect", tmp_path, "--json", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    results = {line.pop("image"): line for line in map(json.loads, done.stdout.splitlines())}
    lossy, exact = results.pop(str(tmp_path / "lossy.jpg")), list(results.values())
    assert exact == [exact[0]] * 6
    [defect] = exact[0]["defects"]
    assert np.allclose(lossy["defects"][0]["box"], defect["box"], atol=2)
    mask = cv2.imread(str(tmp_path / "out" / "grey.mask.png"), cv2.IMREAD_UNCHANGED)
    assert list(cv2.boundingRect(mask)) == defect["box"]
    assert (mask[HOLED.truth(0, 250)] == 255).mean() > 0.9
    assert cv2.imread(str(tmp_path / "out" / "grey.overlay.png")).shape == (250, 400, 3)


def test_bad_images_are_named_and_the_rest_still_run(tmp_path):
    (tmp_path / "text.png").write_text("not a picture")
    (tmp_path / "empty").mkdir()
    save(tmp_path / "blank.png", np.full((200, 200), 90, np.uint8))
    save(tmp_path / "tiny.png", HOLED.lines(0, 8))
    good = save(tmp_path / "good.png", HOLED.lines(300, 200))
    names = "text.png", "blank.png", "tiny.png", "absent.png", "empty"
    done = edged("inspect", *(tmp_path / name for name in names), good, "--json")
    assert done.returncode == 1
    complaints = done.stderr.splitlines()
    assert all(name in line for name, line in zip(names, complaints, strict=True))
    assert "blank:" in complaints[1]
    assert "too small" in complaints[2]
    result = json.loads(done.stdout)
    assert 0 < result["score"] < 1
    assert result["defects"] == []


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    ("level", "cause"), [(3, "dark"), (120, "featureless"), (254, "overexposed")]
)
def test_sensor_noise_alone_is_not_clean_cloth(level, cause, tmp_path):
    noise = np.random.default_rng(0).normal(level, 1, (256, 256)).clip(0, 255).astype(np.uint8)
    path = save(tmp_path / "a.png", noise)
    for done in (edged("inspect", path), edged("teach", path, "--out", tmp_path / "a.style")):
        assert (done.returncode, done.stdout, cause in done.stderr) == (1, "", True)


def test_two_files_of_one_name_do_not_overwrite_each_others_pictures(tmp_path):
    files = [save(tmp_path / f"{n}" / "a.png", HOLED.lines(n, 200)) for n in (0, 300)]
    done = edged("inspect", *files, "--out", tmp_path)
    assert done.returncode == 1
    assert "would replace" in done.stderr
    assert cv2.imread(str(tmp_path / "a.mask.png")).any()


def test_evaluate_counts_by_type(tmp_path):
    for name, first in (("1_hole_a", 0), ("2_unseen_a", 600)):
        save(tmp_path / "defective" / f"{name}.png", HOLED.lines(first, 200))
        save(tmp_path / "masks" / f"{name}.png", HOLED.truth(0, 200).astype(np.uint8) * 255)
    save(tmp_path / "clean" / "good.png", HOLED.lines(300, 200))
    save(tmp_path / "clean" / "mislabelled.png", HOLED.lines(40, 200))
    summary = json.loads(edged("evaluate", tmp_path, "--json").stdout)
    assert (summary["found"], summary["defective"], summary["flagged"]) == (1, 2, 1)
    assert summary["missed_images"] == ["2_unseen_a.png"]
    assert summary["by_type"]["hole"]["pixel"]["f"] > 0.6
    assert summary["pixel"]["tpr"] == pytest.approx(0.5, abs=0.02)
    assert "Found 1 of 2" in edged("evaluate", tmp_path).stdout


def test_auroc_and_found_follow_their_definitions():
    assert auroc([3, 2, 1], [2, 0]) == pytest.approx(4.5 / 6)
    truth = np.zeros((300, 300), bool)
    truth[100:108, 100:108] = True
    assert finds(Box(123, 100, 130, 108), truth)
    assert not finds(Box(124, 100, 130, 108), truth)
    assert finds(Box(0, 0, 160, 160), truth)
    assert not finds(Box(0, 0, 160, 161), truth)
