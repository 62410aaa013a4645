"""A web address that gets alarms."""

import re
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_serializer, field_validator

from edged.config.section import Conflicts, Section, rule
from edged.config.values import File

_VISIBLE_ASCII = re.compile(r"[!-~]{1,4096}")


class Webhook(Section):
    url: SecretStr = Field(description="the http or https address that events are posted to")
    token: SecretStr | None = Field(default=None, description="sent as a bearer token")
    stops: bool = Field(default=False, description="whether it gets stops as well as alarms")
    timeout_s: float = Field(default=5, ge=0.1, le=60, description="seconds to wait for an answer")
    ca_file: File | None = Field(default=None, description="trusted in place of the system's CAs")

    @property
    def origin(self) -> str:
        """All of the address that may be shown. Chat services put their secret in the path."""
        parts = urlsplit(self.url.get_secret_value())
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    @field_serializer("url")
    def _shown(self, _: SecretStr) -> str:
        return f"{self.origin}/..."

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: SecretStr) -> SecretStr:
        text = url.get_secret_value()
        try:
            parts = urlsplit(text)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not _VISIBLE_ASCII.fullmatch(text):
            raise ValueError("is not a web address; write https://HOST/PATH, percent-encoded")
        return url

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not _VISIBLE_ASCII.fullmatch(token.get_secret_value()):
            raise ValueError("is not a token; write it in ASCII with no spaces, without `Bearer`")
        return token

    @rule
    def _one_way_to_sign_in(self) -> Conflicts:
        if self.token and "@" in urlsplit(self.url.get_secret_value()).netloc:
            yield ("token",), "is set as well as a user in the url; remove one"

    @rule
    def _certificates_need_https(self) -> Conflicts:
        if self.ca_file and not self.origin.startswith("https:"):
            yield ("ca_file",), "is not used; start the url with https://"
