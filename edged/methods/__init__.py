"""The published methods, which run beside the default detector."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edged.methods.method import Method

# Each name's module here, and the Method in it. They are imported when needed.
PUBLISHED = {
    "wlrr-paper": ("low_rank", "WLRR"),
    "lrr": ("low_rank", "LRR"),
    "plrr": ("low_rank", "PLRR"),
    "dictionary": ("dictionary", "DICTIONARY"),
    "fourier": ("fourier", "FOURIER"),
}
NAMES = ("wlrr", *PUBLISHED)


def published(name: str) -> "Method":
    module, attribute = PUBLISHED[name]
    method: Method = getattr(import_module(f"edged.methods.{module}"), attribute)
    return method
