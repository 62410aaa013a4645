"""The Modbus server, which a PLC polls."""

import asyncio
import threading
from contextlib import suppress

from edged.errors import EdgedError
from edged.outputs.link import Link, Subscription
from edged.outputs.modbus_bank import Bank
from edged.outputs.modbus_errands import Errand
from edged.outputs.modbus_listener import Listener, bind
from edged.outputs.modbus_memory import Memory

# How long a PLC's write can wait to be acted on. Events end the wait at once.
TICK_S = 0.025
SAVE_EVERY_S = 0.5


def run(link: Link) -> None:
    settings = link.config.plc.modbus
    assert settings
    listening = bind(settings.listen)
    memory, saver = Memory(link.config.state_dir), Errand(SAVE_EVERY_S)
    subscription = Subscription(link, after=memory.now.seq)
    bank = Bank(link, settings, memory)
    serving = Listener(settings, bank).serve(listening)
    network = threading.Thread(target=asyncio.run, args=(serving,), name="modbus", daemon=True)
    network.start()
    while not link.finished():
        if not network.is_alive():
            raise EdgedError("The Modbus server has stopped answering.")
        link.beat()
        bank.update(subscription.receive(TICK_S), subscription.status, subscription.healthy)
        if memory.unsaved:
            saver.offer(memory.save)
    with suppress(OSError):
        memory.save()
