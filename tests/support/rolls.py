"""Runs cloth through the daemon's own logic, with no process or socket."""

from functools import cache

import numpy as np

from edged.cloth.feed import Feed
from edged.cloth.flattener import Flattener
from edged.cloth.strips import Strip
from edged.config import Config
from edged.daemon.judge.inspection import Inspection
from edged.detect.settings import Settings
from edged.features.network import Network
from edged.features.store import ensure_models
from edged.quality.checkpoint import Checkpoint
from edged.simulator import Cloth, Loom
from edged.util.tuning import tune_process

MM = 0.2


@cache
def network():
    tune_process()
    return Network(ensure_models(), "cpu")


class Run:
    """Feed it frames; `events` holds what has come of them so far."""

    def __init__(self, settings=None, style=None, **config):
        self._settings = settings or Settings()
        self._config = Config(loom="test", cameras=[{"type": "simulator"}], **config)
        self.events, self.seams = [], ()
        self._start(0, Checkpoint(), style, None)

    def _start(self, line, checkpoint, style, adapted):
        self.feed, self.flattener = Feed(line, tile_lines=self._settings.tile_lines), Flattener()
        self.inspection = Inspection(network(), self._settings, checkpoint, self._config)
        self.events += self.inspection.start(False) + self.inspection.choose(style, adapted)

    def restart(self):
        """Only what the daemon stores is kept. Returns the line to go on from."""
        self._judge(self.feed.finish())
        self.events += self.inspection.finish(roll_ended=False)
        style_manager, checkpoint = self.inspection.style_manager, self.inspection.rolls.checkpoint
        checkpoint = Checkpoint.model_validate_json(checkpoint.model_dump_json())
        self._start(checkpoint.line, checkpoint, style_manager.taught, style_manager.adapted)
        return checkpoint.line

    def add(self, first_line, pixels):
        self._judge(self.feed.add(first_line, pixels))
        return self

    def weave(self, loom, lines, first=0, height=512):
        for start in range(first, first + lines, height):
            self.add(start, loom.lines(start, min(height, first + lines - start)))
        return self

    def finish(self):
        self._judge(self.feed.finish())
        self.events += self.inspection.finish(roll_ended=True)
        return self

    def _judge(self, items):
        for item in items:
            ready = self.flattener.flatten(item, self.seams) if isinstance(item, Strip) else item
            self.events += self.inspection.take(ready)

    def of(self, topic, state=None):
        return [
            event
            for event in self.events
            if event.topic == topic and (state is None or event.state == state)
        ]

    @property
    def alarms(self):
        return [(alarm.code, alarm.state) for alarm in self.of("alarm")]

    @property
    def stops(self):
        return [stop.reason for stop in self.of("stop")]

    @property
    def defects(self):
        return self.of("defect", "closed")


def play(loom, lines, settings=None, **options):
    return Run(settings, **options).weave(loom, lines).finish()


def replayed(pixels, seams=(), **options):
    run = Run(**options)
    run.seams = seams
    return run.add(0, np.rint(pixels).clip(0, 255).astype(np.uint8)).finish()


def backlit(lines, weave="twill", seed=2, faults=(), width=640, background="backlight", **cloth):
    """Pixels to change at will. The cloth lies from column 64 to 64 before the end."""
    woven = Cloth(weave, width, seed, background=background, **cloth)
    return Loom(woven, faults=faults).lines(0, lines).astype(float)


def overlaps(defect, fault, cloth_edge=0, slack_mm=2):
    x, y = (fault.x - cloth_edge) * MM, fault.y * MM
    return (
        defect.x_mm - slack_mm <= x + fault.width * MM
        and x <= defect.x_mm + defect.width_mm + slack_mm
        and defect.y_mm - slack_mm <= y + fault.length * MM
        and y <= defect.y_mm + defect.length_mm + slack_mm
    )
