"""The grabber: camera lines in, tiles out."""

import threading
import time
from collections.abc import Iterator

from edged.camera.source import Source
from edged.camera.sources import open_source
from edged.cloth.feed import Feed
from edged.cloth.strips import Skipped, Strip
from edged.cloth.tiles import Flattener
from edged.daemon.backlog import Backlog
from edged.daemon.stage import Stage
from edged.daemon.wire import IN_FLIGHT, POLL_MS, End, Job, Queue


def run_grabber(stage: Stage) -> None:
    jobs = Queue(stage, "jobs", sends=True, binds=True)
    credits = Queue(stage, "credits", sends=False, binds=True)
    source = open_source(stage.config.cameras[0])
    while not stage.board.started:
        stage.beat()
        time.sleep(0.01)
    flattener, style, generation = Flattener(), None, 0
    reader = _Reader(source)
    for number, item in enumerate(reader.items(stage)):
        ready = flattener.flatten(item) if isinstance(item, Strip) else item
        if number >= IN_FLIGHT:
            while (credit := credits.receive()) is None:
                pass
            style = credit.style or (style if credit.generation == generation else None)
            generation = credit.generation
        jobs.send(Job(number, ready, style, generation))
    while not stage.board.judged:  # Leaving sooner would take the queued jobs along.
        stage.beat()
        time.sleep(0.01)
    if reader.failure:
        raise reader.failure


class _Reader:
    """Reads the camera in a thread, since it can block for long and must never wait for us."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._backlog = Backlog(source.live)
        self._feed = Feed()
        self._feeding = threading.Lock()
        self._stopped = False
        self.failure: Exception | None = None

    def items(self, stage: Stage) -> Iterator[Strip | Skipped | End]:
        thread = threading.Thread(target=self._read, name="camera", daemon=True)
        thread.start()
        while True:
            stage.beat()
            stage.board.standing = self._feed.standing
            self._stopped |= stage.board.stopping
            # Checked before the backlog, so that nothing can be added after it was seen empty.
            idle = not thread.is_alive() or (self._stopped and not self._feeding.locked())
            if item := self._backlog.take(0 if idle else POLL_MS / 1000):
                yield item
            elif idle:
                break
        yield from self._feed.finish()
        yield End(source_ended=not self._stopped and not self.failure)

    def _read(self) -> None:
        try:
            for frame in self._source.frames():
                with self._feeding:
                    if self._stopped:
                        return
                    for item in self._feed.add(frame.first_line, frame.pixels):
                        self._backlog.put(item)
        except Exception as error:  # Raised in the main thread, once what was read is judged.
            self.failure = error
