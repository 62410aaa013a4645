"""Stop rules, on simulated cloth."""

import pytest

from edged.control import NewRoll
from edged.errors import EdgedError
from edged.simulator import Cloth, Fault, Loom
from tests.support.rolls import MM, Run, play

CLOTH = Cloth(width=512, seed=2)


def broken_end(length_mm, x=200):
    return Fault("broken_end", x, 600, 5, round(length_mm / MM))


def reasons(run):
    return [stop.reason for stop in run.of("stop", "requested")]


@pytest.mark.sampled(5)
@pytest.mark.parametrize(
    ("faults", "stops", "expected"),
    [
        ([broken_end(90)], {}, []),
        ([broken_end(120)], {}, ["warp"]),
        ([broken_end(120)], {"warp_longer_than_mm": "off"}, []),
        ([broken_end(90)], {"warp_longer_than_mm": 50}, ["warp"]),
        ([broken_end(120)], {"ignore_lanes": [{"from_mm": 35, "to_mm": 45}]}, []),
        ([broken_end(120)], {"ignore_lanes": [{"from_mm": 0, "to_mm": 30}]}, ["warp"]),
        ([broken_end(130), Fault("broken_pick", 0, 860, 512, 5)], {}, ["warp"]),
        ([broken_end(130), Fault("bar", 0, 570, 512, 30)], {}, ["warp"]),
        ([Fault("hole", 200, 600, 30, 30)], {}, []),
        ([Fault("hole", 200, 600, 80, 80)], {}, ["hole"]),
        ([Fault("hole", 200, 600, 30, 30)], {"hole_larger_than_mm": 3}, ["hole"]),
        ([Fault("stain", 200, 600, 80, 80)], {}, []),
        ([Fault("wrong_weft", 0, 600, 512, 10**6)], {}, []),
        ([Fault("wrong_weft", 0, 600, 512, 10**6)], {"style_mismatch": True}, ["style"]),
    ],
)
def test_single_faults(faults, stops, expected):
    assert reasons(play(Loom(CLOTH, faults=faults), 1600, stops=stops)) == expected


def test_the_stop_comes_within_100_lines_of_the_line_that_meets_the_rule():
    run = Run().weave(Loom(CLOTH, faults=[broken_end(500)]), 600 + 500 + 100, height=1)
    assert reasons(run) == ["warp"]


@pytest.mark.parametrize(
    ("columns", "stops", "expected"),
    [
        ([200] * 3, {}, []),
        ([200] * 3, {"repeat": {"count": 3, "within_m": 1}}, ["repeat"]),
        ([200] * 3, {"repeat": {"count": 3, "within_m": 0.1}}, []),
        ([100, 200, 300], {"repeat": {"count": 3, "within_m": 1}}, []),
        ([100, 200, 300], {"repeat": {"count": 3, "within_m": 1, "lane_mm": 50}}, ["repeat"]),
        ([100, 200, 300], {"points": {"over": 2, "within_m": 1}}, ["points"]),
        ([100, 200, 300], {"points": {"over": 3, "within_m": 1}}, []),
    ],
)
def test_tallies(columns, stops, expected):
    faults = [Fault("stain", x, 600 + 400 * n, 30, 30) for n, x in enumerate(columns)]
    assert reasons(play(Loom(CLOTH, faults=faults), 1800, stops=stops)) == expected


@pytest.mark.parametrize(("mended", "expected"), [(True, 1), (False, 2)])
def test_an_acknowledged_lane_is_armed_again_once_the_fell_has_passed(mended, expected):
    # Mended at line 1200, it goes on passing the camera for another 300 mm.
    loom = Loom(CLOTH, faults=[broken_end(120 + 300 if mended else 2000)])
    run = Run(fell_to_camera_mm=300).weave(loom, 1200)
    with pytest.raises(EdgedError, match="Stop 1 is waiting"):
        run.inspection.stops.acknowledge(7)
    assert [stop.state for stop in run.inspection.stops.acknowledge(1)] == ["acknowledged"]
    assert reasons(run.weave(loom, 1500, first=1200)) == ["warp"]
    assert reasons(run.weave(loom, 800, first=2700)) == ["warp"] * expected


def test_a_stop_is_latched_and_a_shadow_stop_is_not():
    loom = Loom(CLOTH, faults=[broken_end(400), Fault("hole", 350, 1800, 80, 80)])
    assert reasons(play(loom, 2800)) == ["warp"]
    run = play(loom, 2800, stops={"shadow": True})
    assert [(stop.reason, stop.shadow) for stop in run.of("stop")] == [
        ("warp", True),
        ("hole", True),
    ]
    assert run.inspection.rolls.checkpoint.stops.latched is None


@pytest.mark.parametrize(
    ("fell_mm", "count_them", "expected"),
    [(150, False, []), (150, True, ["points"]), (0, False, ["points"])],
)
def test_start_marks_are_placed_and_exempt(fell_mm, count_them, expected):
    mark = Fault("bar", 0, 800 + 750, 512, 14)
    loom = Loom(CLOTH, faults=[mark], stops=[(800, 300)], fell_lines=750)
    stops = {"points": {"over": 1, "within_m": 1}, "start_marks": count_them}
    run = play(loom, 2400, stops=stops, fell_to_camera_mm=fell_mm)
    assert [defect.start_mark for defect in run.defects] == [fell_mm > 0]
    assert reasons(run) == expected


def test_a_bypass_is_a_gap_and_stops_nothing():
    loom = Loom(CLOTH, faults=[Fault("hole", 200, 1000, 80, 80)])
    run = Run().weave(loom, 672)
    run.events += run.inspection.set_bypass(True)
    run.weave(loom, 640, first=672)
    run.events += run.inspection.set_bypass(False)
    run.weave(loom, 500, first=1312).finish()
    assert [(gap.reason, gap.y_mm, gap.length_mm) for gap in run.of("gap")] == [
        ("bypass", 128, 128)
    ]
    assert run.defects + run.of("stop") == []


def test_a_new_roll_begins_at_the_cut():
    loom = Loom(CLOTH, faults=[Fault("hole", 200, 1500, 20, 20)])
    run = Run().weave(loom, 1056)
    with pytest.raises(ValueError, match="plain text"):  # The command refuses it.
        NewRoll(id="a\nb")
    run.events += run.inspection.rolls.new_roll("R/7", 50)
    run.weave(loom, 944, first=1056).finish()
    assert [(roll.roll, roll.length_m) for roll in run.of("roll")] == [
        ("1", 0),
        ("1", 0.1548),
        ("R/7", 0.05),
        ("R/7", 0.2452),
    ]
    [hole] = run.defects
    assert (hole.roll, hole.y_mm) == ("R/7", pytest.approx(300 - 154.8, abs=2))
