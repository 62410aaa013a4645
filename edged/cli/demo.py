import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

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

    camera = {"type": "simulator", "weave": "twill", "faults_per_m": 8, "speed_m_per_min": 6}
    with TemporaryDirectory(prefix="edged-demo-") as folder:
        config = Config.model_validate(
            {
                "loom": "demo",
                "state_dir": Path(folder),
                "cameras": [camera],
                "events": {"publish": f"ipc://{folder}/events", "replay": f"ipc://{folder}/replay"},
                "log_level": "warning",
            }
        )
        print("Weaving a twill with faults in it at 6 m/min. Ctrl-C stops.", file=sys.stderr)
        supervise(config, seconds or None, lambda event: print(describe(event), flush=True))
