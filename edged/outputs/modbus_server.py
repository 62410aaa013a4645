"""The Modbus server, which a PLC polls."""

import asyncio
import threading
import time
from contextlib import suppress

from edged.errors import EdgedError
from edged.outputs.link import Link, Subscription
from edged.outputs.modbus_bank import Bank
from edged.outputs.modbus_errands import Errand
from edged.outputs.modbus_listener import Listener, bind
from edged.outputs.modbus_memory import Memory

# Events and a PLC's writes end a wait at once. What a write asks for may have to wait its turn,
# so the waits are short for a while after one.
IDLE_TICK_S, BUSY_TICK_S, BUSY_S = 0.35, 0.025, 1
SAVE_EVERY_S = 0.5


def run(link: Link) -> None:
    settings = link.config.plc.modbus
    assert settings
    listening = bind(settings.listen)
    memory, saver = Memory(link.config.state_dir), Errand(SAVE_EVERY_S)
    subscription = Subscription(link, after=memory.now.seq)
    bank = Bank(link, settings, memory)
    subscription.wake_for(bank.doorbell)
    serving = Listener(settings, bank).serve(listening)
    network = threading.Thread(target=asyncio.run, args=(serving,), name="modbus", daemon=True)
    network.start()
    while not link.finished():
        if not network.is_alive():
            raise EdgedError("The Modbus server has stopped answering.")
        link.beat()
        tick_s = BUSY_TICK_S if time.monotonic() - bank.rung_at < BUSY_S else IDLE_TICK_S
        bank.update(subscription.receive(tick_s), subscription.status, subscription.healthy)
        if memory.unsaved:
            saver.offer(memory.save)
    with suppress(OSError):
        memory.save()
