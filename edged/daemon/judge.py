"""The judge: puts verdicts in order, journals and publishes the events, and owns the style."""

import time
from collections import deque

import structlog

from edged.daemon.inspection import Inspection
from edged.daemon.stage import Stage
from edged.daemon.wire import Credit, End, Job, Queue
from edged.detect.settings import Settings
from edged.detect.style import Style
from edged.events.journal import Journal
from edged.events.messages import Journalled, Status
from edged.events.publisher import Publisher
from edged.events.replay import ReplayServer
from edged.features.network import Network
from edged.quality.ledger import Account

STATUS_S = 0.4
_PROGRESS_S = 30
# ZeroMQ subscribers that were already waiting retry every 0.1 to 0.2 s.
_SUBSCRIBERS_JOIN_S = 0.25

log = structlog.get_logger()


def run_judge(stage: Stage) -> None:
    config = stage.config
    with (
        Journal(config.state_dir, config.loom) as journal,
        Publisher(journal, config.events.publish) as publisher,
        ReplayServer(config.state_dir, config.events.replay),
    ):
        joined = time.monotonic() + _SUBSCRIBERS_JOIN_S
        judge = _Judge(stage, publisher, Account.model_validate(journal.checkpoint() or {}))
        time.sleep(max(joined - time.monotonic(), 0))
        judge.run()
    stage.board.judged = True


class _Judge:
    def __init__(self, stage: Stage, publisher: Publisher, account: Account) -> None:
        self._stage = stage
        self._publisher = publisher
        self._account = account
        camera = stage.config.cameras[0]
        settings = Settings(camera.mm_per_pixel, camera.mm_per_line)
        self._inspection = Inspection(Network(stage.models, "cpu"), settings, account)
        self._results = Queue(stage, "results", sends=False, binds=True)
        self._credits = Queue(stage, "credits", sends=True, binds=False)
        self._style_sent: Style | None = None
        self._saved_mm = account.position_mm
        self._positions: deque[tuple[float, float]] = deque(maxlen=16)
        self._progress_due = time.monotonic() + _PROGRESS_S

    def run(self) -> None:
        while not self._stage.board.started:
            self._stage.beat()
            time.sleep(0.01)
        self._publish(self._inspection.ledger.start())
        early: dict[int, Job] = {}
        number = 0
        while True:
            if not self._positions or time.monotonic() - self._positions[-1][0] >= STATUS_S:
                self._report(self._inspection.state)
            if number not in early:
                if job := self._results.receive():
                    early[job.number] = job
                continue
            job = early.pop(number)
            number += 1
            if isinstance(job.item, End):
                self._publish(self._inspection.finish(job.item.source_ended))
                self._report("stopped")
                return
            self._publish(self._inspection.take(job.item, job.verdict))
            style = self._inspection.memory.style
            self._credits.send(Credit(None if style is self._style_sent else style))
            self._style_sent = style
            self._stage.beat()

    def _publish(self, bodies: list[Journalled], *, always: bool = False) -> None:
        if not bodies and not always:
            return
        self._saved_mm = self._account.position_mm
        for event in self._publisher.publish(bodies, self._account.model_dump(mode="json")):
            if self._stage.echo:
                self._stage.echo(event)
        for body in bodies:
            log.info(body.topic, **body.model_dump())

    def _report(self, state: str) -> None:
        now, position_mm = time.monotonic(), self._account.position_mm
        self._publish([], always=position_mm != self._saved_mm)
        then, earlier_mm = self._positions[0] if self._positions else (now - 1, position_mm)
        self._positions.append((now, position_mm))
        status = Status(
            state=state,
            position_mm=position_mm,
            speed_m_per_min=round(max(position_mm - earlier_mm, 0) / (now - then) * 0.06, 3),
            provider=self._stage.board.provider.decode() or None,
            open_defects=len(self._account.open),
        )
        self._publisher.publish_status(status)
        if now >= self._progress_due or state == "stopped":
            self._progress_due = now + _PROGRESS_S
            log.info("status", **status.model_dump())
