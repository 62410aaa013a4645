"""An inspector: scores each tile against the style that comes with it, and remembers nothing."""

from dataclasses import replace

import structlog

from edged.cloth.tiles import Tile
from edged.daemon.context import TROUBLE_BYTES, ProcessContext
from edged.daemon.queues import Queue
from edged.detect.detector import inspect_tile, warm_up
from edged.features.network import Network
from edged.util.tuning import release_memory


def run_inspector(context: ProcessContext) -> None:
    network = Network(context.models, context.shared.provider.decode() or "auto")
    warm_up(context.config.inspection.options, network)
    release_memory()  # Making the graphs takes far more than a tile does.
    structlog.get_logger().info("network loaded", provider=network.provider)
    if network.unused_gpu:
        context.shared.gpu_trouble = network.unused_gpu.encode()[:TROUBLE_BYTES]
    context.shared.provider = network.provider.encode()
    context.shared.running_on = network.running_on.encode()
    jobs = Queue(context, context.name, sends=False, binds=False)
    results = Queue(context, "results", sends=True, binds=False)
    while True:
        if (job := jobs.receive()) is None:
            continue
        verdict = None
        if isinstance(job.item, Tile) and job.style and not job.item.trouble:
            verdict = inspect_tile(job.item, job.style, network)
            context.shared.running_on = network.running_on.encode()
        results.send(replace(job, style=None, verdict=verdict))
