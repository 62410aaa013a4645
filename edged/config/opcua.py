"""The OPC UA server."""

import ipaddress
import re

from pydantic import Field, SecretStr, field_validator

from edged.config.section import Conflicts, Section, rule
from edged.config.values import File, Name


class OpcUa(Section):
    listen: str = Field(default="127.0.0.1:4840", description="the address and port to listen on")
    certificate: File | None = Field(default=None, description="the server's certificate")
    key: File | None = Field(default=None, description="the certificate's private RSA key")
    user: Name | None = Field(default=None, description="the name that clients sign in with")
    password: SecretStr | None = Field(default=None, description="that user's password")
    password_file: File | None = Field(default=None, description="a file that holds the password")

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    @field_validator("listen")
    @classmethod
    def _an_address(cls, text: str) -> str:
        fix = "write an IP address and a port, such as 127.0.0.1:4840"
        match = re.fullmatch(r"(?:\[(.+)\]|([^:]+)):([0-9]{1,9})", text)
        if not match:
            raise ValueError(f"{text!r} is not an address; {fix}")
        name, port = match[1] or match[2], int(match[3])
        try:
            host = ipaddress.ip_address("127.0.0.1" if name.lower() == "localhost" else name)
        except ValueError:
            raise ValueError(f"{name!r} is not an IP address; {fix}") from None
        if not 1 <= port <= 65535:
            raise ValueError(f"there is no port {port}; use one from 1 to 65535")
        return f"[{host}]:{port}" if host.version == 6 else f"{host}:{port}"

    @rule
    def _one_password(self) -> Conflicts:
        if self.password and self.password_file:
            yield ("password_file",), "is set as well as password; keep one"

    @rule
    def _secured_fully_or_on_loopback(self) -> Conflicts:
        needs = {
            "certificate": self.certificate,
            "key": self.key,
            "user": self.user,
            "password": self.password or self.password_file,
        }
        missing = ", ".join(name for name, value in needs.items() if not value)
        if missing and not ipaddress.ip_address(self.address[0]).is_loopback:
            yield ("listen",), f"is beyond loopback without {missing}; run `edged keys DIR`"
        elif missing and any(needs.values()):
            yield (), f"is only partly secured; add {missing} (`edged keys DIR` makes them)"
