"""`edged`, which also notes each tile that it judges in the file SOAK_TILES."""

import os
import struct
import threading
import time

# The monotonic time, which start of the daemon it is, the first line, and how many lines.
TILE = struct.Struct("dqqq")


def main():
    # libfaketime 0.9.10 shifts the monotonic deadline of Python's sleep, which then fails.
    time.sleep = lambda seconds: threading.Event().wait(seconds)

    import edged.cli
    from edged.daemon import crew
    from edged.daemon.inspection import Inspection

    tiles = os.open(os.environ["SOAK_TILES"], os.O_WRONLY | os.O_APPEND)
    start, enter = int(os.environ["SOAK_START"]), Inspection._enter

    def enter_and_note(inspection, judged):
        events = enter(inspection, judged)
        for each in judged:
            os.write(
                tiles, TILE.pack(time.monotonic(), start, each.tile.first_line, each.tile.count)
            )
        return events

    Inspection._enter = enter_and_note
    crew.HUNG_S = float(os.environ["SOAK_HUNG_S"])
    edged.cli.main()


if __name__ == "__main__":
    main()
