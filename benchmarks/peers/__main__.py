"""Measures edged and its peers in one run, on the same cores and the same cloth.

Run it as `make peers CLOTH=DIR`. docs/speed.md has the method.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.peers import models as peer_models
from benchmarks.peers.detection import detection, grey, taught_cases
from benchmarks.peers.frames import found_in_frames
from benchmarks.peers.speed import Speed, speeds
from edged.tools.bench.plan import USUAL_WIDTH
from edged.tools.bench.source import woven
from edged.tools.evaluation.labelled import read_cases, read_fabrics
from edged.util.tuning import tune_process

WEAVES = "plain", "twill", "star"
_FRAMES_FLAGGED = 1
_RIVALS = 2
Rows = Iterator[list[str]]


def edged(*arguments: object) -> dict:
    command = [sys.executable, "-m", "edged", *map(str, arguments), "--provider", "cpu", "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def show_speeds(aitex: Path, seconds: float, rounds: int) -> None:
    strip = next(iter(read_fabrics(aitex).values()))[0]
    images = {weave: woven(weave, USUAL_WIDTH) for weave in WEAVES} | {"AITEX": grey(strip)}
    options = {weave: ["--weave", weave] for weave in WEAVES} | {"AITEX": ["--cloth", strip]}
    # The peers' arithmetic is the same whatever they were taught, so they are taught once.
    cloths = {name: peer_models.tiles_of(image) for name, image in images.items()}
    peer_models.teach(models := peer_models.untaught(), cloths["plain"][:16])
    peers: list[Speed] = []
    with TemporaryDirectory() as folder:
        for name, model in models.items():
            peers += speeds(name, model, cloths, seconds, Path(folder))
        show(peer_rows(peers))
        peers.sort(key=lambda peer: -sum(peer.mpx_per_s.values()))
        show(ratio_rows(options, peers[:_RIVALS], seconds, rounds))


def peer_rows(peers: list[Speed]) -> Rows:
    cores = len(os.sched_getaffinity(0))
    yield [f"Mpx/s on {cores} cores", *peers[0].mpx_per_s, "a CPU second", "map error"]
    for peer in peers:
        rates = (*peer.mpx_per_s.values(), peer.mpx_per_cpu_s)
        yield [peer.name, *(f"{rate:.2f}" for rate in rates), f"{peer.error:.1%}"]


def ratio_rows(options: dict[str, list], rivals: list[Speed], seconds: float, rounds: int) -> Rows:
    """They take turns, so that a shared host's load falls on all alike."""

    def turns(cloth: str) -> list[float]:
        ours = edged("bench", *options[cloth], "--seconds", 4 * seconds)["mpx_per_s"]
        return [ours, *(rival.again(cloth, 2 * seconds) for rival in rivals)]

    rates = np.array([[turns(cloth) for cloth in options] for _ in range(rounds)]).T
    yield [f"Mpx/s, median of {rounds} rounds", *options]
    for name, each in zip(["edged", *(rival.name for rival in rivals)], rates, strict=True):
        yield [name, *(f"{rate:.2f}" for rate in np.median(each, axis=1))]
    ratios = rates[0] / rates[1:].max(axis=0)
    for name, summary in (("median", np.median), ("least", np.min), ("most", np.max)):
        yield [f"edged / fastest peer, {name}", *(f"{it:.2f}" for it in summary(ratios, axis=1))]


def detection_rows(folder: Path) -> Rows:
    cases = [case for fabric in taught_cases(folder).values() for case in fabric]
    defective = {case.name for case in cases if case.mask}
    clean = {case.name for case in cases if not case.mask}
    ours = edged("evaluate", folder, "--taught")
    found = len(defective - set(ours["missed_images"]))
    flagged = len(clean & set(ours["flagged_images"]))

    def row(name: str, found: int, flagged: int, hindsight: int) -> list[str]:
        counts = (found, defective), (flagged, clean), (hindsight, defective)
        return [name, *(f"{n} of {len(of)} ({n / max(len(of), 1):.0%})" for n, of in counts)]

    yield [f"{folder.name}, taught", "found", "flagged", f"found with at most {flagged} flagged"]
    yield row("edged", found, flagged, found)
    for name, counts in detection(folder, flagged).items():
        yield row(name, **counts)


def frame_rows(folder: Path) -> Rows:
    cases = read_cases(folder)
    labels = [case.defect_type for case in cases if case.defect_type]
    found = found_in_frames(folder, _FRAMES_FLAGGED)
    clean, ends = len(cases) - len(labels), labels.count("missing-end")
    yield [f"{folder.name}, at most {_FRAMES_FLAGGED} of {clean} flagged", "found", "missing ends"]
    for setting, each in found.items():
        counts = f"{len(each)} of {len(labels)}", f"{each.count('missing-end')} of {ends}"
        yield [f"PatchCore, {setting}", *counts]


def show(rows: Rows) -> None:
    head, *body = rows
    widths = [max(map(len, column)) for column in zip(head, *body, strict=True)]
    for row in (head, ["-" * width for width in widths], *body):
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks.peers", description=__doc__)
    parser.add_argument("cloth", type=Path, help="a folder that holds aitex/ and greige/")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--speed-only", action="store_true")
    only.add_argument("--detection-only", action="store_true")
    sets = ["aitex", "greige"]
    parser.add_argument("--sets", nargs="+", default=sets, help="labelled sets to detect in")
    parser.add_argument("--seconds", type=float, default=1, help="for each peer on each cloth")
    parser.add_argument("--rounds", type=int, default=5, help="of edged and the fastest peers")
    arguments = parser.parse_args()
    for name in ("aitex", *arguments.sets):
        if not (arguments.cloth / name / "clean").is_dir():
            parser.error(f"{arguments.cloth / name} has no clean/; see docs/figures.md")
    tune_process()
    print(", ".join(f"{name} {version(name)}" for name in ("anomalib", "torch", "openvino")), "\n")
    if not arguments.detection_only:
        show_speeds(arguments.cloth / "aitex", arguments.seconds, arguments.rounds)
    if not arguments.speed_only:
        for name in arguments.sets:
            folder = arguments.cloth / name
            show(detection_rows(folder) if (folder / "teach").is_dir() else frame_rows(folder))


if __name__ == "__main__":
    main()
