"""The judge: puts verdicts in order, journals and publishes the events, and takes commands."""

import time

import structlog
import zmq

from edged.config import Config
from edged.control import Command
from edged.daemon.commands import Commands
from edged.daemon.desk import Desk
from edged.daemon.inspection import Inspection, inspection_for
from edged.daemon.stage import Stage
from edged.daemon.status import StatusReporter
from edged.daemon.style_keeper import StyleKeeper
from edged.daemon.styles import Shelf
from edged.daemon.wire import Credit, End, Job, Queue
from edged.detect.style import Style
from edged.events.journal import Journal
from edged.events.messages import Journalled, Stop
from edged.events.publisher import Publisher
from edged.events.replay import ReplayServer
from edged.features.network import Network
from edged.quality.account import Account

STATUS_S = 0.3
_RESTART_ALARM_S = 60
# ZeroMQ subscribers that were already waiting retry every 0.1 to 0.2 s.
_SUBSCRIBERS_JOIN_S = 0.25

log = structlog.get_logger()


def run_judge(stage: Stage) -> None:
    config = stage.config
    with (
        Journal(config.state_dir, config.loom) as journal,
        Publisher(journal, config.events, stage.endpoint("events")) as publisher,
        ReplayServer(config.state_dir, config.events),
        Desk(config.state_dir) as desk,
    ):
        joined = time.monotonic() + _SUBSCRIBERS_JOIN_S
        account = Account.model_validate(journal.checkpoint() or {})
        if not stage.board.restarts:
            account.line = 0
        stage.board.first_line = account.line
        inspection = inspection_for(config, Network(stage.models, "cpu"), account)
        judge = _Judge(stage, publisher, inspection)
        time.sleep(max(joined - time.monotonic(), 0))
        judge.run(desk)


def _resumes(config: Config) -> bool:
    """Whether the cameras can go back to a line, so that a restart loses no cloth."""
    return all(
        camera.type in ("replay", "simulator") or getattr(camera, "medium", None) == "file"
        for camera in config.cameras
    )


class _Judge:
    def __init__(self, stage: Stage, publisher: Publisher, inspection: Inspection) -> None:
        config = stage.config
        self._stage = stage
        self._publisher = publisher
        self._inspection = inspection
        self._account = inspection.ledger.account
        self._styles = StyleKeeper(Shelf(config.state_dir, inspection.settings), inspection)
        self._commands = Commands(config, inspection, self._styles)
        self._status = StatusReporter(stage, inspection)
        taken_up = stage.board.restarts > 0 and _resumes(config)
        self._opening = inspection.start(not taken_up) + self._styles.start(config.inspection.style)
        self._results = Queue(stage, "results", sends=False, binds=True)
        self._credits = Queue(stage, "credits", sends=True, binds=False)
        self._style_sent: Style | None = None
        self._saved_mm = self._account.odometer_mm
        self._status_due = 0.0
        self._began = time.monotonic()

    def run(self, desk: Desk) -> None:
        self._stage.wait_for_start()
        self._publish(self._opening, always=True)
        poller = zmq.Poller()
        for socket in (self._results.socket, desk.socket):
            poller.register(socket, zmq.POLLIN)
        early: dict[int, Job] = {}
        number = 0
        while True:
            self._stage.beat()
            if time.monotonic() >= self._status_due:
                self._tick()
            wait_s = 0 if number in early else max(self._status_due - time.monotonic(), 0)
            ready = dict(poller.poll(round(1000 * wait_s + 0.5) if wait_s else 0))
            if desk.socket in ready:
                desk.serve(self._obey)
            if self._results.socket in ready and (job := self._results.receive()):
                early[job.number] = job
            if job := early.pop(number, None):
                number += 1
                if not self._judge(job):
                    return

    def _judge(self, job: Job) -> bool:
        """False once there is no more to come."""
        inspection, memory = self._inspection, self._inspection.memory
        if isinstance(job.item, End):
            self._publish(inspection.finish(job.item.source_ended), always=True)
            self._publisher.publish_status(self._status.report("stopped"))
            self._stage.board.judged = True
            return False
        verdict = job.verdict if job.generation == memory.generation else None
        self._publish(inspection.take(job.item, verdict) + self._styles.save_changes())
        changed = None if memory.style is self._style_sent else memory.style
        self._credits.send(Credit(changed, memory.generation))
        self._style_sent = memory.style
        return True

    def _obey(self, command: Command) -> str:
        events, answer = self._commands.obey(command)
        if events or command.command not in ("loom_running", "set_alarm", "list_styles"):
            log.info("command", **command.model_dump(mode="json"))
            self._publish(events, always=True)
            self._publisher.publish_status(self._status.report())
        return answer

    def _tick(self) -> None:
        now, board, alarms = time.monotonic(), self._stage.board, self._inspection.alarms
        self._status_due = now + STATUS_S
        events = self._commands.tick(
            board.last_lines_at, board.camera_trouble.decode(errors="replace")
        )
        events += alarms.set("disk_full", self._publisher.unjournalled)
        events += alarms.set(
            "restarted", board.restarts > 0 and now < self._began + _RESTART_ALARM_S
        )
        self._publish(events, always=self._account.odometer_mm != self._saved_mm)
        self._publisher.publish_status(self._status.report())

    def _publish(self, bodies: list[Journalled], *, always: bool = False) -> None:
        if not bodies and not always:
            return
        self._saved_mm = self._account.odometer_mm
        events = self._publisher.publish(bodies, self._account.model_dump(mode="json"))
        if any(isinstance(body, Stop) for body in bodies):
            self._publisher.publish_status(self._status.report())
        for defect_id, picture in self._inspection.take_pictures():
            self._publisher.save_picture(defect_id, picture)
        if echo := self._stage.echo:
            for event in events:
                echo(event)
        for body in bodies:
            log.info(body.topic, **body.model_dump())
