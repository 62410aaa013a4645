"""Cloth that passed while edged could not see it move is measured, bounded or called unknown."""

import json
import time
from types import SimpleNamespace

import pytest
from pymodbus.client import ModbusTcpClient

from edged.cloth.feed import LOST
from edged.cloth.strips import Skipped
from edged.config import Config
from edged.daemon.judge import outages as outage_watch
from edged.daemon.judge.outages import CAMERA_LOST, NO_LINES, Motion, OutageWatch
from edged.detect.settings import Settings
from edged.events.journal.spare import latest_checkpoint
from edged.events.journal.store import Journal
from edged.events.messages import DOWNTIME, stamp
from edged.quality.checkpoint import Checkpoint
from edged.quality.points import Rules
from edged.quality.rolls import RollRecorder
from edged.report.grade import RollFacts, report_of
from tests.support.daemon import (
    LIVE,
    ONE,
    edged,
    edged_with,
    journal,
    running,
    until,
    write_config,
)
from tests.support.journals import started
from tests.support.ports import free_port

HOUR, LINES_A_SECOND, MM_A_SECOND = 3600, 50, 10


class Loom:
    """A loom and a judge with no pictures, a second at a time."""

    def __init__(self, clock, plc=None, **config):
        """`plc` turns the cloth's true length into its counter's reading."""
        self.clock, self.plc, self.woven_mm, self.events = clock, plc, 0, []
        self.config = Config(loom="a", cameras=[{"type": "simulator"}], **config)
        self._start(Checkpoint(width_mm=1500), None)

    def _start(self, checkpoint, downtime_s):
        self.rolls = RollRecorder(Settings(), checkpoint)
        self.events += self.rolls.start(True, downtime_s)
        self.watch, self.lines_at = OutageWatch(self.rolls), self.clock.now

    def restart(self, seconds, woven_mm=0):
        self.clock.now += seconds or 0
        self.woven_mm += woven_mm
        self._start(
            Checkpoint.model_validate_json(self.rolls.checkpoint.model_dump_json()), seconds
        )
        return self

    def _second(self, standing=False, **troubles):
        self.clock.now += 1
        if self.plc:
            self.watch.count("plc", self.plc(self.woven_mm), 2**32)
        self.events += self.watch.tick(Motion(standing, self.lines_at, **troubles), self.config)

    def run(self, seconds):
        for _ in range(seconds):
            self.woven_mm, self.lines_at = self.woven_mm + MM_A_SECOND, self.clock.now
            self.events += self.watch.before("a tile", False)
            self.events += self.rolls.inspected([], self.rolls.checkpoint.line + LINES_A_SECOND)
            self._second()
        return self

    def stand(self, seconds):
        for _ in range(seconds):
            self._second(standing=True)
        return self

    def unseen(self, seconds, runs, **troubles):
        for _ in range(seconds):
            self.woven_mm += MM_A_SECOND * runs
            self._second(standing=True, **troubles)
        return self

    def lose_camera(self, seconds, runs, estimate_mm=0.2):
        self.unseen(seconds, runs, camera_lost=True).watch.before("the last tile", False)
        lost = Skipped(self.rolls.checkpoint.line, round(estimate_mm / 0.2), LOST)
        self.events += self.watch.before(lost, False) + self.rolls.skipped(lost)
        return self

    @property
    def gaps(self):
        gaps = [event for event in self.events if event.topic == "gap" and event.reason != LOST]
        return [(gap.reason, gap.length_mm, gap.unmeasured_mm) for gap in gaps]

    @property
    def grades(self):
        events, grades = self.events + self.rolls.finish(roll_ended=True), []
        gaps = [event for event in events if event.topic == "gap"]
        for roll in (e for e in events if e.topic == "roll" and e.state == "ended"):
            ends = roll.odometer_mm, roll.odometer_mm + 1000 * roll.length_m
            facts = RollFacts(roll.roll, *ends, 1500, "then", "now")
            grades.append(report_of("a", facts, Rules(), [stamp(it, "a") for it in gaps]).grade)
        return grades


@pytest.fixture
def loom(monkeypatch):
    clock = SimpleNamespace(now=1000.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(outage_watch, "time", clock)
    return lambda **options: Loom(clock, **options).run(300)


@pytest.mark.parametrize(
    ("stands_before", "seconds", "stands_after", "unmeasured_mm", "expected"),
    [
        (0, 5, 0, 50, "pass"),
        (0, 120, 0, 1200, "incomplete"),
        (0, HOUR, 0, None, "incomplete"),
        (0, None, 0, None, "incomplete"),
        (9, 120, 9, 0, "pass"),
        (9, 120, 0, 1200, "incomplete"),
        (0, 120, 9, 1210, "incomplete"),
        (9, HOUR, 9, None, "incomplete"),
    ],
)
def test_downtime_with_no_counter(
    loom, stands_before, seconds, stands_after, unmeasured_mm, expected
):
    it = loom().stand(stands_before).restart(seconds).stand(stands_after).run(10)
    assert (it.gaps, it.grades) == ([(DOWNTIME, 0, unmeasured_mm)], [expected])


def test_restarts_in_a_row_add_up(loom):
    assert loom().restart(200).restart(200).run(1).gaps == [(DOWNTIME, 0, None)]


@pytest.mark.parametrize("first_reading", [0, 2**32 - 10_000])
@pytest.mark.parametrize("seconds", [HOUR, None])
@pytest.mark.parametrize(("woven_mm", "expected"), [(0, "pass"), (30_000, "incomplete")])
def test_a_counter_measures_downtime(loom, first_reading, seconds, woven_mm, expected):
    it = loom(plc=lambda mm: (first_reading + mm) % 2**32).restart(seconds, woven_mm).run(10)
    assert it.gaps == [(DOWNTIME, woven_mm, 0)]
    assert (it.rolls.checkpoint.odometer_mm, it.grades) == (it.woven_mm, [expected])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (lambda mm: 0, lambda mm: 0),
        (lambda mm: mm // 10, lambda mm: mm // 10),
        (lambda mm: mm, lambda mm: 0),
        (lambda mm: mm, lambda mm: mm + 10**7),
        (lambda mm: mm, None),
    ],
    ids=["not wired", "centimetres", "reset", "jumped", "silent"],
)
def test_a_bad_counter_vouches_for_nothing(loom, before, after):
    it = loom(plc=before).restart(HOUR, 30_000)
    it.plc = after
    assert it.run(10).gaps == [(DOWNTIME, 0, None)]


def test_a_standing_loom_waits_for_a_slow_plc(loom):
    it = loom(plc=int).stand(9).restart(HOUR)
    it.plc = None
    assert it.stand(600).gaps == []
    it.plc = int
    assert it.stand(1).gaps == [(DOWNTIME, 0, 0)]


def test_a_stand_still_counts_if_the_counter_never_comes(loom):
    it = loom(plc=int).stand(9).restart(60)
    it.plc = None
    assert it.stand(600).run(10).gaps == [(DOWNTIME, 0, 0)]


def test_a_camera_that_is_lost_for_a_moment_has_only_the_grabbers_gap(loom):
    it = loom().lose_camera(10, runs=True, estimate_mm=100).run(10)
    assert (it.gaps, it.grades) == ([], ["pass"])


@pytest.mark.parametrize(
    ("off", "stands_after", "gaps"),
    [
        ("computer", 9, [(CAMERA_LOST, 0, None)]),
        ("camera", 9, []),
        ("camera", 0, [(CAMERA_LOST, 0, None)]),
    ],
)
def test_a_camera_that_is_lost_for_long_while_the_loom_stands(loom, off, stands_after, gaps):
    it = loom(switched_off_with_loom=off).stand(60).lose_camera(HOUR, runs=False)
    assert it.stand(stands_after).run(10).gaps == gaps


@pytest.mark.parametrize("estimate_mm", [0.2, 500])
def test_a_counter_adds_what_the_grabbers_estimate_lacks(loom, estimate_mm):
    it = loom(plc=int).lose_camera(100, runs=True, estimate_mm=estimate_mm).run(10)
    assert it.rolls.checkpoint.odometer_mm == pytest.approx(it.woven_mm, abs=MM_A_SECOND)


def test_a_broken_encoder_is_no_stand(loom):
    it = loom().stand(60).unseen(HOUR, runs=True, no_lines=True).stand(9)
    assert it.gaps == [(NO_LINES, 0, None)]


@pytest.mark.parametrize("camera_to_cut_mm", [0, 500])
def test_a_roll_that_is_cut_during_an_outage_leaves_both_incomplete(loom, camera_to_cut_mm):
    it = loom().unseen(HOUR, runs=True, camera_lost=True)
    it.events += it.rolls.new_roll(None, camera_to_cut_mm)
    assert it.lose_camera(HOUR, runs=True).run(300).grades == ["incomplete"] * 2


def test_a_roll_that_starts_at_the_camera_after_an_outage_is_whole(loom):
    it = loom().restart(HOUR).stand(9)
    it.events += it.rolls.new_roll(None, 0)
    assert it.run(300).grades == ["incomplete", "pass"]


def report(config):
    return json.loads(edged("report", config, "--json").stdout)


@pytest.mark.long
def test_the_daemon_bounds_a_restart_and_measures_one_with_the_plcs_length(tmp_path):
    port, state = free_port(), tmp_path / "state"
    plc = {"modbus": {"listen": f"127.0.0.1:{port}", "word_order": "low_first"}}
    camera = LIVE | {"faults_per_m": 0, "speed_m_per_min": 6}
    config = write_config(tmp_path, camera, inspection=ONE, plc=plc)

    def checkpoint():
        return Checkpoint.model_validate(latest_checkpoint(state) or {})

    def write_length(mm):
        with ModbusTcpClient("127.0.0.1", port=port) as client:
            assert not client.write_registers(38, divmod(round(mm), 2**16)[::-1]).isError()

    def trusted():
        write_length(70_000 + checkpoint().odometer_mm)
        return (counter := checkpoint().counters.get("plc")) and counter.trusted

    with running(config):
        until(lambda: checkpoint().speed_mm_per_s and checkpoint().width_mm)
    with running(config):
        [gap] = until(lambda: journal(config, "gap"))
        until(trusted)
    assert (gap["length_mm"], gap["unmeasured_mm"] > 0) == (0, True)
    assert report(config)["reason"].startswith("up to")
    before = checkpoint()
    with Journal(state, "test") as records:
        records.append([], before.model_dump(mode="json") | {"saved_at": time.time() - HOUR})
    with running(config):
        until(lambda: write_length(370_000 + before.odometer_mm) or journal(config, "gap")[1:])
    gap = journal(config, "gap")[1]
    assert gap["unmeasured_mm"] == 0
    assert gap["odometer_mm"] + gap["length_mm"] == pytest.approx(
        300_000 + before.odometer_mm, abs=500
    )
    assert report(config)["length_m"] > 300


JUST_BOOTED = """
import edged.daemon.grabber as grabber, edged.daemon.judge.housekeeping as housekeeping
housekeeping.uptime_s, grabber._SILENT_S = lambda: 40, 0.2
"""


@pytest.mark.parametrize(("off", "expected"), [("computer", "pass"), ("nothing", "incomplete")])
def test_a_standing_loom_is_switched_off_at_the_wall_for_the_night(tmp_path, off, expected):
    camera = LIVE | {"speed_m_per_min": 0.001}
    config = write_config(tmp_path, camera, inspection=ONE, switched_off_with_loom=off)
    checkpoint = {"roll": "A", "odometer_mm": 9000, "width_mm": 1500, "standing": True}
    with Journal(tmp_path / "state", "test") as records:
        evening = {"saved_at": time.time() - 10 * HOUR, "boot_id": "yesterday"}
        records.append([started("A")], checkpoint | evening)
    with running(config, command=edged_with(JUST_BOOTED)):
        until(lambda: journal(config, "gap"))
    assert report(config)["grade"] == expected
