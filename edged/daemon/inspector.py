"""An inspector: scores each tile against the style that comes with it, and remembers nothing."""

import structlog

from edged.cloth.tiles import Tile
from edged.daemon.stage import Stage
from edged.daemon.wire import Job, Queue
from edged.detect.detector import inspect_tile, warm_up
from edged.features.network import Network


def run_inspector(stage: Stage) -> None:
    network = Network(stage.models, stage.board.provider.decode() or "auto")
    warm_up(stage.config.inspection.options, network)
    structlog.get_logger().info("network loaded", provider=network.provider)
    stage.board.provider = network.provider.encode()
    stage.board.running_on = network.running_on.encode()
    jobs = Queue(stage, stage.name, sends=False, binds=False)
    results = Queue(stage, "results", sends=True, binds=False)
    while True:
        if (job := jobs.receive()) is None:
            continue
        verdict = None
        if isinstance(job.item, Tile) and job.style and not job.item.trouble:
            verdict = inspect_tile(job.item, job.style, network)
            stage.board.running_on = network.running_on.encode()
        results.send(Job(job.number, job.item, None, job.generation, verdict))
