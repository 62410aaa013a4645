"""The grabber: camera lines in, tiles out."""

import time

from edged.camera.reconnecting import Reconnecting
from edged.camera.sources import open_cameras
from edged.cloth.strips import Strip
from edged.cloth.tiles import Flattener
from edged.daemon.reader import Reader
from edged.daemon.stage import Stage
from edged.daemon.wire import Job, Queue
from edged.detect.adaptation import IN_FLIGHT


def run_grabber(stage: Stage) -> None:
    jobs = Queue(stage, "jobs", sends=True, binds=True)
    credits = Queue(stage, "credits", sends=False, binds=True)
    cameras = stage.config.cameras
    source = open_cameras(cameras)
    stage.wait_for_start()
    if source.live and any(camera.type != "simulator" for camera in cameras):
        source = Reconnecting(source, stage.board.camera_trouble.decode(errors="replace"))
    flattener, style, generation = Flattener(), None, 0
    reader = Reader(source, stage.board.first_line, all(camera.has_encoder for camera in cameras))
    for number, item in enumerate(reader.items(stage)):
        ready = flattener.flatten(item, reader.seams) if isinstance(item, Strip) else item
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
