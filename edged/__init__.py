"""edged watches cloth on a loom and reports its defects."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edged.events.client import Client, Missing, Position

__all__ = ["Client", "Missing", "Position"]


def __getattr__(name: str) -> object:
    # Every command imports this package, and most have no use for ZeroMQ.
    if name in __all__:
        return getattr(import_module("edged.events.client"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
