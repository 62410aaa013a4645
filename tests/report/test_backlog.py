from edged.config import load_config
from edged.report.records import events_behind, open_archive
from tests.qualify.scale import write_journal
from tests.support.daemon import write_config


def test_the_records_know_how_far_behind_the_journal_they_are(tmp_path):
    config = load_config(write_config(tmp_path, {"type": "simulator"}))
    write_journal(config.state_dir, 2000)
    assert events_behind(config) >= 2000
    with open_archive(config):
        pass
    assert events_behind(config) == 0
