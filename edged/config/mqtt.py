"""The MQTT broker that gets every event."""

import ipaddress
import re

from pydantic import Field, SecretStr, field_validator

from edged.config.section import Conflicts, Section, rule
from edged.config.values import File, Name


class Mqtt(Section):
    host: str = Field(max_length=253, description="the broker's name or address")
    port: int | None = Field(
        default=None,
        ge=1,
        le=65_535,
        description="the broker's port; 1883 if left out, or 8883 with tls",
    )
    topic_prefix: Name = Field(default="edged", description="topics are PREFIX/LOOM/TOPIC")
    client_id: Name | None = Field(
        default=None, description="the name at the broker; edged-LOOM if left out"
    )
    username: Name | None = Field(default=None, description="the account at the broker")
    password: SecretStr | None = Field(default=None, description="that account's password")
    tls: bool = Field(default=False, description="encrypt, and check the broker's certificate")
    ca_file: File | None = Field(default=None, description="trusted in place of the system's CAs")
    cert_file: File | None = Field(default=None, description="a client certificate")
    key_file: File | None = Field(default=None, description="its key, if in a file of its own")
    status_every_s: float = Field(
        default=5, ge=0.1, le=3600, description="seconds between statuses while nothing changes"
    )

    @field_validator("host")
    @classmethod
    def _host_alone(cls, host: str) -> str:
        if re.fullmatch(r"([A-Za-z0-9_-]{1,63}\.)*[A-Za-z0-9_-]{1,63}\.?", host):
            return host
        try:
            return str(ipaddress.IPv6Address(host.strip("[]")))
        except ValueError:
            # The value is not repeated, since a URL may hold a password.
            raise ValueError("is not a host; write a name or an address, with no port") from None

    @field_validator("topic_prefix")
    @classmethod
    def _no_wildcards(cls, prefix: str) -> str:
        if re.search(r"[+#]|^[$/]|/$", prefix) or not prefix.isprintable():
            raise ValueError("is not a topic; write it like mill/shed-2, with no +, # or $")
        return prefix

    @rule
    def _password_needs_a_username(self) -> Conflicts:
        if self.password is not None and self.username is None:
            yield ("password",), "has no username; add one"

    @rule
    def _key_needs_a_certificate(self) -> Conflicts:
        if self.key_file and not self.cert_file:
            yield ("key_file",), "has no cert_file; add one"

    @rule
    def _certificates_need_tls(self) -> Conflicts:
        if not self.tls and (self.ca_file or self.cert_file):
            yield ("ca_file" if self.ca_file else "cert_file",), "is not used; add `tls: true`"
