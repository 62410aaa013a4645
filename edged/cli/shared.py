"""Steps that several commands share."""

import sys
from typing import TYPE_CHECKING

from edged.text import printable

if TYPE_CHECKING:
    from edged.features.network import Network


def open_network(provider: str) -> "Network":
    from edged.features.network import Network
    from edged.features.store import ensure_models
    from edged.logs import configure_logging
    from edged.tuning import tune_process

    configure_logging()
    tune_process()
    return Network(ensure_models(), provider)


def complain(problem: object) -> bool:
    """Reports a failure that does not stop the command. Always True, for the exit status."""
    print(printable(str(problem)), file=sys.stderr)
    return True
