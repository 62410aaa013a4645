"""The judge: puts verdicts in order, journals and publishes the events, and takes commands."""

import time
from datetime import UTC, datetime

import structlog
import zmq

from edged.camera.sources import resumes
from edged.control import Command
from edged.daemon.commands import Commands
from edged.daemon.desk import Desk
from edged.daemon.inspection import Inspection, inspection_for
from edged.daemon.live_view import LiveView
from edged.daemon.outage_watch import Motion, OutageWatch
from edged.daemon.records import open_records
from edged.daemon.stage import Stage
from edged.daemon.status import StatusReporter
from edged.daemon.style_keeper import StyleKeeper
from edged.daemon.styles import Shelf
from edged.daemon.tuner import Tuner
from edged.daemon.upkeep import Upkeep
from edged.daemon.wire import Credit, End, Job, Probe, Queue
from edged.events.journal import Journal
from edged.events.messages import Journalled, Stop
from edged.events.publisher import Publisher
from edged.events.replay import ReplayServer
from edged.features.network import Network

STATUS_S = 0.3
# Even on a standing loom, so that the next start can tell how long edged was down.
_SAVE_S = 60
_UNLOGGED = "loom_running", "cloth_length", "set_alarm", "list_styles", "preview_sensitivity"
# ZeroMQ subscribers that were already waiting retry every 0.1 to 0.2 s.
_SUBSCRIBERS_JOIN_S = 0.25

log = structlog.get_logger()


def run_judge(stage: Stage) -> None:
    config = stage.config
    journal, account = open_records(config)
    stage.board.journal_open = True
    with (
        journal,
        Publisher(journal, config.events, stage.endpoint("events")) as publisher,
        ReplayServer(config.state_dir, config.events),
        Desk(config.state_dir) as desk,
    ):
        joined = time.monotonic() + _SUBSCRIBERS_JOIN_S
        if not stage.board.restarts:
            account.line = 0
            publisher.check_journal()
        stage.board.first_line = account.line
        inspection = inspection_for(config, Network(stage.models, "cpu"), account)
        judge = _Judge(stage, journal, publisher, inspection)
        time.sleep(max(joined - time.monotonic(), 0))
        judge.run(desk)


class _Judge:
    def __init__(
        self, stage: Stage, journal: Journal, publisher: Publisher, inspection: Inspection
    ) -> None:
        config = stage.config
        self._stage = stage
        self._publisher = publisher
        self._inspection = inspection
        self._account = inspection.ledger.account
        shelf = Shelf(config.state_dir, inspection.settings, inspection.memory.network.name)
        self._styles = StyleKeeper(shelf, inspection)
        tuner = Tuner(inspection)
        self._outages = OutageWatch(inspection.ledger)
        self._commands = Commands(inspection, self._styles, tuner, self._outages)
        self._status = StatusReporter(stage, inspection, tuner)
        self._upkeep = Upkeep(stage, journal, inspection, self._styles, tuner)
        self._opening = self._upkeep.start(not (stage.board.restarts and resumes(config.cameras)))
        inspection.watcher = LiveView(stage).show
        self._results = Queue(stage, "results", sends=False, binds=True)
        self._credits = Queue(stage, "credits", sends=True, binds=False)
        self._saved = self._progress()
        self._status_due = self._save_due = 0.0
        self._encoder_read_at = stage.board.encoder_read_at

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
        self._stage.board.probed_at = time.monotonic()
        if isinstance(job.item, Probe):
            return True
        if isinstance(job.item, End):
            self._publish(inspection.finish(job.item.source_ended), always=True)
            self._styles.save_adapted()
            self._publisher.publish_status(self._status.report("stopped"))
            self._stage.board.judged = True
            return False
        verdict = job.verdict if job.generation == memory.generation else None
        self._read_encoder()
        events = self._outages.before(job.item, bool(self._stage.board.camera_trouble))
        self._publish(events + inspection.take(job.item, verdict) + self._styles.save_changes())
        if harness := self._stage.harness:
            harness.judged(self._account.line)
        self._credits.send(Credit(memory.style, memory.generation))
        return True

    def _read_encoder(self) -> None:
        board, camera = self._stage.board, self._stage.config.cameras[0]
        if camera.type == "genicam" and board.encoder_read_at > self._encoder_read_at:
            self._encoder_read_at = board.encoder_read_at
            wraps_at_mm = abs(camera.mm_per_count) * 2**camera.counter_bits
            self._outages.count("encoder", board.encoder_mm, wraps_at_mm)

    def _obey(self, command: Command) -> str:
        events, answer = self._commands.obey(command)
        if events or command.command not in _UNLOGGED:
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
        events += alarms.set("disk_full", self._publisher.disk_is_full)
        events += self._upkeep.tick()
        events += self._outages.tick(self._motion(), self._inspection.config)
        self._publish(events, always=self._progress() != self._saved or now >= self._save_due)
        self._publisher.publish_status(self._status.report())

    def _motion(self) -> Motion:
        board, alarms = self._stage.board, self._account.alarms
        # A bad picture does not change either, whatever the cloth does.
        standing = board.standing and not (self._inspection.blind or self._commands.loom_runs)
        return Motion(standing, board.last_lines_at, "camera_lost" in alarms, "no_lines" in alarms)

    def _progress(self) -> tuple[object, ...]:
        """The account is saved when any of this changes."""
        return self._account.odometer_mm, self._account.standing, self._account.outage is None

    def _publish(self, bodies: list[Journalled], *, always: bool = False) -> None:
        if not bodies and not always:
            return
        self._saved, self._save_due = self._progress(), time.monotonic() + _SAVE_S
        self._account.saved_at = datetime.now(UTC)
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
