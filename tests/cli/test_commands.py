import json
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from edged.config import load_config
from edged.events.journal.store import Journal
from edged.events.transport.publisher import Publisher
from edged.events.transport.replay import ReplayServer
from tests.support.events import gaps, make_keys, status
from tests.support.ports import free_endpoint

EDGED = [sys.executable, "-m", "edged"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def edged(*arguments):
    return subprocess.run([*EDGED, *arguments], text=True, timeout=60, **PIPES)


@pytest.fixture
def config(tmp_path):
    publish, replay = free_endpoint(), free_endpoint()
    path = tmp_path / "loom.yaml"
    path.write_text(
        "loom: a\nstate_dir: state\ncameras: [{type: simulator}]\n"
        f"events:\n  publish: {publish}\n  replay: {replay}\n"
    )
    return path


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path / "state", "a") as journal:
        yield journal


def test_help_version_and_bad_usage():
    assert "check" in edged("--help").stdout
    assert edged("--version").stdout.startswith("edged 0.")
    assert edged("weave").returncode == edged("check").returncode == 2


def test_check_and_events_create_nothing(config, tmp_path):
    checked, listed = edged("check", config), edged("events", config, "--json")
    assert (checked.returncode, checked.stderr) == (0, "")
    assert str(tmp_path / "state") in checked.stdout
    assert (listed.returncode, listed.stdout) == (0, "")
    assert list(tmp_path.iterdir()) == [config]


@pytest.mark.parametrize("command", ["check", "events", "watch"])
def test_a_bad_config_is_status_78(config, command):
    config.write_text(config.read_text().replace("loom:", "lom:"))
    result = edged(command, config)
    assert (result.returncode, result.stdout) == (78, "")
    assert f"{config}:1: lom: is not a known key; did you mean `loom`?" in result.stderr


def test_a_missing_config_is_status_78(tmp_path):
    result = edged("check", tmp_path / "gone")
    assert result.returncode == 78
    assert "No such file" in result.stderr


def test_events_prints_the_journal(config, journal):
    written = journal.append(gaps(3))
    lines = edged("events", config, "--json").stdout.splitlines()
    assert [json.loads(line) for line in lines] == written
    assert edged("events", config).stdout.count("not inspected") == 3


@pytest.mark.parametrize("count", [1, 2000])
def test_a_closed_pipe_is_quiet(config, journal, count):
    journal.append(gaps(count))
    with subprocess.Popen([*EDGED, "events", config], **PIPES) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_full_disk_is_a_message(config):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([*EDGED, "check", config], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (1, b"No space left on device\n")


def test_events_says_what_retention_has_taken(config, journal):
    journal.append(gaps(3))
    journal.prune(0)
    assert "Events 1 to 2 are past the retention limit" in edged("events", config).stderr


@pytest.mark.parametrize("keyed", [False, True])
def test_watch_fills_holes_shows_only_changes_of_state_and_stops_quietly(config, journal, keyed):
    if keyed:
        make_keys(config.parent / "keys")
        config.write_text(config.read_text() + "  keys: keys\n")
    journal.append(gaps(2))
    settings = load_config(config)
    with (
        Publisher(journal, settings.events) as publisher,
        ReplayServer(settings.state_dir, settings.events),
        subprocess.Popen(
            [*EDGED, "watch", config, "--json"],
            # A shell starts its background jobs with Ctrl-C ignored, and children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **PIPES,
        ) as watch,
    ):
        try:
            while not select.select([watch.stdout], [], [], 0.05)[0]:
                publisher.publish_status(status())
            written = journal.append(gaps(2)) + publisher.publish(gaps(1))
            publisher.publish_status(status())
            written += journal.append(gaps(1))
            last = publisher.publish_status(status("standing"))
            first, *rest = [json.loads(watch.stdout.readline()) for _ in range(6)]
            watch.send_signal(signal.SIGINT)
            out, err = watch.communicate(timeout=60)
        finally:
            watch.kill()
    assert first["state"] == "inspecting"
    assert rest == [*written, last]
    assert (watch.returncode, out) == (0, b"")
    assert b"Traceback" not in err
