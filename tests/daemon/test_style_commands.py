import pytest

from edged.daemon.judge.styles import StyleStore
from edged.detect.settings import Settings
from edged.simulator import Cloth, Loom
from tests.support.daemon import edged, journal, replay, running, save, until, write_config

TWILL = {"type": "simulator", "weave": "twill", "width_px": 512, "speed_m_per_min": 10}


def test_styles_are_taught_chosen_and_kept_over_a_restart(tmp_path):
    config = write_config(tmp_path, TWILL | {"faults_per_m": 0})
    save(tmp_path / "plain.png", Loom(Cloth("plain", 512, seed=5)).lines(0, 512))
    taught = edged("teach", tmp_path / "plain.png", "--out", tmp_path / "plain.style")
    assert (taught.returncode, "It finds an end from" in taught.stdout) == (0, True)
    assert "No edged is running" in edged("style", config, "--teach").stderr
    with running(config) as daemon:
        until(lambda: edged("style", config).stdout == "* taught-1\n")
        assert edged("style", config, "../denim 12/oz", "--teach").returncode == 0
        until(lambda: "* ../denim 12/oz" in edged("style", config).stdout)
        unknown = edged("style", config, "poplin")
        assert (unknown.returncode, "taught-1" in unknown.stderr) == (1, True)
        assert edged("style", config, tmp_path / "plain.style").returncode == 0
        until(lambda: journal(config, "alarm", "raised"))
        assert edged("style", config, "../denim 12/oz").returncode == 0
        assert [alarm["code"] for alarm in journal(config, "alarm")] == ["style_mismatch"] * 2
        daemon.stop()
    assert len(list((tmp_path / "state/styles").glob("*.style"))) == 3
    with running(config):
        assert "* ../denim 12/oz" in edged("style", config).stdout


def test_a_damaged_style_is_set_aside_and_inspection_goes_on(tmp_path):
    roll = save(tmp_path / "roll.png", Loom(Cloth(width=256, seed=2), fault_rate=20).lines(0, 1500))
    config = write_config(tmp_path, replay(roll))
    assert edged("run", config).returncode == 0
    found = len(journal(config, "defect", "closed"))
    (tmp_path / "state/styles/taught-1.style").write_bytes(b"rot")
    assert edged("run", config).returncode == 0
    assert (tmp_path / "state/styles/taught-1.damaged-1").read_bytes() == b"rot"
    assert journal(config, "alarm")[0]["code"] == "style_unusable"
    assert len(journal(config, "defect", "closed")) == 2 * found > 0


def test_a_configured_style_for_other_optics_is_refused(tmp_path):
    roll = save(tmp_path / "roll.png", Loom(Cloth(width=256)).lines(0, 300))
    edged("teach", roll, "--out", tmp_path / "a.style", "--mm-per-pixel", "0.1")
    refused = edged("run", write_config(tmp_path, replay(roll), inspection={"style": "a.style"}))
    assert (refused.returncode, "taught at 0.1 x 0.1 mm" in refused.stderr) == (1, True)


@pytest.mark.long
def test_what_the_cloth_has_shown_about_thresholds_survives_a_restart(tmp_path):
    roll = save(tmp_path / "roll.png", Loom(Cloth(width=128, seed=2)).lines(0, 40 * 64))
    config, store = write_config(tmp_path, replay(roll)), StyleStore(tmp_path / "state", Settings())
    runs = []
    for _ in range(2):
        assert edged("run", config).returncode == 0
        runs.append(store.load_adapted("taught-1").peaks.tolist())
    assert len(runs[0]) >= 30
    assert runs[1][: len(runs[0])] == runs[0]
    assert len(runs[1]) >= 2 * len(runs[0])
    store.path("taught-1").with_suffix(".adapted").write_bytes(b"rot")
    assert edged("run", config).returncode == 0
    assert 30 <= len(store.load_adapted("taught-1").peaks) <= 41
