"""The judge's reasoning, apart from its sockets and its clock."""

from typing import get_args

from edged.cloth.health import Trouble, focus_trouble
from edged.cloth.strips import Skipped
from edged.cloth.tiles import Tile
from edged.daemon.backlog import BEHIND
from edged.detect.memory import Judged, Memory
from edged.detect.scoring import Verdict
from edged.detect.settings import Settings
from edged.detect.style import Style
from edged.errors import EdgedError
from edged.events.messages import Journalled
from edged.features.network import Network
from edged.quality.alarms import Alarms
from edged.quality.ledger import Account, Ledger

REASONS: dict[Trouble, str] = {
    "dark": "picture dark",
    "saturated": "picture saturated",
    "frozen": "picture frozen",
    "defocused": "picture out of focus",
    "no_cloth": "no cloth in view",
}
# A crack across the width shows no weave either, but it ends within this many tiles.
_CRACK_TILES = 3
_CAUGHT_UP_TILES = 200


class Inspection:
    """Takes the cloth in order, and returns the events that each piece gives rise to."""

    def __init__(self, network: Network, settings: Settings, account: Account) -> None:
        self.memory = Memory(network, settings)
        self.ledger = Ledger(settings, account)
        self.alarms = Alarms(account.alarms)
        self._doubtful: list[tuple[Tile, Trouble]] = []
        self._since_behind = 0

    @property
    def blind(self) -> bool:
        return any(code in self.alarms.raised for code in REASONS)

    @property
    def state(self) -> str:
        return "fault" if self.blind else "inspecting" if self.memory.taught else "teaching"

    def start(self) -> list[Journalled]:
        """Alarms that an earlier run left are cleared, and come back if their cause is there."""
        return self.alarms.clear_all() + self.ledger.start()

    def take(self, item: Tile | Skipped, verdict: Verdict | None = None) -> list[Journalled]:
        if isinstance(item, Skipped):
            events = self._settle()
            if item.reason == BEHIND:
                self._since_behind = 0
                events += self.alarms.set("behind", True)
            return events + self.ledger.skipped(item)
        style = self.memory.taught or self.memory.style
        trouble = item.trouble or focus_trouble(item.detail, style.weave.detail if style else None)
        if trouble:
            self._doubtful.append((item, trouble))
            certain = self.blind or not style or trouble in ("dark", "frozen")
            return self._settle() if certain or len(self._doubtful) > _CRACK_TILES else []
        events = [event for code in get_args(Trouble) for event in self.alarms.set(code, False)]
        self._since_behind += 1
        if self._since_behind == _CAUGHT_UP_TILES:
            events += self.alarms.set("behind", False)
        cracked, self._doubtful = self._doubtful, []
        generation = self.memory.generation
        for tile, _ in cracked:
            events += self._enter(self.memory.take(tile))
        verdict = verdict if generation == self.memory.generation else None
        return events + self._enter(self.memory.take(item, verdict))

    def choose(self, style: Style | None) -> list[Journalled]:
        """None teaches a new style."""
        events = self._settle() + self._enter(self.memory.choose(style))
        return events + self.ledger.end_foreign() + self.alarms.set("style_mismatch", False)

    def accept_lane(self, defect_id: str) -> None:
        track = self.ledger.open_track(defect_id)
        if track is None or self.ledger.account.open[defect_id].kind != "warp":
            raise EdgedError(f"Defect {defect_id} is not a warp defect that is still running.")
        if self.memory.taught is None or self.memory.style is None:
            raise EdgedError("A style is being taught. Try again when it is inspecting.")
        self.memory.accept_lane(track.front.left, track.front.right)

    def finish(self, roll_ended: bool) -> list[Journalled]:
        return self._settle() + self.ledger.finish(roll_ended)

    def _settle(self) -> list[Journalled]:
        """Accounts for every tile that is being held back."""
        events = self._enter(self.memory.flush())
        doubtful, self._doubtful = self._doubtful, []
        if doubtful:
            # The tiles at either end of a spell are part good, and less sure of the cause.
            raised = [code for code in REASONS if code in self.alarms.raised]
            trouble = doubtful[-1][1]
            if raised and trouble in ("defocused", "no_cloth"):
                trouble = raised[0]
            for code in REASONS:
                events += self.alarms.set(code, code == trouble)
            for tile, _ in doubtful:
                events += self.ledger.skipped(
                    Skipped(tile.first_line, tile.count, REASONS[trouble])
                )
        return events

    def _enter(self, judged: list[Judged]) -> list[Journalled]:
        events = []
        for each in judged:
            tile, foreign = each.tile, each.foreign_since is not None
            events += self.alarms.set("style_mismatch", foreign)
            if each.foreign_since is None:
                events += self.ledger.end_foreign()
            else:
                events += self.ledger.foreign(tile, each.foreign_since)
            events += self.ledger.inspected(each.findings, tile.first_line + tile.count)
        return events
