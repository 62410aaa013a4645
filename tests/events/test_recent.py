import numpy as np
import pytest

from edged.events import recent
from edged.events.recent import Piece, RecentWriter, oldest_mm, read_recent
from tests.support.daemon import LIVE, ONE, edged, journal, running, until, write_config
from tests.support.disk import small_disk


def weave(writer, tiles, first=0):
    for number in range(first, first + tiles):
        writer.add(Piece("lines", 10.0 * number, 10), np.full((50, 200), number, np.uint16))


def kept(folder):
    return [int(pixels[0, 0]) for _, pixels in read_recent(folder, "lines", 0, 1e9)]


@pytest.mark.parametrize(("metres", "limit_mb", "tiles"), [(1, 100, 100), (100, 1, 40)])
def test_it_keeps_the_latest_cloth_within_both_limits(tmp_path, metres, limit_mb, tiles):
    for first in (0, 500):  # A restart goes on with the same files.
        weave(RecentWriter(tmp_path, 1000 * metres, 1e6 * limit_mb), 500, first)
    numbers = kept(tmp_path)
    assert numbers == list(range(1000 - len(numbers), 1000))
    assert tiles <= len(numbers) <= 1.3 * tiles
    assert oldest_mm(tmp_path) == 10 * numbers[0]


def test_a_file_that_was_cut_short_loses_only_its_end(tmp_path):
    weave(RecentWriter(tmp_path, 1000, 1e9), 12)
    path = tmp_path / f"recent/0.000.{recent.FORMAT}"
    path.write_bytes(path.read_bytes()[:-5])
    assert kept(tmp_path) == [*range(8), *range(9, 12)]


def test_on_a_disk_that_fills_it_gives_way_to_the_journal(tmp_path):
    with small_disk(tmp_path / "state", 200):
        config = write_config(tmp_path, LIVE, inspection=ONE, recent_cloth={"metres": 100})
        with running(config):
            until(lambda: kept(tmp_path / "state"))
            (tmp_path / "state/filler").write_bytes(bytes(100 << 20))
            until(lambda: not list((tmp_path / "state/recent").iterdir()))
            before = len(journal(config))
            until(lambda: len(journal(config)) > before)
            assert not journal(config, "alarm")


@pytest.mark.long
def test_the_oldest_recordings_go_first(tmp_path):
    wanted = {"recordings_limit_mb": 1}
    config = write_config(
        tmp_path,
        LIVE | {"length_m": 2},
        inspection=ONE,
        recent_cloth=wanted,
        stops={"shadow": True, "points": {"over": 1, "within_m": 1}},
    )
    assert edged("run", config).returncode == 0
    names = [path.name for path in (tmp_path / "state/recordings").iterdir()]
    assert 0 < len(names) < len(journal(config, "stop"))
    assert not any(name.endswith("stop-1") for name in names)
