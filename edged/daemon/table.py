"""Every process of the daemon."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module

from edged.config import Config
from edged.daemon.grabber import run_grabber
from edged.daemon.inspector import run_inspector
from edged.daemon.judge import run_judge
from edged.daemon.stage import MOST_STAGES, Stage
from edged.events.database import DamagedError
from edged.outputs.link import Link

# Each module has a function run(link). Its function here gives what it reads of the config: it
# runs if the first of those is set, and starts again when a reload changes any.
OUTPUTS: dict[str, tuple[str, Callable[[Config], tuple[object, ...]]]] = {
    "modbus_server": ("outputs.modbus_server", lambda c: (c.plc.modbus, c.stops.shadow)),
    "modbus_client": ("outputs.modbus_client", lambda c: (c.plc.modbus_client, c.stops.shadow)),
    "opcua": ("outputs.opcua", lambda c: (c.plc.opcua,)),
    "mqtt": ("outputs.mqtt", lambda c: (c.mqtt,)),
    "webhooks": ("outputs.webhooks", lambda c: (c.webhooks,)),
    "panel": ("panel.server", lambda c: (c.panel, c.grading, c.stops.shadow)),
}


@dataclass(frozen=True)
class Role:
    name: str
    slot: int
    work: Callable[[Stage], None] = field(compare=False)
    settings: tuple[object, ...] = ()

    @property
    def inspects(self) -> bool:
        """Whether tiles pass through it. Such processes start again together; an output alone."""
        return self.name not in OUTPUTS


def process_table(config: Config) -> list[Role]:
    inspectors = range(1, config.inspection.inspectors + 1)
    return [
        Role("judge", 0, run_judge),
        Role("grabber", 1, run_grabber),
        *(Role(f"inspector-{number}", 1 + number, run_inspector) for number in inspectors),
        *(
            Role(name, slot, partial(_run_output, module), reads(config))
            for slot, (name, (module, reads)) in enumerate(
                OUTPUTS.items(), MOST_STAGES - len(OUTPUTS)
            )
            if reads(config)[0]
        ),
    ]


def _run_output(module: str, stage: Stage) -> None:
    events, view = stage.endpoint("events"), stage.endpoint("view")
    link = Link(stage.config, events, stage.beat, lambda: stage.board.judged, view)
    # Imported here, so that only the process that needs a protocol's library holds it.
    output = import_module(f"edged.{module}")
    while not stage.board.journal_open:  # A damaged one must be out of the way first.
        time.sleep(0.01)
    try:
        output.run(link)
    except DamagedError:  # No fault of the output's. The judge is about to replace the journal.
        stage.beat()  # The first start waits for every output.
        time.sleep(1)
