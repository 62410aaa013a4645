"""The grabber: camera lines in, tiles out."""

import time

from edged.camera.sources import open_source
from edged.cloth.strips import Strip
from edged.cloth.tiles import Flattener
from edged.daemon.reader import Reader
from edged.daemon.stage import Stage
from edged.daemon.wire import IN_FLIGHT, Job, Queue


def run_grabber(stage: Stage) -> None:
    jobs = Queue(stage, "jobs", sends=True, binds=True)
    credits = Queue(stage, "credits", sends=False, binds=True)
    source = open_source(stage.config.cameras[0])
    stage.wait_for_start()
    flattener, style, generation = Flattener(), None, 0
    reader = Reader(source, stage.board.first_line)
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
