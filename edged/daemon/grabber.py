"""The grabber: camera lines in, tiles out."""

import time

from edged.camera.reconnecting import Reconnecting
from edged.camera.sources import open_cameras, resumes
from edged.cloth.strips import Strip
from edged.cloth.tiles import Flattener
from edged.daemon.reader import Reader
from edged.daemon.stage import Stage
from edged.daemon.wire import Job, Probe, Queue
from edged.detect.adaptation import IN_FLIGHT


def run_grabber(stage: Stage) -> None:
    jobs = Queue(stage, "jobs", sends=True, binds=True)
    credits = Queue(stage, "credits", sends=False, binds=True)
    cameras = stage.config.cameras
    source = stage.harness.source if stage.harness else open_cameras(cameras)
    stage.wait_for_start()
    if not (stage.harness or resumes(cameras)):
        source = Reconnecting(source, stage.board.camera_trouble.decode(errors="replace"))
    flattener, style, generation, sent = Flattener(), None, 0, 0
    reader = Reader(source, stage.board.first_line, all(camera.has_encoder for camera in cameras))
    for number, item in enumerate(reader.items(stage)):
        ready = flattener.flatten(item, reader.seams) if isinstance(item, Strip) else item
        # A probe takes no credit, or which style a tile meets would depend on timing.
        sent += not isinstance(item, Probe)
        if sent > IN_FLIGHT and not isinstance(item, Probe):
            while (credit := credits.receive()) is None:
                pass
            style = credit.style or (style if credit.generation == generation else None)
            generation = credit.generation
        jobs.send(Job(number, ready, style if isinstance(item, Strip) else None, generation))
    while not stage.board.judged:  # Leaving sooner would take the queued jobs along.
        stage.beat()
        time.sleep(0.01)
    if reader.failure:
        raise reader.failure
