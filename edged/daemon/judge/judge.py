"""The judge: puts verdicts in order, journals and publishes the events, and takes commands."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import structlog
import zmq
from pydantic import ValidationError

from edged.camera.registry import resumes
from edged.cloth.tiles import Tile
from edged.control import COMMANDS, RESTORED, Answer, Command, endpoint, refusal
from edged.daemon.context import ProcessContext
from edged.daemon.judge.commands import Commands, check_meant_for
from edged.daemon.judge.grading import Grader, RecordKeeper
from edged.daemon.judge.housekeeping import Housekeeping
from edged.daemon.judge.inspection import Inspection, Seen, inspection_for
from edged.daemon.judge.outages import Motion, OutageWatch
from edged.daemon.judge.records import open_records
from edged.daemon.judge.status import LiveView, StatusReporter
from edged.daemon.judge.styles import StyleSaver, StyleStore
from edged.daemon.queues import Credit, End, Job, Probe, Queue
from edged.detect.settings import Settings
from edged.detect.style.manager import State
from edged.errors import EdgedError
from edged.events.journal.store import Journal
from edged.events.messages import Alarm, Change, Journalled, Stop
from edged.events.transport.publisher import Publisher
from edged.events.transport.replay import ReplayServer
from edged.events.transport.sockets import open_socket
from edged.features.network import Network
from edged.util.tuning import release_memory

_MOST_BYTES = 8192

STATUS_S = 0.3
# Even on a standing loom, so that the next start can tell how long edged was down.
_SAVE_S = 60
_UNLOGGED = ("loom_running", "cloth_length", "set_alarm", "list_", "preview_")
_RESTORE = Change(
    what="restore", message="The state folder is a copy, so the journal goes on under a new id."
)
# ZeroMQ subscribers that were already waiting retry every 0.1 to 0.2 s.
_SUBSCRIBERS_JOIN_S = 0.25

log = structlog.get_logger()


class CommandServer:
    def __init__(self, state_dir: Path) -> None:
        with ExitStack() as stack:
            address = stack.enter_context(endpoint(state_dir))
            self.socket = stack.enter_context(open_socket(zmq.ROUTER, address, 200))
            self.socket.maxmsgsize = _MOST_BYTES
            self.socket.bind(address)
            self._opened = stack.pop_all()

    def serve(self, obey: Callable[[Command], str]) -> None:
        """For a ready socket. One command only, so that a flood cannot starve inspection."""
        *address, request = self.socket.recv_multipart()
        try:
            answer = Answer(ok=True, message=obey(COMMANDS.validate_json(request)))
        except ValidationError as error:
            answer = Answer(ok=False, message=f"Not a command: {refusal(error)}")
        except (EdgedError, OSError) as error:
            answer = Answer(ok=False, message=str(error))
        self.socket.send_multipart([*address, answer.model_dump_json().encode()])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()


def run_judge(context: ProcessContext) -> None:
    config = context.config
    journal, checkpoint = open_records(config)
    context.shared.journal_open = True
    restored = journal.is_a_copy
    with (
        journal,
        Publisher(journal, config.events, context.endpoint("events")) as publisher,
        RecordKeeper(config, publisher.writer) as keeper,
        ReplayServer(config.state_dir, config.events),
        CommandServer(config.state_dir) as server,
    ):
        joined = time.monotonic() + _SUBSCRIBERS_JOIN_S
        if not context.shared.restarts:
            checkpoint.line = 0
            publisher.check_journal()
        context.shared.first_line = checkpoint.line
        inspection = inspection_for(config, Network(context.models, "cpu"), checkpoint)
        judge = _Judge(context, journal, publisher, keeper, inspection)
        time.sleep(max(joined - time.monotonic(), 0))
        judge.run(server, restored)


class _Judge:
    def __init__(
        self,
        context: ProcessContext,
        journal: Journal,
        publisher: Publisher,
        keeper: RecordKeeper,
        inspection: Inspection,
    ) -> None:
        config = context.config
        self._context = context
        self._publisher = publisher
        self._inspection = inspection
        self._checkpoint = inspection.rolls.checkpoint
        store = StyleStore(
            config.state_dir, inspection.settings, inspection.style_manager.network.name
        )
        self._styles = StyleSaver(store, inspection)
        self._outages = OutageWatch(inspection.rolls)
        self._commands = commands = Commands(inspection, self._styles, self._outages)
        self._keeper, self._grader = keeper, Grader(keeper, publisher.writer, self._checkpoint)
        self._status = StatusReporter(context, inspection, commands)
        self._housekeeping = Housekeeping(
            context, journal, inspection, self._styles, commands.articles
        )
        self._opening = self._housekeeping.start(
            not (context.shared.restarts and resumes(config.cameras))
        )
        self._live_view, inspection.watcher = LiveView(context), self._show
        self._results = Queue(context, "results", sends=False, binds=True)
        self._credits = Queue(context, "credits", sends=True, binds=False)
        self._saved = self._progress()
        self._status_due = self._save_due = 0.0
        self._released_generation = 0

    def run(self, server: CommandServer, restored: bool) -> None:
        self._context.wait_for_start()
        self._publish([_RESTORE] * restored + self._opening, always=True)
        (self._context.config.state_dir / RESTORED).unlink(missing_ok=True)
        poller = zmq.Poller()
        for socket in (self._results.socket, server.socket):
            poller.register(socket, zmq.POLLIN)
        early: dict[int, Job] = {}
        number = 0
        while True:
            self._context.beat()
            if time.monotonic() >= self._status_due:
                self._tick()
            wait_s = 0 if number in early else max(self._status_due - time.monotonic(), 0)
            ready = dict(poller.poll(round(1000 * wait_s + 0.5) if wait_s else 0))
            if server.socket in ready:
                server.serve(self._obey)
            if self._results.socket in ready and (job := self._results.receive()):
                early[job.number] = job
            if job := early.pop(number, None):
                number += 1
                if not self._judge(job):
                    return

    def _judge(self, job: Job) -> bool:
        """False once there is no more to come."""
        inspection, style_manager = self._inspection, self._inspection.style_manager
        self._context.shared.probed_at = time.monotonic()
        if isinstance(job.item, Probe):
            return True
        if isinstance(job.item, End):
            self._publish(inspection.finish(job.item.source_ended), always=True)
            self._styles.save_adapted()
            self._commands.look_back.close()
            self._publish_status("stopped")
            self._context.shared.judged = True
            return False
        verdict = job.verdict if job.generation == style_manager.generation else None
        self._read_encoder()
        events = self._outages.before(job.item, bool(self._context.shared.camera_trouble))
        if job.raw is not None and isinstance(job.item, Tile):
            self._commands.look_back.keep_lines(job.item, job.raw)
        events += inspection.take(job.item, verdict) + self._styles.save_changes()
        self._commands.look_back.record_stops(self._publish(events))
        if harness := self._context.harness:
            harness.judged(self._checkpoint.line)
        lasting = style_manager.state in (State.IN_USE, State.MISMATCHED)
        self._credits.send(Credit(style_manager.style, style_manager.generation, lasting))
        # After a change of style the judge learns, and scores the tiles that were under way.
        if verdict and self._released_generation != job.generation:
            self._released_generation = job.generation
            release_memory()
        return True

    def _show(self, seen: Seen, settings: Settings) -> None:
        self._live_view.show(seen, settings)
        self._commands.look_back.keep_scores(seen)

    def _read_encoder(self) -> None:
        """At the line being judged, since the camera may be well ahead of it."""
        shared, camera = self._context.shared, self._context.config.cameras[0]
        if shared.encoder_wraps_at_mm:
            reading_mm = shared.encoder_origin_mm + self._checkpoint.line * camera.mm_per_line
            self._outages.count("encoder", reading_mm, shared.encoder_wraps_at_mm)

    def _obey(self, command: Command) -> str:
        if command.meant_for:
            check_meant_for(command, self._status.report())
        events, answer = self._commands.obey(command)
        if events or not command.command.startswith(_UNLOGGED):
            log.info("command", **command.model_dump(mode="json"))
            answer += "".join(f" {note}" for note in _notes(self._publish(events, always=True)))
            self._publish_status()
        return answer

    def _tick(self) -> None:
        now, shared, alarms = time.monotonic(), self._context.shared, self._inspection.alarms
        self._status_due = now + STATUS_S
        events = self._commands.tick(
            shared.last_lines_at, shared.camera_trouble.decode(errors="replace")
        )
        events += alarms.set("lines_dropped", shared.drops_lines)
        if shared.provider:  # Until then, the last run's alarm stands.
            events += alarms.restate(
                "gpu_unused", shared.gpu_trouble.decode(errors="ignore") or None
            )
        events += alarms.set("disk_full", self._publisher.disk_is_full)
        events += self._housekeeping.tick()
        self._keeper.config = self._commands.articles.file_config
        if damage := self._keeper.damage:
            self._keeper.damage = None
            events += self._housekeeping.passing_alarm("records_damaged", damage)
        events += self._outages.tick(self._motion(), self._inspection.config)
        self._publish(events, always=self._progress() != self._saved or now >= self._save_due)
        self._publish_status()

    def _motion(self) -> Motion:
        shared, alarms = self._context.shared, self._checkpoint.alarms
        # A bad picture does not change either, whatever the cloth does.
        standing = shared.standing and not (self._inspection.blind or self._commands.loom_runs)
        return Motion(standing, shared.last_lines_at, "camera_lost" in alarms, "no_lines" in alarms)

    def _progress(self) -> tuple[object, ...]:
        """The checkpoint is saved when any of this changes."""
        return (
            self._checkpoint.odometer_mm,
            self._checkpoint.standing,
            self._checkpoint.outage is None,
        )

    def _publish_status(self, state: str | None = None) -> None:
        start_mm, points = self._keeper.points
        so_far = {"roll_points": points if start_mm == self._checkpoint.roll_start_mm else None}
        status = self._status.report(state).model_copy(update=so_far)
        self._keeper.notice(self._publisher.publish_status(status))

    def _publish(self, bodies: list[Journalled], *, always: bool = False) -> list[Journalled]:
        if not bodies and not always:
            return []
        bodies = self._grader.complete(bodies)
        if reused := self._grader.reused_id:
            self._grader.reused_id = None
            bodies += self._housekeeping.passing_alarm("roll_id_reused", f"The id is {reused}.")
        self._saved, self._save_due = self._progress(), time.monotonic() + _SAVE_S
        self._checkpoint.saved_at = datetime.now(UTC)
        events = self._publisher.publish(bodies, self._checkpoint.model_dump(mode="json"))
        if bodies:
            self._keeper.notice()
        if any(isinstance(body, Stop) for body in bodies):
            self._publish_status()
        for defect_id, picture in self._inspection.take_pictures():
            self._publisher.save_picture(defect_id, picture)
        if echo := self._context.echo:
            for event in events:
                echo(event)
        for body in bodies:
            log.info(body.topic, **body.model_dump(exclude={"cloth", "shade"}))
        return bodies


def _notes(bodies: list[Journalled]) -> Iterator[str]:
    """What whoever gave a command should know of its results."""
    for body in bodies:
        match body:
            case Change(what="revision") | Alarm(code="roll_id_reused", state="raised"):
                yield body.message
