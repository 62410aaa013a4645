"""A file that holds disk space for the journal to have when the disk is full."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

FILE_NAME = "reserve"
_MOST_BYTES = 16 * 2**20


class Reserve:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / FILE_NAME
        self.size = min(_MOST_BYTES, shutil.disk_usage(state_dir).total // 16)
        self.disk_is_full = False
        """Known before a write fails, since the journal reuses its log's space for a long while."""

    def restore(self) -> None:
        """Only with room to spare, or it would take back what it has just given."""
        with suppress(OSError):
            free = shutil.disk_usage(self._path.parent).free
            self.disk_is_full = free < self.size * (1 if self.disk_is_full else 0.5)
            held = self._path.stat().st_size if self._path.exists() else 0
            if held < self.size and free >= 2 * self.size:
                with self._path.open("wb") as file:
                    os.posix_fallocate(file.fileno(), 0, self.size)

    def release(self) -> bool:
        """Whether there was anything to give."""
        try:
            self._path.unlink()
        except OSError:
            return False
        return True
