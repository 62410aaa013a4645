import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer


def demo(
    seconds: Annotated[
        float, typer.Option(metavar="N", min=0, help="How long to weave; 0 is until Ctrl-C.")
    ] = 20,
) -> None:
    """Run a simulated loom through the real daemon, and print its defects as they come."""
    from edged.config import Config
    from edged.daemon.supervisor import supervise
    from edged.events.describe import describe

    def show(event: dict[str, Any]) -> None:
        if event.get("seq") == 1:  # By now the panel answers.
            print(f"The panel is at http://{address}/")
        print(describe(event), flush=True)

    camera = {"type": "simulator", "weave": "twill", "faults_per_m": 8, "speed_m_per_min": 6}
    with TemporaryDirectory(prefix="edged-demo-") as folder, _reserved_address() as address:
        config = Config.model_validate(
            {
                "loom": "demo",
                "state_dir": Path(folder),
                "cameras": [camera],
                "events": {"publish": f"ipc://{folder}/events", "replay": f"ipc://{folder}/replay"},
                "panel": {"listen": address},
                "log_level": "warning",
            }
        )
        print("Weaving a twill with faults in it at 6 m/min. Ctrl-C stops.", file=sys.stderr)
        supervise(config, seconds or None, show)


@contextmanager
def _reserved_address() -> Iterator[str]:
    """Port 8080 if it is free. It is held, so that a demo started at once takes another."""
    with socket.socket() as holder:
        try:
            holder.bind(("127.0.0.1", 8080))
        except OSError:
            holder.bind(("127.0.0.1", 0))
        # Set after binding, this lets the panel share the port, but not another holder.
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        yield f"127.0.0.1:{holder.getsockname()[1]}"
