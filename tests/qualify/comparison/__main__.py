"""Writes docs/comparison.md: python -m tests.qualify.comparison CLOTH [ROW ...]

With rows named, only those are measured again, and the rest are taken from the last run.
"""

import argparse
import json
import os
import tempfile
import zlib
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from time import process_time

from tests.qualify.comparison.page import page
from tests.qualify.comparison.rows import ROWS, SHARING_FEATURES, ablations, has_row, methods
from tests.qualify.comparison.sets import TITLES

PAGE = Path(__file__).parents[3] / "docs/comparison.md"
ABLATIONS = "ablations"


def rows_of(name):
    return [ABLATIONS, *(row for row in ROWS if has_row(name, row))]


def kept(cloth, name, row):
    folder = f"edged-comparison-{os.getuid()}-{zlib.crc32(bytes(cloth)):08x}"
    return Path(tempfile.gettempdir(), folder, f"{name}.{row}.json")


def jobs(cloth, redo):
    for name in TITLES:
        due = [r for r in rows_of(name) if r in redo or not kept(cloth, name, r).exists()]
        if together := [row for row in due if row in SHARING_FEATURES]:
            yield name, together
        yield from ((name, [row]) for row in due if row not in together)


def measure(cloth, name, rows):
    start = process_time()
    measured = ablations(cloth, name) if rows == [ABLATIONS] else methods(cloth, name, rows)
    for row, figures in measured.items():
        path = kept(cloth, name, row)
        path.parent.mkdir(0o700, exist_ok=True)
        path.write_text(json.dumps(figures))
    return f"{name}: {', '.join(rows)} in {process_time() - start:.0f} CPU seconds"


def main():
    known = [*ROWS, ABLATIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cloth", type=lambda path: Path(path).resolve())
    parser.add_argument("redo", nargs="*", help=f"any of {', '.join(known)}; or none")
    arguments = parser.parse_args()
    if unknown := set(arguments.redo) - {*known, "none"}:
        parser.error(f"no row {', '.join(unknown)}. The rows are {', '.join(known)}.")
    cloth = arguments.cloth
    with ProcessPoolExecutor(2) as pool:
        running = [
            pool.submit(measure, cloth, *job) for job in jobs(cloth, arguments.redo or known)
        ]
        for job in as_completed(running):
            print(job.result(), flush=True)
    results = {
        name: {row: json.loads(kept(cloth, name, row).read_text()) for row in rows_of(name)}
        for name in TITLES
    }
    PAGE.write_text(page(results))


if __name__ == "__main__":
    main()
