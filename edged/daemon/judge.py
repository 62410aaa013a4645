"""The judge: puts verdicts in order, journals and publishes the events, and owns the style."""

import time
from collections import deque

import structlog
import zmq

from edged.cloth.strips import Skipped
from edged.cloth.tiles import Tile
from edged.control import AcceptLane, AdoptStyle, ChooseStyle, Command, ListStyles, Teach
from edged.daemon.desk import Desk
from edged.daemon.inspection import Inspection
from edged.daemon.stage import Stage
from edged.daemon.style_keeper import StyleKeeper
from edged.daemon.styles import Shelf
from edged.daemon.wire import POLL_MS, Credit, End, Job, Queue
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
        Desk(config.state_dir) as desk,
    ):
        joined = time.monotonic() + _SUBSCRIBERS_JOIN_S
        judge = _Judge(stage, publisher, Account.model_validate(journal.checkpoint() or {}))
        time.sleep(max(joined - time.monotonic(), 0))
        judge.run(desk)
    stage.board.judged = True


class _Judge:
    def __init__(self, stage: Stage, publisher: Publisher, account: Account) -> None:
        self._stage = stage
        self._publisher = publisher
        self._account = account
        camera, inspection = stage.config.cameras[0], stage.config.inspection
        settings = Settings(
            camera.mm_per_pixel,
            camera.mm_per_line,
            inspection.smallest_defect_mm,
            inspection.false_alarms_per_100m,
        )
        self._inspection = Inspection(Network(stage.models, "cpu"), settings, account)
        self._shelf = Shelf(stage.config.state_dir, settings)
        self._styles = StyleKeeper(self._shelf, self._inspection)
        self._opening = self._inspection.start() + self._styles.start(inspection.style)
        self._results = Queue(stage, "results", sends=False, binds=True)
        self._credits = Queue(stage, "credits", sends=True, binds=False)
        self._style_sent: Style | None = None
        self._saved_mm = account.position_mm
        self._positions: deque[tuple[float, float]] = deque(maxlen=16)
        self._progress_due = time.monotonic() + _PROGRESS_S

    def run(self, desk: Desk) -> None:
        while not self._stage.board.started:
            self._stage.beat()
            time.sleep(0.01)
        self._publish(self._opening, always=True)
        poller = zmq.Poller()
        for socket in (self._results.socket, desk.socket):
            poller.register(socket, zmq.POLLIN)
        early: dict[int, Job] = {}
        number = 0
        while True:
            self._stage.beat()
            if not self._positions or time.monotonic() - self._positions[-1][0] >= STATUS_S:
                self._report(self._state())
            ready = dict(poller.poll(0 if number in early else POLL_MS))
            if desk.socket in ready:
                desk.serve(self._obey)
            if self._results.socket in ready and (job := self._results.receive()):
                early[job.number] = job
            if job := early.pop(number, None):
                number += 1
                if isinstance(job.item, End):
                    self._publish(self._inspection.finish(job.item.source_ended), always=True)
                    self._report("stopped")
                    return
                self._judge(job.item, job)

    def _judge(self, item: Tile | Skipped, job: Job) -> None:
        memory = self._inspection.memory
        events = self._inspection.take(
            item, job.verdict if job.generation == memory.generation else None
        )
        self._publish(events + self._styles.save_changes())
        self._credits.send(
            Credit(None if memory.style is self._style_sent else memory.style, memory.generation)
        )
        self._style_sent = memory.style

    def _obey(self, command: Command) -> str:
        log.info("command", **command.model_dump(mode="json"))
        match command:
            case ChooseStyle():
                events = self._styles.choose(command.name)
            case AdoptStyle():
                events = self._styles.adopt(command.file)
            case Teach():
                events = self._styles.teach(command.name)
            case AcceptLane():
                self._inspection.accept_lane(command.defect)
                events = self._styles.save_changes()
            case ListStyles():
                names = self._shelf.names()
                return "\n".join(f"{'*' if n == self._account.style else ' '} {n}" for n in names)
        self._publish(events, always=True)
        return f"{'Teaching' if self._account.teaching else 'Using'} style {self._account.style}."

    def _state(self) -> str:
        standing = self._stage.board.standing and not self._inspection.blind
        return "standing" if standing else self._inspection.state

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
            style=self._account.style,
            alarms=list(self._account.alarms),
        )
        self._publisher.publish_status(status)
        if now >= self._progress_due or state == "stopped":
            self._progress_due = now + _PROGRESS_S
            log.info("status", **status.model_dump())
