"""A long journal from before there were roll records takes minutes to read."""

from contextlib import closing

import httpx
import pytest

from edged.config import load_config
from edged.control import NameDefect, send_command
from edged.errors import EdgedError
from edged.report import records
from tests.qualify.scale import write_journal
from tests.support.daemon import (
    LIVE,
    ONE,
    edged_with,
    journal,
    running,
    until,
    write_config,
)
from tests.support.ports import free_port

NOT_YET = "still being made"


def test_records_that_are_far_behind_are_refused_unless_the_caller_waits(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MOST_EVENTS_BEHIND", 1000)
    config = load_config(write_config(tmp_path, {"type": "simulator"}))
    write_journal(config.state_dir, 2000)

    def report(**options):
        with records.open_report(config, **options) as (report, _):
            return report

    with pytest.raises(EdgedError, match=NOT_YET):
        report()
    assert report(waits=True) == report()


def test_the_daemon_inspects_and_answers_while_they_are_behind(tmp_path):
    listen, state = f"127.0.0.1:{free_port()}", tmp_path / "state"
    config = write_config(tmp_path, LIVE, inspection=ONE, panel={"listen": listen})
    write_journal(state, 2000)
    command = edged_with("import edged.report.records as r; r.MOST_EVENTS_BEHIND = 1000")

    def roll():
        return httpx.get(f"http://{listen}/api/roll", headers={"X-Edged": "1"}, trust_env=False)

    with closing(records.connect(state / records.FILE_NAME)) as db:
        db.execute("BEGIN IMMEDIATE")  # Keeps them behind.
        old = len(journal(config, "defect"))
        with running(config, command=command):
            defect = until(lambda: journal(config, "defect")[old:])[-1]
            assert NOT_YET in roll().text
            with pytest.raises(EdgedError, match=NOT_YET):
                send_command(state, NameDefect(defect=defect["id"], name="oil"))
            db.execute("ROLLBACK")
            until(lambda: roll().is_success)
