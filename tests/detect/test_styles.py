import zipfile
from pathlib import Path

import numpy as np
import pytest

from edged.detect.decide.thresholds import Calibrator
from edged.detect.settings import Settings
from edged.detect.style.file import DamagedStyleError, load_style, save_style
from edged.detect.style.learning import lacking_scorers
from edged.errors import EdgedError
from edged.simulator import Cloth, Fault, Loom
from edged.tools.stills.picture import cut, inspect_picture
from edged.tools.stills.teaching import teach
from tests.support.rolls import MM, Run, network, overlaps, play

CLOTH = Cloth("twill", 512, seed=2)
PATTERNED = Cloth("dot", 192, seed=2)
LANE = Fault("broken_end", 200, 0, 5, 10**6, 0.6)


def teach_from(loom, count):
    pictures = [cut(loom.lines(300 * n, 256)) for n in range(count)]
    return teach(pictures, network(), Settings(), accept_lanes=True).style


def test_inspects_from_the_first_tile_and_is_taught_within_100_mm():
    hole = Fault("hole", 100, 10, 20, 20)
    run = Run().weave(Loom(CLOTH, faults=[hole]), round(100 / MM))
    assert run.inspection.state == "inspecting"
    assert [overlaps(defect, hole) for defect in run.defects] == [True]


@pytest.mark.parametrize("weave", ["twill", "box"])
def test_a_defect_in_the_lesson_is_not_learned_as_good(weave):
    stains = [Fault("stain", 200, y, 90, 90, 0.7) for y in (100, 1500)]
    first, second = play(Loom(Cloth(weave, 512, seed=2), faults=stains), 2000).defects
    assert second.score > 0.7 * first.score


def test_a_lane_that_was_already_running_is_warp_until_accepted():
    hole = Fault("hole", 192, 3000, 24, 24)
    loom = Loom(CLOTH, faults=[LANE, hole])
    run = Run().weave(loom, 1500)
    [lane] = run.inspection.rolls.checkpoint.open.values()
    assert (lane.kind, lane.y_mm) == ("warp", pytest.approx(0, abs=2))
    with pytest.raises(EdgedError, match="not a warp defect"):
        run.inspection.accept_lane("99")
    run.inspection.accept_lane(lane.id)
    run.weave(loom, 2500, first=1500).finish()
    assert [overlaps(defect, hole) for defect in run.defects] == [False, True]
    assert run.defects[0].length_mm < 1600 * MM


def test_teaching_accepts_only_what_all_its_pictures_share():
    loom = Loom(CLOTH, faults=[LANE, Fault("hole", 400, 50, 20, 20)])
    [mark, _margin] = (style := teach_from(loom, 4)).lanes.marks
    assert (mark.left < LANE.x < mark.right, mark.lines) == (True, None)
    assert [
        d.kind for d in inspect_picture(loom.lines(0, 256), network(), Settings(), style).defects
    ] == ["hole"]
    assert [defect.kind for defect in play(loom, 1500, style=style).defects] == ["hole"]
    assert teach_from(loom, 1).lanes.marks == []


@pytest.mark.sampled(1)
@pytest.mark.parametrize("weave", ["plain", "twill", "box"])
def test_the_wrong_weft_is_one_alarm_and_one_area_and_inspection_goes_on(weave):
    wrong, hole = Fault("wrong_weft", 0, 1500, 512, 2500), Fault("hole", 300, 3000, 20, 20)
    loom = Loom(Cloth(weave, 512, seed=2), faults=[wrong, hole])
    run = Run().weave(loom, 1000)
    taught = run.inspection.style_manager.taught
    run.weave(loom, 4000, first=1000).finish()
    assert [(alarm.code, alarm.state) for alarm in run.of("alarm")] == [
        ("style_mismatch", "raised"),
        ("style_mismatch", "cleared"),
    ]
    assert [defect.kind for defect in run.defects] == ["hole", "area"]
    area = run.defects[-1]
    assert (area.y_mm, area.length_mm) == pytest.approx((300, 500), abs=15)
    assert run.inspection.style_manager.taught is taught


def test_another_cloth_under_a_style_is_a_mismatch_from_the_start():
    run = play(Loom(Cloth("plain", 512, seed=5)), 2000, style=teach_from(Loom(CLOTH), 2))
    assert [alarm.code for alarm in run.of("alarm")] == ["style_mismatch"]
    assert [(defect.kind, defect.y_mm) for defect in run.defects] == [("area", 0)]


def test_a_picture_unlike_its_style_is_inspected_untaught():
    pixels = Loom(Cloth("plain", 512, 5), faults=[Fault("hole", 99, 99, 20, 20)]).lines(0, 256)
    taught = inspect_picture(pixels, network(), Settings(), teach_from(Loom(CLOTH), 2))
    assert taught.matches_style is False
    assert taught.defects == inspect_picture(pixels, network(), Settings()).defects


@pytest.mark.parametrize("cloth", [CLOTH, Cloth("dot", 512, colour=True)], ids=["plain", "dot"])
def test_a_saved_style_gives_the_same_events(cloth, tmp_path):
    loom = Loom(cloth, faults=[LANE], fault_rate=30)
    style = teach_from(loom, 2)
    save_style(tmp_path / "a.style", style, Settings())
    loaded = load_style(tmp_path / "a.style").style
    assert play(loom, 1500, style=loaded).events == play(loom, 1500, style=style).events


def test_a_style_of_format_1_still_opens_and_finds():
    style = load_style(Path(__file__).with_name("format-1.style")).style
    run = play(Loom(CLOTH, faults=[LANE, Fault("hole", 400, 600, 20, 20)]), 1000, style=style)
    assert ([defect.kind for defect in run.defects], run.of("alarm")) == (["hole"], [])


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_an_old_style_keeps_its_lane_and_learns_the_newer_scorers_from_running_cloth(name):
    style = load_style(Path(__file__).with_name(f"{name}.style")).style
    assert lacking_scorers(style)
    assert style.weave.swatch is None
    pixels = Loom(CLOTH, faults=[LANE]).lines(0, 2400).astype(float)
    pixels[1400:, 350:356] *= 0.92
    run = Run(style=style).add(0, pixels.astype(np.uint8)).finish()
    assert [(d.kind, round(d.x_mm / 10)) for d in run.defects] == [("warp", 7)]
    whole = run.inspection.style_manager.taught
    assert (lacking_scorers(whole), whole.lanes.marks) == ([], style.lanes.marks)
    assert len(whole.weave.swatch) >= 256


@pytest.mark.parametrize(
    ("name", "cloth"), [("format-2-pattern", PATTERNED), ("format-2-dictionary", CLOTH)]
)
def test_old_styles_of_a_pattern_and_of_a_published_method_still_find(name, cloth):
    style = load_style(Path(__file__).with_name(f"{name}.style")).style
    hole = Fault("hole", 150, 900, 28, 28)
    run = play(Loom(cloth, faults=[hole]), 1200, Settings(method=style.weave.method), style=style)
    assert ([overlaps(defect, hole) for defect in run.defects], run.of("alarm")) == ([True], [])


def test_a_style_can_be_learned_again_from_its_swatch(tmp_path):
    save_style(tmp_path / "a.style", teach_from(Loom(CLOTH), 2), Settings())
    again = teach([cut(load_style(tmp_path / "a.style").style.weave.swatch)], network(), Settings())
    run = play(Loom(CLOTH, faults=[Fault("hole", 400, 600, 20, 20)]), 1000, style=again.style)
    assert ([defect.kind for defect in run.defects], run.of("alarm")) == (["hole"], [])


def test_damaged_newer_and_foreign_styles_are_refused_by_name(tmp_path):
    path = tmp_path / "a.style"
    whole = Path(__file__).with_name("format-1.style").read_bytes()
    for damaged in (b"", whole[:-40], whole[:3000] + b"rot" + whole[3003:]):
        path.write_bytes(damaged)
        with pytest.raises(DamagedStyleError, match=r"a\.style"):
            load_style(path)
    for header, cause in (('{"format": 4}', "newer"), ('{"format": 1, "model": "x"}', "model x")):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("header.json", header)
        with pytest.raises(EdgedError, match=cause):
            load_style(path)


@pytest.mark.parametrize("chance", [0.0006, 0.006])
def test_the_calibrator_holds_its_rate_among_real_defects(chance):
    rng = np.random.default_rng(0)
    peaks = rng.gumbel(0.5, 0.06, 100_000)
    real = rng.random(len(peaks)) < 0.02
    calibrator, false_alarms = Calibrator(chance, 64 * 1024), 0
    for number, peak in enumerate(np.where(real, 5, peaks)):
        false_alarms += calibrator.level <= peak < 5
        calibrator.add(peak)
        if number % 200 == 0:
            calibrator.update()
    assert 0.5 < false_alarms / (chance * len(peaks)) < 2
