"""Runs the daemon through kills, full disks, reloads and troubled cloth, and checks it."""

import argparse
import os
import pickle
import random
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from tests.soak.checks import CHECKS
from tests.soak.plan import soak

_ENTERED = "EDGED_SOAK_NAMESPACE"
_MOST_SHOWN = 8


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="run for at least this long")
    parser.add_argument("--metres", type=float, default=1000, help="and at least this much cloth")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--short", action="store_true", help="fewer troubles and shorter waits")
    arguments = parser.parse_args()
    if not os.environ.get(_ENTERED):  # So that the small disk is ours alone, and goes with us.
        unshare = ["unshare", "-m" if os.geteuid() == 0 else "-rm"]
        command = [*unshare, sys.executable, "-m", "tests.soak", *sys.argv[1:]]
        os.execvpe("unshare", command, os.environ | {_ENTERED: "1"})
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="edged-soak-"))
    print(f"Seed {arguments.seed}. Logs and records are in {folder}, and stay if it fails.")
    records = soak(folder, **vars(arguments))
    (folder / "records.pickle").write_bytes(pickle.dumps(records))
    if not report(records, arguments.seed):
        sys.exit(1)
    shutil.rmtree(folder)


def report(records, seed):
    minutes, calm = ((records.ended - since) / 60 for since in (records.began, records.calm_from))
    print(f"\nSeed {seed}: {minutes:.1f} minutes, the last {calm:.1f} with no kills")
    passed = True
    for check in CHECKS:
        summary, wrong = check(records)
        lines = [*summary.split("\n"), *(f"! {each}" for each in wrong[:_MOST_SHOWN])]
        name = check.__name__.replace("_", " ")
        print(f"{'FAIL' if wrong else 'ok':5}{name:38}" + f"\n{'':43}".join(lines))
        passed &= not wrong
    return passed


if __name__ == "__main__":
    main()
