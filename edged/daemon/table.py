"""Every process of the daemon."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from edged.config import Config
from edged.daemon.grabber import run_grabber
from edged.daemon.inspector import run_inspector
from edged.daemon.judge import run_judge
from edged.daemon.stage import Stage
from edged.outputs.link import Link

# Each is the module edged.outputs.NAME, with a function run(link), and runs if it is configured.
OUTPUTS: dict[str, Callable[[Config], object]] = {
    "modbus_server": lambda config: config.plc.modbus,
    "modbus_client": lambda config: config.plc.modbus_client,
    "opcua": lambda config: config.plc.opcua,
    "mqtt": lambda config: config.mqtt,
    "webhooks": lambda config: config.webhooks,
}


@dataclass(frozen=True)
class Role:
    name: str
    work: Callable[[Stage], None]
    inspects: bool
    """Whether tiles pass through it. Such processes start again together; an output does alone."""


def process_table(config: Config) -> list[Role]:
    inspectors = range(1, config.inspection.inspectors + 1)
    return [
        Role("judge", run_judge, True),
        Role("grabber", run_grabber, True),
        *(Role(f"inspector-{number}", run_inspector, True) for number in inspectors),
        *(Role(name, _run_output, False) for name, section in OUTPUTS.items() if section(config)),
    ]


def _run_output(stage: Stage) -> None:
    link = Link(stage.config, stage.endpoint("events"), stage.beat, lambda: stage.board.judged)
    # Imported here, so that only the process that needs a protocol's library holds it.
    import_module(f"edged.outputs.{stage.name}").run(link)
