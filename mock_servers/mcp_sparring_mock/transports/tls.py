"""A throwaway certificate authority, one for the life of the process."""

import ssl
from datetime import UTC, datetime
from functools import cache

import trustme


@cache
def _authority() -> trustme.CA:
    return trustme.CA(organization_name="mcp-sparring")


def authority_pem() -> bytes:
    return _authority().cert_pem.bytes()


@cache
def server_context(host: str, certificate: str = "valid") -> ssl.SSLContext:
    authority = trustme.CA(organization_name="nobody") if certificate == "untrusted" else _authority()
    own = [host, "127.0.0.1", "localhost", "::1", "0.0.0.0"]
    names = ["other.invalid"] if certificate == "other-host" else own
    expiry = datetime(2020, 1, 1, tzinfo=UTC) if certificate == "expired" else None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*dict.fromkeys(names), not_after=expiry).configure_cert(context)
    return context
