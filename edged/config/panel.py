"""The panel in the browser."""

import ipaddress
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from edged.config.opcua import OpcUa
from edged.config.section import Section
from edged.config.values import File

SHORTEST_PASSWORD = 8


class Panel(Section):
    listen: str = Field(default="127.0.0.1:8080", description="the address and port to listen on")
    password: SecretStr | None = Field(
        default=None, description="what the panel asks for; needed beyond loopback"
    )
    password_file: File | None = Field(default=None, description="a file that holds the password")

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    @field_validator("listen")
    @classmethod
    def _an_address(cls, text: str) -> str:
        try:
            return OpcUa._an_address(text)
        except ValueError as error:
            raise ValueError(str(error).replace("127.0.0.1:4840", "127.0.0.1:8080")) from None

    @field_validator("password")
    @classmethod
    def _long_enough(cls, password: SecretStr | None) -> SecretStr | None:
        if password is not None and len(password.get_secret_value()) < SHORTEST_PASSWORD:
            raise ValueError(f"is too short; use at least {SHORTEST_PASSWORD} characters")
        return password

    @model_validator(mode="after")
    def _a_password_or_on_loopback(self) -> Self:
        if self.password and self.password_file:
            raise ValueError("has both password and password_file; keep one")
        loopback = ipaddress.ip_address(self.address[0]).is_loopback
        if not (loopback or self.password or self.password_file):
            raise ValueError("listens beyond loopback without a password; add `password:`")
        return self
