"""How things stand at the loom, as far as its events tell."""

import asyncio
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from edged.events.messages import Event
from edged.events.salvage import salvage_checkpoint
from edged.outputs.link import Link, Subscription
from edged.quality.alarms import ALARMS

_POLL_S = 0.5
_STARTS_WITHIN_S = 30
_MOST_RECENT = 200
_OUTLINE = ("id", "kind", "state", "x_mm", "width_mm", "odometer_mm", "length_mm", "doubtful")


class Loom:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._began = time.monotonic()
        self._thread = ThreadPoolExecutor(1)  # A subscription blocks, and belongs to one thread.
        self._subscription: Subscription | None = None
        self._journal: str | None = None
        self._recent: dict[str, Event] = {}
        self._gaps: deque[tuple[float, float]] = deque(maxlen=_MOST_RECENT)
        self.status: Event | None = None
        self.defects: Counter[str] = Counter()
        self.stops: Counter[tuple[str, bool]] = Counter()
        self.uninspected_mm = 0.0

    @property
    def healthy(self) -> bool:
        return bool(self._subscription and self._subscription.healthy)

    @property
    def state(self) -> str:
        if not self.status:
            return "starting" if time.monotonic() - self._began < _STARTS_WITHIN_S else "fault"
        state = str(self.status["state"])
        return state if self.healthy or state == "stopped" else "fault"

    async def follow(self) -> None:
        """Takes in what comes within half a second."""
        events = await asyncio.get_running_loop().run_in_executor(self._thread, self._receive)
        assert self._subscription
        self.status = self._subscription.status
        for event in [*events, self.status or {}]:
            if (journal := event.get("journal")) and journal != self._journal:
                self._journal = journal
                self._recent.clear()  # Ids and the odometer start again.
                self._gaps.clear()
        for event in events:
            if not event.get("late"):  # That one came already, while the disk was full.
                self._take(event)

    def _receive(self) -> list[Event]:
        self._subscription = self._subscription or Subscription(self._link)
        return self._subscription.receive(_POLL_S)

    def _take(self, event: Event) -> None:
        match event:
            case {"topic": "defect", "part_of": str()}:
                self._recent.pop(event["id"], None)
            case {"topic": "defect"}:
                self._recent.pop(event["id"], None)
                self._recent[event["id"]] = event
                if len(self._recent) > _MOST_RECENT:
                    del self._recent[next(iter(self._recent))]
                self.defects[event["kind"]] += event["state"] == "closed"
            case {"topic": "stop", "state": "requested"}:
                self.stops[event["reason"], event["shadow"]] += 1
            case {"topic": "gap"}:
                self._count_gap(event["odometer_mm"], event["odometer_mm"] + event["length_mm"])

    def _count_gap(self, start_mm: float, end_mm: float) -> None:
        """Gaps over parts of the width may lie side by side, and that length counts once."""
        overlapping = [span for span in self._gaps if span[0] < end_mm and start_mm < span[1]]
        counted_mm = sum(span[1] - span[0] for span in overlapping)
        for span in overlapping:
            self._gaps.remove(span)
            start_mm, end_mm = min(start_mm, span[0]), max(end_mm, span[1])
        self._gaps.append((start_mm, end_mm))
        self.uninspected_mm += max(end_mm - start_mm - counted_mm, 0)

    def account(self) -> dict[str, Any]:
        """The journal's checkpoint, or nothing while it cannot be read. It blocks."""
        return salvage_checkpoint(self._link.config.state_dir) or {}

    def summary(self, account: dict[str, Any]) -> dict[str, Any]:
        """All that the page shows outside the roll's map."""
        config, messages = self._link.config, account.get("alarms", {})
        defects = account.get("open", {}) | self._recent
        return {
            "loom": config.loom,
            "state": self.state,
            "healthy": self.healthy,
            "status": self.status,
            "journal": self._journal,
            "odometer_mm": account.get("odometer_mm", 0),
            "width_mm": account.get("width_mm", 0),
            "unit": config.grading.unit,
            "shadow": config.stops.shadow,
            "alarms": [
                {
                    "code": code,
                    "message": messages.get(code, ALARMS[code][0]),
                    "remedy": ALARMS[code][1],
                }
                for code in (self.status["alarms"] if self.status else [])
            ],
            "defects": [{key: each.get(key) for key in _OUTLINE} for each in defects.values()],
        }
