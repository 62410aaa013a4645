"""The judge's reasoning, apart from its sockets and its clock."""

from edged.cloth.strips import Skipped
from edged.cloth.tiles import Tile
from edged.detect.memory import Judged, Memory
from edged.detect.scoring import Verdict
from edged.detect.settings import Settings
from edged.events.messages import Journalled
from edged.features.network import Network
from edged.quality.ledger import Account, Ledger


class Inspection:
    """Takes the cloth in order, and returns the events that each piece gives rise to."""

    def __init__(self, network: Network, settings: Settings, account: Account) -> None:
        self.memory = Memory(network, settings)
        self.ledger = Ledger(settings, account)

    @property
    def state(self) -> str:
        return "teaching" if self.memory.style is None else "inspecting"

    def take(self, item: Tile | Skipped, verdict: Verdict | None = None) -> list[Journalled]:
        if isinstance(item, Skipped):
            return self._enter(self.memory.flush()) + self.ledger.skipped(item)
        return self._enter(self.memory.take(item, verdict))

    def finish(self, roll_ended: bool) -> list[Journalled]:
        return self._enter(self.memory.flush()) + self.ledger.finish(roll_ended)

    def _enter(self, judged: list[Judged]) -> list[Journalled]:
        return [
            event
            for tile, verdict in judged
            for event in self.ledger.inspected(verdict.findings, tile.first_line + tile.count)
        ]
