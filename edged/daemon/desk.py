"""Where the judge takes commands."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import zmq
from pydantic import ValidationError

from edged.control import COMMANDS, Answer, Command, endpoint
from edged.errors import EdgedError
from edged.events.sockets import open_socket

_MOST_BYTES = 8192


class Desk:
    def __init__(self, state_dir: Path) -> None:
        with ExitStack() as stack:
            address = stack.enter_context(endpoint(state_dir))
            self.socket = stack.enter_context(open_socket(zmq.ROUTER, address, 200))
            self.socket.maxmsgsize = _MOST_BYTES
            self.socket.bind(address)
            self._opened = stack.pop_all()

    def serve(self, obey: Callable[[Command], str]) -> None:
        """For a ready socket. One command only, so that a flood cannot starve inspection."""
        *address, request = self.socket.recv_multipart()
        try:
            answer = Answer(ok=True, message=obey(COMMANDS.validate_json(request)))
        except ValidationError as error:
            answer = Answer(ok=False, message=f"Not a command: {error.errors()[0]['msg']}")
        except (EdgedError, OSError) as error:
            answer = Answer(ok=False, message=str(error))
        self.socket.send_multipart([*address, answer.model_dump_json().encode()])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()
