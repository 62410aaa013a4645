"""What the judge attends to besides cloth and commands: the config, the clock and the journal."""

import time

from edged.config import Config
from edged.config.reload import changed_keys
from edged.daemon.clock_watch import ClockWatch, boot_id, uptime_s
from edged.daemon.inspection import Inspection
from edged.daemon.stage import Stage
from edged.daemon.style_keeper import StyleKeeper
from edged.daemon.tuner import Tuner
from edged.events.journal import Journal
from edged.events.messages import Change, Journalled
from edged.logs import configure_logging

_SUPERVISORS = "config_error", "restart_needed", "gpu_failed", "output_failed"
# These tell of something that has passed, and stand for so many seconds.
_PASSING_S = {"restarted": 60, "clock_jump": 60, "journal_damaged": 600}


class Upkeep:
    def __init__(
        self,
        stage: Stage,
        journal: Journal,
        inspection: Inspection,
        styles: StyleKeeper,
        tuner: Tuner,
    ) -> None:
        self._stage, self._journal, self._inspection = stage, journal, inspection
        self._styles, self._tuner = styles, tuner
        self._alarms = inspection.alarms
        self._clock = ClockWatch(inspection.ledger.account.saved_at)
        self._clears_at: dict[str, float] = {}

    def start(self, cloth_missed: bool) -> list[Journalled]:
        stage = self._stage
        events = self._start_inspection(cloth_missed)
        events += self._tuner.configure(stage.config)
        events += self._styles.start(stage.config.inspection.style, not stage.board.restarts)
        if stage.board.restarts:
            events += self._passing("restarted", "")
        return events + self._supervisors(stage.alarms)

    def _start_inspection(self, cloth_missed: bool) -> list[Journalled]:
        ledger, downtime_s = self._inspection.ledger, self._clock.downtime_s
        earlier, ledger.account.boot_id = ledger.account.boot_id, boot_id()
        was_off = earlier not in (None, ledger.account.boot_id)
        if not (was_off and self._stage.config.switched_off_with_loom == "computer"):
            return self._inspection.start(cloth_missed, downtime_s)
        events = self._inspection.start(cloth_missed, 0)
        ledger.outages.extend(downtime_s, uptime_s())
        return events

    def tick(self) -> list[Journalled]:
        events: list[Journalled] = []
        while (notices := self._stage.notices) and notices.poll():
            notice = notices.recv()
            events += self._configure(notice.config) + self._supervisors(notice.alarms)
        if jump := self._clock.jump():
            events += self._passing("clock_jump", jump)
        if damage := self._journal.damage:
            self._journal.damage = None
            events += self._passing("journal_damaged", damage)
        for code, due in self._clears_at.items():
            if time.monotonic() >= due:
                events += self._alarms.set(code, False)
        return events

    def _passing(self, code: str, detail: str) -> list[Journalled]:
        self._clears_at[code] = time.monotonic() + _PASSING_S[code]
        return self._alarms.set(code, False) + self._alarms.set(code, True, detail)

    def _supervisors(self, alarms: dict[str, str]) -> list[Journalled]:
        return [e for code in _SUPERVISORS for e in self._alarms.restate(code, alarms.get(code))]

    def _configure(self, config: Config) -> list[Journalled]:
        if not (keys := ", ".join(changed_keys(self._inspection.config, config))):
            return self._styles.configure(config.inspection.style)  # Its file may have been mended.
        configure_logging(config.log_level)
        events: list[Journalled] = [Change(what="config", value=keys, message=f"Reloaded {keys}.")]
        events += self._tuner.configure(config) + self._styles.configure(config.inspection.style)
        # An output that has gone cannot clear its own alarm.
        owners = {
            "plc_silent": config.plc.modbus or config.plc.modbus_client,
            "plc_unreachable": config.plc.modbus_client,
            "mqtt_unreachable": config.mqtt,
            "webhook_failing": config.webhooks,
        }
        gone = [code for code, owner in owners.items() if not owner]
        return events + [event for code in gone for event in self._alarms.set(code, False)]
