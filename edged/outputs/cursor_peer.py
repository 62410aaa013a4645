"""TLS and failures, for outputs that call a peer."""

import ssl
from pathlib import Path

from edged.errors import ConfigError


def tls_context(
    section: str, ca_file: Path | None, cert_file: Path | None = None, key_file: Path | None = None
) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise ConfigError(f"{section}.ca_file: {ca_file} is not a PEM certificate.") from None
    if cert_file:
        try:
            # With no password at all, OpenSSL would wait for one at the terminal.
            context.load_cert_chain(cert_file, key_file, password="")
        except OSError:
            raise ConfigError(
                f"{section}.cert_file: {cert_file} and its key do not load. "
                "Give a matching pair in PEM, with no passphrase."
            ) from None
    return context


def cause_of(error: BaseException | None) -> str:
    """In the system's words only: a library's message may quote an address with its secrets."""
    cause = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({cause.verify_message})"
        if isinstance(cause, TimeoutError):
            return "no answer in time"
        if isinstance(cause, OSError) and cause.strerror:
            return cause.strerror
        cause = cause.__cause__ or cause.__context__
    return f"the connection failed ({type(error).__name__})"
