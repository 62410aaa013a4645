"""Drops the lines that a free-running camera sees again when cloth backs up and runs on.

A mirrored pattern looks the same at first. So the lines are held, and are dropped only when the
cloth has come back to where it turned and has gone on to lines that were never seen.
"""

from collections.abc import Iterator

import numpy as np

from edged.cloth.motion.retracing import SURE_DEPTH, Retracer
from edged.cloth.motion.steps import Doubt, Lines, Stand, Step, TakeBack
from edged.cloth.motion.turning import Turn, TurnFinder, frequencies, spectra
from edged.cloth.strips import HALO
from edged.util.arrays import Pixels

FURTHEST_LINES = 4096
MOST_HELD_BYTES = 64 << 20
LOST_TRACK = "cloth backed up and could not be followed"
# The lines of the turn itself, and some to spare, on top of the furthest way back.
_HISTORY_LINES = FURTHEST_LINES + 256
_STORED_LINES = _HISTORY_LINES + 1024
# The pixels of this many lines are kept, since a turn is found after its lines were given out.
_KEPT_LINES = 128
# A stand this many lines before a turn belongs to it.
_TURN_SLACK = 8


class ReversalFilter:
    def __init__(self) -> None:
        self._history = _History()
        self._kept: list[Lines] = []
        self._retracer: Retracer | None = None
        self._held: list[Lines] = []
        self._discarded = self._in_halo = 0
        self._since_stand = _HISTORY_LINES
        self._stood = False

    @property
    def backed_up(self) -> bool:
        return self._retracer is not None

    def filter(self, step: Step) -> Iterator[Step]:
        for each in self._filter(step):
            if isinstance(each, Lines):
                self._in_halo = min(self._in_halo + len(each), HALO)
            elif not isinstance(each, Stand):
                self._in_halo = max(self._in_halo - each.count, 0) * isinstance(each, TakeBack)
            yield each

    def _filter(self, step: Step) -> Iterator[Step]:
        if isinstance(step, Lines):
            yield from self._follow(step) if self._retracer else self._run(step)
        elif isinstance(step, Doubt):
            yield from self.finish()
            yield step
        elif isinstance(step, Stand):
            self._since_stand = 0
            yield from [] if self._retracer else [step]
        elif self._retracer:
            self._held = _without_last(self._held, step.count)
            self._retracer.take_back(step.count)
        else:
            self._kept = _without_last(self._kept, step.count)
            self._history.take_back(step.count)
            yield step

    def finish(self) -> Iterator[Step]:
        """Settles the lines that are held. Any later lines do not follow on from these."""
        if retracer := self._retracer:
            if not retracer.certain:
                yield from self._release()
            elif (fresh := retracer.fresh(ended=True)) is not None:
                yield from self._run_on(fresh)
            elif not self._stood and (retracer.copied or retracer.turns > 1):
                yield from self._release()
        self._forget()

    def _run(self, lines: Lines) -> Iterator[Step]:
        self._history.add(spectra(lines.sample))
        self._kept.append(lines)
        while sum(map(len, self._kept[1:])) >= _KEPT_LINES:
            self._kept.pop(0)
        self._since_stand += len(lines)
        turn = self._history.find_turn(lines)
        count = len(self._history.spectra) - 1 - turn.front if turn else 0
        if turn is None or count > sum(map(len, self._kept)):
            yield lines
            return
        held = min(count, len(lines) + self._in_halo)
        yield lines[: len(lines) - held] if held < len(lines) else TakeBack(held - len(lines))
        again = _last(self._kept, count)
        self._kept = _without_last(self._kept, count)
        self._history.take_back(count)
        self._retracer = Retracer(self._history.spectra, turn)
        self._held, self._discarded = [], 0
        self._stood = self._since_stand <= count + _TURN_SLACK
        yield from self._follow(again, count - held)

    def _follow(self, lines: Lines, given: int = 0) -> Iterator[Step]:
        """The first `given` of these lines went out before the turn showed, and cannot be held."""
        assert self._retracer is not None
        self._held.append(lines[given:])
        self._retracer.follow(spectra(lines.sample))
        if (fresh := self._retracer.fresh()) is not None:
            yield from self._run_on(fresh) if self._retracer.certain else self._release()
        elif self._retracer.lost:
            yield from self._give_up(self._retracer)
        while sum(each.pixels.nbytes + each.sample.nbytes for each in self._held) > MOST_HELD_BYTES:
            if sum(map(len, self._held[1:])) < _KEPT_LINES:
                break
            self._discarded += len(self._held.pop(0))

    def _run_on(self, fresh: int) -> Iterator[Step]:
        held, self._held, self._retracer = self._held, [], None
        yield Stand()
        if fresh:
            yield from self._run(_last(held, fresh))

    def _give_up(self, retracer: Retracer) -> Iterator[Step]:
        too_far = retracer.depth >= FURTHEST_LINES and not retracer.copied
        if not (retracer.certain and (self._stood or too_far)):
            yield from self._release()
            # A round hole is its own mirror image too, but not for far.
            if retracer.depth >= SURE_DEPTH and retracer.strayed and not retracer.copied:
                yield Doubt(0, LOST_TRACK)  # So long a match may have been a reversal after all.
            return
        # A loom that stood and then showed old cloth did back up. How far is not known.
        unmatched = min(retracer.unmatched, sum(map(len, self._held)))
        self._forget()
        yield Doubt(unmatched, LOST_TRACK)

    def _release(self) -> Iterator[Step]:
        """The held lines were fresh cloth with a mirrored pattern."""
        held, self._held, self._retracer = self._held, [], None
        if self._discarded:
            self._forget()
            yield Doubt(self._discarded, LOST_TRACK)
        for lines in held:
            self._history.add(spectra(lines.sample))
            yield lines
        self._kept = []  # So that the same turn is not found again.

    def _forget(self) -> None:
        self._history.take_back(_HISTORY_LINES)
        self._kept, self._retracer, self._held, self._in_halo = [], None, [], 0


class _History:
    """The spectra of the latest lines of fresh cloth."""

    def __init__(self) -> None:
        self._store: Pixels = np.empty((0, 0), np.complex64)
        self._first = self._end = 0
        self._finder, self._unsearched = TurnFinder(), 0

    @property
    def spectra(self) -> Pixels:
        return self._store[self._first : self._end]

    def add(self, new: Pixels) -> None:
        if self._store.shape[1] != new.shape[1]:
            # Written at once, so that memory does not seem to grow over the first metres.
            self._store = np.full((_STORED_LINES, new.shape[1]), 0, np.complex64)
            self._first = self._end = 0
        if self._end + len(new) > len(self._store):
            # In two dimensions, numpy would first copy what overlaps.
            self._store.ravel()[: self.spectra.size] = self.spectra.ravel()
            self._first, self._end = 0, self._end - self._first
        self._store[self._end : self._end + len(new)] = new
        self._end += len(new)
        self._unsearched += len(new)
        self._first = max(self._first, self._end - _HISTORY_LINES)

    def take_back(self, count: int) -> None:
        self._end = max(self._end - count, self._first)
        self._finder = TurnFinder()

    def find_turn(self, latest: Lines) -> Turn | None:
        new, self._unsearched = self._unsearched, 0
        if new > len(latest):
            self._finder = TurnFinder()
        return self._finder.find(self.spectra, frequencies(latest.sample), len(latest))


def _without_last(runs: list[Lines], count: int) -> list[Lines]:
    runs = list(runs)
    while runs and count > 0:
        last = runs.pop()
        if len(last) > count:
            runs.append(last[:-count])
        count -= len(last)
    return runs


def _last(runs: list[Lines], count: int) -> Lines:
    *earlier, lines = runs
    while earlier and len(lines) < count:
        lines = earlier.pop() + lines
    return lines[-count:]
