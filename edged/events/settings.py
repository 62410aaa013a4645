"""What this package needs of the config's `events` section, which it may not import."""

from pathlib import Path
from typing import Protocol

MB = 1_000_000


class Settings(Protocol):
    @property
    def publish(self) -> str: ...
    @property
    def replay(self) -> str: ...
    @property
    def keys(self) -> Path | None: ...
    @property
    def journal_limit_mb(self) -> float: ...
    @property
    def pictures_limit_mb(self) -> float: ...
