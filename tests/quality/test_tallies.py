"""The stop rules' short cuts, against counting everything again for each defect."""

import random

import pytest

from edged.config.stops import Stops
from edged.quality import recent
from edged.quality.account import Account
from edged.quality.points import Rules, points
from edged.quality.stops import StopRules
from tests.report.test_report import defect


def first_cause(tile, known, rules, now_mm):
    start_mm = max(now_mm - 3000, 0)
    for one in tile:
        if known.get(one.id) == one:
            continue
        known[one.id] = one
        lane = [
            other
            for other in known.values()
            if "weft" not in (one.kind, other.kind)
            and other.odometer_mm >= start_mm
            and abs(other.x_mm - one.x_mm) <= rules.repeat.lane_mm
        ]
        if len(lane) >= rules.repeat.count:
            return "repeat", one.id
        if points(known.values(), start_mm, now_mm, 0, Rules()) > rules.points.over:
            return "points", one.id
    return None


@pytest.mark.parametrize("seed", range(30))
def test_the_stop_comes_at_the_defect_that_tips_the_count(seed):
    dice, account, known = random.Random(seed), Account(), {}
    rules = Stops(
        warp_longer_than_mm="off",
        repeat={"count": dice.randint(3, 9), "within_m": 3},
        points={"over": dice.randint(5, 11), "within_m": 3},
    )
    stops, tile, expected = StopRules(rules, Rules(), 0, account), [], None
    while not expected:
        account.odometer_mm += dice.randint(50, 600)
        tile = [
            one.model_copy(update={"length_mm": one.length_mm + dice.choice([0, 40])})
            for one in tile
            if dice.random() < 0.6
        ]
        for number in range(len(known), len(known) + dice.randint(0, 2)):
            place = {"at": account.odometer_mm - 20, "x": 5 * dice.randint(0, 6)}
            tile.append(defect(number, **place, kind=dice.choice(["spot", "spot", "weft"])))
        expected = first_cause(tile, known, rules, account.odometer_mm)
        found = [(stop.reason, stop.defect) for stop in stops.check(tile, None)]
        assert found == ([expected] if expected else [])


def test_the_oldest_and_the_excused_leave_their_lane():
    latest = recent.Recent()
    for number in range(recent.MOST_REMEMBERED + 10):
        latest.note(defect(number, number, x=100 if number < 15 else 900))
    latest.forget("12")
    assert latest.count_in_lane(102.5, 5, 0) == 4
    assert latest.count_in_lane(102.5, 5, 13) == 2
