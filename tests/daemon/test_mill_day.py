"""A mill's day on one loom: articles, rolls, a dispute, and a lost disk."""

import json
import shutil
import signal
import subprocess
import zipfile

import pytest

from edged import Client
from edged.config import load_config
from edged.events.client import Missing
from edged.outputs.modbus_map import COMMANDS, GRADES
from tests.support.daemon import (
    ONE,
    alarm,
    edged,
    journal,
    running,
    until,
    write_config,
)
from tests.support.modbus import Plc
from tests.support.ports import free_port

LOOM = {"type": "simulator", "width_px": 256, "speed_m_per_min": 5, "faults_per_m": 15}
SHORT = LOOM | {"length_m": 0.2, "speed_m_per_min": "max"}
NEW_ROLL, CHOOSE_ARTICLE = COMMANDS.index("new roll"), COMMANDS.index("choose article")
ORDER, OPERATOR = "Sipariş 7", "प्रिया"


def ok(*arguments):
    done = edged(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_three_rolls_of_two_articles_survive_new_rules_a_mark_and_a_lost_disk(tmp_path):
    plc = Plc(free_port())
    keys = {"plc": {"modbus": {"listen": f"127.0.0.1:{plc.port}"}}, "inspection": ONE}
    config = write_config(tmp_path, LOOM, stops={"shadow": True}, **keys)
    numbers = iter(range(1, 99))

    def cut(id_, article=""):
        plc.write_text("command_article", article)
        assert plc.command(NEW_ROLL, next(numbers), id_.encode()) == 1

    def weave(id_):
        def scores(defect):  # One that began on the roll before may have all its points there.
            return defect["roll"] == id_ and defect["y_mm"] > 0

        until(lambda: any(map(scores, journal(config, "defect", "closed"))))

    def registers():
        words = "ended_count", "ended_grade", "ended_points", "ended_revision", "article_version"
        return [*map(plc.words, words), plc.text("ended_id"), plc.text("article")]

    def reports():
        return [json.loads(ok("report", config, "--roll", id_, "--json")) for id_ in "ABC"]

    with running(config) as daemon:
        until(lambda: plc["state"] == 2)
        ok("article", config, "Strict", "--save")
        ok("article", config, "Strict", "--export", file := tmp_path / "easy.yaml")
        text = file.read_text().replace("article: Strict", "article: 宽松")
        file.write_text(f"grading: {{limit: 100000, limit_per: 100m}}\n{text}")
        assert "宽松, version 1" in ok("article", config, file)
        plc.write_text("command_order", ORDER)
        plc.write_text("command_operator", OPERATOR)
        cut("A", "Strict")
        weave("A")
        cut("B", "宽松")
        weave("B")
        cut("C")
        assert plc.command(CHOOSE_ARTICLE, next(numbers), b"Strict") == 1
        assert plc.command(CHOOSE_ARTICLE, next(numbers), b"Unknown") == 2
        weave("C")
        cut("A2")
        until(lambda: plc.text("ended_id") == "C")
        originals, ends = reports(), journal(config, "roll", "ended")[1:]
        assert [(it["article"], it["grade"]) for it in originals] == [
            ("Strict", "fail"),
            ("宽松", "pass"),
            ("Strict", "fail"),
        ]
        for key in ("roll", "grade", "points", "length_m", "article", "order", "operator"):
            assert [it[key] for it in originals] == [it[key] for it in ends]
        assert (ends[0]["order"], ends[0]["operator"]) == (ORDER, OPERATOR)
        assert (GRADES[plc["ended_grade"]], plc.wide("ended_points", "-B")) == (
            "fail",
            ends[2]["points"],
        )

        config.write_text(config.read_text() + "grading: {limit: 100000}\n")
        daemon.send_signal(signal.SIGHUP)
        until(lambda: any(it["what"] == "config" for it in journal(config, "change")))
        assert reports() == originals

        marked = next(it for it in originals[2]["defects"] if it["y_mm"] > 0)["id"]
        assert "revision 1" in ok("mark", config, marked, "--by", "Ana", "--why", "Lint")
        until(lambda: plc["ended_revision"] == 1)
        before = reports(), registers(), ok("rolls", config, "--csv"), journal(config)
        revision = before[0][2]["revisions"][1]
        assert (revision["by"], revision["why"]) == ("Ana", "Lint")
        assert plc.wide("ended_points", "-B") == revision["points"] == before[0][2]["points"]
        ok("backup", config, backup := tmp_path / "backup.zip")
        assert "Stop it first" in edged("restore", config, backup).stderr
        ok("roll", config, "--id", "A")
        assert alarm(config, "roll_id_reused")
        lost = journal(config)

    shutil.rmtree(tmp_path / "state")
    ok("restore", config, backup)
    kept = len(journal(config))
    assert len(before[3]) <= kept < len(lost)
    with running(config):
        until(lambda: plc["state"] == 2)
        assert (reports(), registers(), ok("rolls", config, "--csv")) == before[:3]
        after = journal(config)
        assert after[:kept] == lost[:kept]
        assert not {(it["journal"], it["seq"]) for it in after[kept:]} & {
            (it["journal"], it["seq"]) for it in lost
        }
    total = json.loads(ok("shifts", config, "--from", after[0]["time"][:10], "--json"))["total"]
    closed = [it for it in journal(config, "defect", "closed") if not it["part_of"]]
    assert (total["defects"], total["false_alarms"]) == (len(closed), 1)


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    "copy", ["cp -r {0}/. {1}", "cp -a {0}/. {1}", "cp {0}/journal.sqlite {1}"]
)
def test_a_plain_copy_never_uses_a_seq_again(tmp_path, copy):
    config, state = write_config(tmp_path, SHORT, inspection=ONE), tmp_path / "state"
    ok("run", config)
    shutil.copytree(state, tmp_path / "copy")
    kept = len(journal(config))
    ok("run", config)
    lost = journal(config)
    assert len({event["journal"] for event in lost}) == 1
    subprocess.run(copy.format(tmp_path / "copy", state).split(), check=True)
    write_config(tmp_path, LOOM, inspection=ONE)
    events = load_config(config).events
    with running(config):
        until(lambda: len(journal(config)) > kept)
        first_new = journal(config)[kept]
        assert (first_new["what"], first_new["seq"]) == ("restore", kept + 1)
        assert first_new["journal"] != lost[0]["journal"]
        with Client(events.publish, events.replay, start=(lost[0]["journal"], len(lost))) as ahead:
            assert isinstance(ahead.receive(20), Missing)
            assert ahead.receive(20) == first_new
        with Client(events.publish, events.replay, start=(lost[0]["journal"], kept - 1)) as behind:
            assert [behind.receive(20), behind.receive(20)] == [lost[kept - 1], first_new]


def test_a_bad_backup_changes_nothing_and_a_good_one_keeps_what_was_there(tmp_path):
    config, file = write_config(tmp_path, SHORT, inspection=ONE), tmp_path / "b.zip"
    assert "nothing to back up" in edged("backup", config, file).stderr
    ok("run", config)
    assert "is not a backup" in edged("backup", config, config).stderr
    ok("backup", config, file)
    events, whole = journal(config), file.read_bytes()
    assert (file.stat().st_mode & 0o77, "config.yaml" in zipfile.ZipFile(file).namelist()) == (
        0,
        True,
    )
    other = write_config(tmp_path / "other", SHORT, loom="other")
    assert "is a backup of test" in edged("restore", other, file).stderr
    for damaged in (whole[:-500], whole[:3000] + b"x" * 200 + whole[3200:]):
        (tmp_path / "bad.zip").write_bytes(damaged)
        assert "damaged" in edged("restore", config, tmp_path / "bad.zip").stderr
    assert not list(tmp_path.glob("state/replaced-*"))
    assert "replaced-1" in ok("restore", config, file)
    assert journal(config) == events
    assert (tmp_path / "state/replaced-1/journal.sqlite").exists()
