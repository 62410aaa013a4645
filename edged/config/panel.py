"""The panel in the browser."""

import ipaddress
import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr, field_validator

from edged.config.modbus import Address, host_and_port
from edged.config.section import Conflicts, Section, rule
from edged.config.values import File

SHORTEST_PASSWORD = 8


def _host_name(text: str) -> str:
    if not re.fullmatch(r"([A-Za-z0-9_-]{1,63}\.)*[A-Za-z0-9_-]{1,63}", text):
        raise ValueError(f"{text!r} is not a host name; write it like loom-17.mill, with no port")
    return text.lower()


class Panel(Section):
    listen: Address = Field(default="127.0.0.1:8080", description="the address and port to serve")
    password: SecretStr | None = Field(
        default=None, description="what the panel asks for; needed beyond loopback"
    )
    password_file: File | None = Field(default=None, description="a file that holds the password")
    host_names: tuple[Annotated[str, AfterValidator(_host_name)], ...] = Field(
        default=(), max_length=20, description="names that browsers may use for this computer"
    )

    @property
    def address(self) -> tuple[str, int]:
        return host_and_port(self.listen)

    @field_validator("password")
    @classmethod
    def _long_enough(cls, password: SecretStr | None) -> SecretStr | None:
        if password is not None and len(password.get_secret_value()) < SHORTEST_PASSWORD:
            raise ValueError(f"is too short; use at least {SHORTEST_PASSWORD} characters")
        return password

    @rule
    def _a_password_or_on_loopback(self) -> Conflicts:
        if self.password and self.password_file:
            yield ("password_file",), "is set as well as password; keep one"
        loopback = ipaddress.ip_address(self.address[0]).is_loopback
        if not (loopback or self.password or self.password_file):
            yield ("listen",), "is beyond loopback without a password; add `password:`"
