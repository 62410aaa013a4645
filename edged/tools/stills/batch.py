"""Works through many image files in order, on every core, and shows progress."""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rich.console import Console
from rich.progress import Progress

from edged.config.schema.defaults import default_inspectors
from edged.errors import EdgedError
from edged.images.folders import image_files, left_out
from edged.images.reading import read_pages
from edged.tools.stills.picture import UnusablePictureError
from edged.util.arrays import Pixels
from edged.util.text import printable
from edged.util.tuning import die_with_parent

T = TypeVar("T")

_FEWEST_TO_FORK = 16
# Under way at once, so that one slow picture does not leave the other processes idle.
_FILES_PER_PROCESS = 4
_work_of_child: list[Callable[..., Any]] = []


class Page(NamedTuple):
    file: Path
    number: int | None = None
    """From 1, in a file that has several."""

    def __str__(self) -> str:
        return f"{self.file}, page {self.number}" if self.number else str(self.file)

    @property
    def stem(self) -> str:
        return f"{self.file.stem}.page{self.number}" if self.number else self.file.stem


def list_images(paths: Sequence[Path]) -> list[Path]:
    """A folder with no images stands for itself, so that it fails in its turn."""
    for path in paths:
        for note in left_out(path):
            print(printable(note), file=sys.stderr)
    return [file for path in paths for file in image_files(path) or [path]]


def _pages(file: Path) -> Iterator[tuple[Page, Pixels | EdgedError]]:
    if file.is_dir():
        yield Page(file), EdgedError(f"{file}: no pictures in this folder")
        return
    try:
        pages = read_pages([file])
        first = list(islice(pages, 2))
        for number, pixels in enumerate(chain(first, pages), 1):
            yield Page(file, number if len(first) > 1 else None), pixels
    except EdgedError as error:
        yield Page(file), error


def _forked(workers: int, work: Callable[..., Any]) -> ProcessPoolExecutor:
    """Its processes inherit `work`, which could not be pickled."""

    def start() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        die_with_parent()
        _work_of_child.append(work)

    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), start)
    pool.submit(int).result()  # They fork now, before the progress bar has a thread.
    return pool


def _inherited(*arguments: object) -> Any:
    return _work_of_child[0](*arguments)


def for_each_image(
    files: Sequence[Path], work: Callable[[Page, Pixels], T], doing: str, may_fork: bool = False
) -> Iterator[tuple[Page, T | EdgedError]]:
    """One page's failure is its result, and does not stop the rest.

    `may_fork` says that `work` needs no GPU, and changes nothing in memory.
    """

    def attempt(page: Page, pixels: Pixels | EdgedError) -> tuple[Page, T | EdgedError]:
        try:
            return page, pixels if isinstance(pixels, EdgedError) else work(page, pixels)
        except UnusablePictureError as error:
            return page, EdgedError(f"{page}: {error}")
        except EdgedError as error:
            return page, error

    def attempt_file(file: Path) -> list[tuple[Page, T | EdgedError]]:
        return [attempt(*page) for page in _pages(file)]

    def start(file: Path) -> Iterator[Future[list[tuple[Page, T | EdgedError]]]]:
        if forks:  # A process reads the file itself, since sending it pixels would take longer.
            yield pool.submit(_inherited, file)
        else:
            yield from (pool.submit(lambda it: [attempt(*it)], page) for page in _pages(file))

    workers = default_inspectors()
    running: deque[Future[list[tuple[Page, T | EdgedError]]]] = deque()
    progress = Progress(
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    )
    # Small pictures are mostly Python's own work, which threads cannot share.
    forks = may_fork and workers > 1 and len(files) >= _FEWEST_TO_FORK
    with _forked(workers, attempt_file) if forks else ThreadPoolExecutor(workers) as pool, progress:
        task = progress.add_task(doing, total=len(files))
        for number, file in enumerate(files):
            for future in start(file):
                running.append(future)
                if len(running) > workers * (_FILES_PER_PROCESS if forks else 1):
                    yield from running.popleft().result()
            progress.advance(task)
            if progress.disable and number % 50 == 49:
                print(f"{doing}: {number + 1} of {len(files)}", file=sys.stderr)
        while running:
            yield from running.popleft().result()
