"""Where events go, and how long they are kept."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import (
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
)

from edged.config.section import Section
from edged.config.values import Endpoint, Folder


def _any_interface(
    value: object, loopback: ValidatorFunctionWrapHandler, info: ValidationInfo
) -> object:
    match = re.fullmatch(r"tcp://(.+):([0-9]+)", str(value), re.IGNORECASE)
    if not match or match[1].lower() == "localhost":
        return loopback(value)
    host = "0.0.0.0" if match[1] == "*" else match[1]
    try:
        bracketed = host.startswith("[") and host.endswith("]")
        address = ipaddress.IPv6Address(host[1:-1]) if bracketed else ipaddress.IPv4Address(host)
    except ValueError:
        raise ValueError(
            f"{host!r} is not an IP address; use 127.0.0.1, or one of this computer's with `keys`"
        ) from None
    if address.is_loopback:
        return loopback(value)
    # `keys` is absent from the data when it has an error of its own.
    if "keys" in info.data and info.data["keys"] is None:
        raise ValueError(
            f"{host!r} is not a loopback address, so it needs authentication; use 127.0.0.1, "
            "or run `edged keys DIR` and set events.keys to DIR"
        )
    return str(loopback(f"tcp://127.0.0.1:{match[2]}")).replace("127.0.0.1", host)


Listener = Annotated[Endpoint, WrapValidator(_any_interface)]


class Events(Section):
    keys: Folder | None = Field(
        default=None, description="the folder from `edged keys`, which is needed beyond loopback"
    )
    publish: Listener = Field(
        default="tcp://127.0.0.1:5556",
        description="where events are published: tcp://IP:PORT or ipc://PATH",
    )
    replay: Listener = Field(
        default="tcp://127.0.0.1:5557", description="where missed events can be asked for"
    )
    journal_limit_mb: float = Field(
        default=1000, ge=1, le=1_000_000, description="megabytes of the latest events to keep"
    )
    pictures_limit_mb: float = Field(
        default=2000, ge=0, le=1_000_000, description="megabytes of the latest pictures to keep"
    )

    @field_validator("keys")
    @classmethod
    def _has_keys(cls, keys: Path | None, info: ValidationInfo) -> Path | None:
        # Commands that only subscribe or read the journal may be denied the server's secret.
        for_daemon = info.context is None or info.context.check_recordings
        if keys and for_daemon and not os.access(keys / "server.key_secret", os.R_OK):
            raise ValueError(f"{keys} has no readable server.key_secret; run `edged keys {keys}`")
        return keys
