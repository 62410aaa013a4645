"""Each method, through each way in."""

import json

import numpy as np
import pytest

import edged as api
from edged.detect.methods import DEFAULT, NAMES, Options
from edged.detect.settings import Settings
from edged.detect.style.file import load_style
from edged.simulator import Cloth, Fault, Loom
from edged.tools.evaluation.metrics import finds
from tests.support.daemon import edged, journal, replay, save, write_config
from tests.support.rolls import overlaps, play

PUBLISHED = [name for name in NAMES if name != DEFAULT]
LOOM = Loom(Cloth("twill", 256, seed=1), faults=[Fault("hole", 120, 90, 28, 28)])
PICTURE, TRUTH = LOOM.lines(0, 203)[:, :251], LOOM.truth(0, 203)[:, :251]
HOLE = Fault("hole", 150, 560, 28, 28)
ROLL = Loom(Cloth("twill", 320, seed=1), faults=[HOLE])


@pytest.mark.sampled(2)
@pytest.mark.parametrize("method", NAMES)
def test_the_command_and_the_api_agree_and_find_a_hole(tmp_path, method):
    result = api.inspect(PICTURE, method)
    assert finds(result.defects[0].box, TRUTH)
    assert result.mask.shape == PICTURE.shape
    line = edged("inspect", save(tmp_path / "a.png", PICTURE), "--json", "--method", method).stdout
    assert json.loads(line)["score"] == pytest.approx(result.score, abs=0.02)


@pytest.mark.parametrize("method", [*map(Options, PUBLISHED), Options(fuse_derf=True)], ids=str)
@pytest.mark.long
def test_running_cloth_gives_the_hole_and_little_else(method):
    defects = play(ROLL, 768, Settings(method=method)).defects
    assert any(overlaps(defect, HOLE) for defect in defects)
    assert len(defects) <= 2


def test_the_daemon_runs_a_method_at_its_calibrated_threshold(tmp_path):
    roll = save(tmp_path / "roll.png", ROLL.lines(0, 768))
    config = write_config(tmp_path, replay(roll), inspection={"method": "dictionary"})
    assert edged("run", config).returncode == 0
    assert [d["y_mm"] for d in journal(config, "defect", "closed")] == [pytest.approx(112, abs=3)]
    taught = load_style(tmp_path / "state/styles/taught-1.style").style
    assert taught.weave.method == Options("dictionary")
    assert 1 <= taught.learned["dictionary"]["k"] <= 16
    # The style of another method is left on the shelf, and a new one is taught.
    assert edged("run", write_config(tmp_path, replay(roll))).returncode == 0
    assert "method dictionary, not wlrr" in journal(config, "alarm", "raised")[0]["message"]
    assert (tmp_path / "state/styles/taught-1.style").exists()


@pytest.mark.parametrize(
    ("method", "setting"),
    [
        ("wlrr", {"fuse_derf": True}),
        ("lrr", {"layer": "conv1_1"}),
        ("lrr", {"features": "derf"}),
        ("lrr", {"block_px": 8}),
        ("lrr", {"dimensions": 4}),
        ("lrr", {"sparsity": 0.5}),
        ("lrr", {"M": 4}),
        ("lrr", {"lambda": 0.5}),
        ("fourier", {"c": 9}),
        ("dictionary", {"k": 16}),
    ],
)
def test_each_setting_changes_the_result(method, setting):
    assert api.inspect(PICTURE, method, **setting).score != api.inspect(PICTURE, method).score


def test_a_style_brings_its_method_and_refuses_another(tmp_path):
    good, style = save(tmp_path / "good.png", LOOM.lines(1000, 512)), tmp_path / "a.style"
    assert edged("teach", good, "--out", style, "--method", "fourier").returncode == 0
    result = api.inspect(PICTURE, style=style)
    assert result.matches_style
    assert [finds(defect.box, TRUTH) for defect in result.defects] == [True]
    with pytest.raises(api.EdgedError, match="method fourier, not wlrr"):
        api.inspect(PICTURE, "wlrr", style=style)


def test_arrays_of_any_usual_kind_give_one_result_and_others_a_message():
    score = api.inspect(PICTURE).score
    for same in (PICTURE / 255, np.dstack([PICTURE] * 4), PICTURE[..., None], PICTURE.T.copy().T):
        assert api.inspect(same).score == pytest.approx(score, rel=0.01)
    for bad in (PICTURE * 1.0, PICTURE.astype(int), PICTURE[0], np.full((64, 64), np.nan)):
        with pytest.raises(api.EdgedError, match="An image is"):
            api.inspect(bad)


@pytest.mark.parametrize("words", [["--method", "svm"], ["--set", "k=99"], ["--set", "kk"]])
def test_a_bad_method_or_setting_is_bad_usage(tmp_path, words):
    done = edged("inspect", save(tmp_path / "a.png", PICTURE), *words)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
