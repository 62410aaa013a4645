"""Nothing that would stop the loom is learned as good without a person's word."""

from dataclasses import replace

import numpy as np
import pytest

from edged.detect.detector import own_scores
from edged.detect.prepare.tile import prepare
from edged.detect.settings import Settings
from edged.detect.style.file import load_style
from edged.detect.style.learning import learn, settle
from edged.simulator import Fault
from edged.tools.stills.picture import cut
from edged.tools.stills.teaching import teach
from tests.support.daemon import edged, journal, replay, running, save, until, write_config
from tests.support.rolls import MM, backlit, network, overlaps, replayed

EDGE = 64


def end_at(x, y, length, contrast=1):
    return Fault("broken_end", x, y, 5, length, contrast)


def as_bytes(pixels):
    return np.rint(pixels).clip(0, 255).astype(np.uint8)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("x", [EDGE + 70, EDGE + 26, 576 - 75])
def test_an_end_near_the_edge_that_was_broken_while_teaching_is_seen_when_it_breaks_again(x):
    again = end_at(x, 2400, 800)
    defects = replayed(backlit(3400, faults=[end_at(x, 0, 1000), again])).defects
    assert (defects[-1].kind, overlaps(defects[-1], again, EDGE)) == ("warp", True)
    assert defects[-1].length_mm == pytest.approx(800 * MM, abs=30)
    assert all(each.y_mm < 1000 * MM for each in defects[:-1])


@pytest.mark.sampled(1)
@pytest.mark.parametrize("fault", ["broken", "faint"])
def test_a_line_that_all_pictures_share_needs_a_persons_word(fault):
    pixels = backlit(3000, faults=[end_at(300, 0, 3000)] * (fault == "broken"))
    pixels[:, 300:305] *= 0.93 if fault == "faint" else 1
    pictures = [cut(as_bytes(pixels[y : y + 512])) for y in (0, 600, 1200)]
    taught = teach(pictures, network(), Settings())
    assert [mark for mark in taught.style.lanes.marks if mark.lines is None] == []
    assert len(taught.unconfirmed) == 1
    assert replayed(pixels[1800:], style=taught.style).stops == ["warp"]
    confirmed = teach(pictures, network(), Settings(), accept_lanes=True).style
    assert replayed(pixels[1800:], style=confirmed).defects == []


@pytest.mark.long
def test_an_accepted_lane_is_only_as_wide_as_its_mark(tmp_path):
    pixels = backlit(900, faults=[end_at(300, 0, 900)])
    files = [save(tmp_path / f"{y}.png", as_bytes(pixels[y : y + 256])) for y in (0, 300, 600)]
    assert "--accept-lanes" in edged("teach", *files, "--out", tmp_path / "a.style").stdout
    done = edged("teach", *files, "--out", tmp_path / "a.style", "--accept-lanes")
    assert done.stdout.count("Accepted") == 1
    beside = end_at(335, 600, 700)
    pixels = backlit(1500, faults=[end_at(300, 0, 1500), beside])
    [defect] = replayed(pixels, style=load_style(tmp_path / "a.style").style).defects
    assert (defect.kind, overlaps(defect, beside, EDGE)) == ("warp", True)


def test_a_lane_that_this_camera_does_not_show_hides_nothing():
    dirty = backlit(900, faults=[end_at(300, 0, 900)])
    pictures = [cut(as_bytes(dirty[y : y + 256])) for y in (0, 300, 600)]
    style = teach(pictures, network(), Settings(), accept_lanes=True).style
    assert replayed(backlit(1500, faults=[end_at(300, 600, 700)]), style=style).stops == ["warp"]


@pytest.mark.long
def test_a_lane_stays_with_its_camera_and_out_of_the_style(tmp_path):
    roll = save(tmp_path / "roll.png", as_bytes(backlit(9000, faults=[end_at(300, 0, 9000)])))
    config = write_config(tmp_path, replay(roll, speed_m_per_min=4))
    with running(config) as daemon:
        until(lambda: journal(config, "stop"))
        lane = journal(config, "stop")[0]["defect"]
        until(lambda: edged("style", config, "--accept-lane", lane).returncode == 0)
        assert edged("style", config, "other", "--teach").returncode == 0
        until((tmp_path / "state/styles/other.style").exists)
        daemon.stop()
    for name in "taught-1", "other":
        assert not load_style(tmp_path / f"state/styles/{name}.style").style.lanes.marks
    short = save(tmp_path / "short.png", as_bytes(backlit(1200, faults=[end_at(300, 0, 1200)])))
    assert edged("run", write_config(tmp_path, replay(short))).returncode == 0
    assert {each["id"] for each in journal(config, "defect") if each["kind"] == "warp"} == {lane}


def faded(pixels, shares):
    cloth = pixels[:, 80:560]
    cloth += (np.reshape(shares, (-1, 1)) - 1) * (cloth - cloth.mean(axis=0))
    return pixels


@pytest.mark.long
def test_a_restart_goes_on_from_the_cloth_as_it_had_drifted(tmp_path):
    rolls = faded(backlit(6000), np.linspace(1, 0.75, 6000)), faded(backlit(1000), 0.75)
    for pixels in (*rolls, backlit(1000)):
        config = write_config(tmp_path, replay(save(tmp_path / "roll.png", as_bytes(pixels))))
        assert edged("run", config).returncode == 0
        assert journal(config, "alarm") == []


def test_drift_has_a_bound():
    run = replayed(faded(backlit(9000), np.linspace(1, 0.4, 9000)))
    assert (run.alarms, run.stops) == ([("style_drifted", "raised")], [])


def test_a_tile_that_is_scored_again_scores_as_a_fresh_one():
    tiles = cut(as_bytes(backlit(256, faults=[Fault("stain", 300, 90, 30, 30)])))
    style, examples = learn(tiles, network(), 5, 5e-8)
    wider = replace(style.lanes, left_selvedge=style.lanes.left_selvedge + 5)
    for other in style, replace(style, lanes=wider), settle(style, examples[2:]):
        fresh = prepare(tiles[1], style.weave, network(), 5)
        assert np.array_equal(own_scores(examples[1], other), own_scores(fresh, other))
