"""Tells how long edged was down, and notices when the wall clock is set."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

LEAST_JUMP_S = 5


class ClockWatch:
    def __init__(self, last_run_at: datetime | None) -> None:
        self.downtime_s: float | None = None
        """Since the last run, if the clock can tell."""
        self._offset = time.time() - time.monotonic()
        if last_run_at:
            elapsed = (datetime.now(UTC) - last_run_at).total_seconds()
            self.downtime_s = round(elapsed, 1) if elapsed >= 0 else None
            self._offset -= min(elapsed, 0)  # A clock with a flat battery starts in the past.

    def jump(self) -> str | None:
        """In words, once for each jump."""
        earlier, self._offset = self._offset, time.time() - time.monotonic()
        if abs(jump := self._offset - earlier) < LEAST_JUMP_S:
            return None
        return f"It went {'forward' if jump > 0 else 'back'} by {abs(jump):.0f} s."


def boot_id() -> str | None:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return None


def uptime_s() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)
