"""An OPC UA server: the loom's state as variables, commands as methods, the journal as events."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor

from asyncua import ua

from edged.outputs.link import STALE_S, Link, Subscription
from edged.outputs.opcua_events import Notifier
from edged.outputs.opcua_methods import add_methods
from edged.outputs.opcua_server import build_server
from edged.outputs.opcua_variables import Variables
from edged.outputs.plc_view import View

NAMESPACE = "urn:edged:loom"
_POLL_S = 0.2
# Clients get events at their publishing interval, which is seldom longer than this.
_FAREWELL_S = 1.2


def run(link: Link) -> None:
    # The library logs every bad request, so a peer could fill the disk, and it may quote them.
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)
    asyncio.run(_serve(link))


async def _serve(link: Link) -> None:
    assert link.config.plc.opcua
    server = await build_server(link.config.plc.opcua, link.config.loom)
    namespace = await server.register_namespace(NAMESPACE)
    loom = await server.nodes.objects.add_object(
        ua.NodeId(ua.String("Loom"), ua.Int16(namespace)), ua.QualifiedName("Loom", namespace)
    )
    variables = await Variables.create(server, loom, link.config.loom)
    notifier = await Notifier.create(server, loom, link.config.loom)
    await add_methods(loom, link)
    view = View(link.config.state_dir)
    await variables.show(view)
    async with server:
        await _follow(link, view, variables, notifier)
        await asyncio.sleep(_FAREWELL_S)


async def _follow(link: Link, view: View, variables: Variables, notifier: Notifier) -> None:
    loop, began = asyncio.get_running_loop(), time.monotonic()
    with ThreadPoolExecutor(1) as thread:  # A subscription blocks, and belongs to one thread.
        subscription = await loop.run_in_executor(thread, Subscription, link)
        while True:
            link.beat()
            finished = link.finished()
            events = await loop.run_in_executor(thread, subscription.receive, _POLL_S)
            view.update(subscription.status, subscription.healthy)
            if not view.status and time.monotonic() - began >= STALE_S:
                view.state = "fault"
            await variables.show(view)
            for event in events:
                if not event.get("late"):  # That one went out already, while the disk was full.
                    await notifier.announce(event)
            if finished and not events:
                return
