"""A throwaway certificate authority, one for the life of the process."""

import ssl
from functools import cache

import trustme


@cache
def _authority() -> trustme.CA:
    return trustme.CA(organization_name="mcp-sparring")


def authority_pem() -> bytes:
    return _authority().cert_pem.bytes()


@cache
def server_context(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    _authority().issue_cert(*dict.fromkeys([host, "127.0.0.1", "localhost", "::1"])).configure_cert(context)
    return context
