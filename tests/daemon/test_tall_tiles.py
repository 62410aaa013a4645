import pytest

from edged.simulator import Cloth, Fault, Loom
from tests.support.daemon import edged, journal, replay, save, write_config

FAULTS = [
    Fault("hole", 200, 1530, 24, 24),
    Fault("broken_end", 300, 3000, 5, 700),
    Fault("broken_pick", 0, 5000, 512, 6),
    Fault("stain", 180, 9100, 50, 40),
]


def test_tall_tiles_find_the_same_faults_with_any_number_of_inspectors(tmp_path):
    loom = Loom(Cloth("twill", 512, seed=2), faults=FAULTS)
    roll, runs = save(tmp_path / "roll.png", loom.lines(0, 10_000)), []
    for inspectors in (1, 9):
        inspection = {"tile_lines": 256, "inspectors": inspectors}
        config = write_config(tmp_path / str(inspectors), replay(roll), inspection=inspection)
        assert edged("run", config).returncode == 0
        runs.append(
            [(d["kind"], d["y_mm"], d["score"]) for d in journal(config, "defect", "closed")]
        )
        opened = journal(config, "defect", "open")
    assert runs[0] == runs[1]
    assert [kind for kind, *_ in runs[0]] == ["hole", "warp", "weft", "spot"]
    assert [y for _, y, _ in runs[0]] == pytest.approx([f.y * 0.2 for f in FAULTS], abs=3)
    assert opened[1]["length_mm"] == pytest.approx((3072 - 3000) * 0.2, abs=3)
    assert opened[1]["length_mm"] > 64 * 0.2
