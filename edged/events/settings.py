"""What this package needs of the config's `events` section, which it may not import."""

from typing import Protocol


class Settings(Protocol):
    @property
    def publish(self) -> str: ...
    @property
    def replay(self) -> str: ...
