"""The headers with which a browser lets a page use the server."""

from collections.abc import Iterable

from starlette.datastructures import Headers

from mcp_sparring_mock.entries import Exchange
from mcp_sparring_mock.script.model import Cors

_ASKED = "access-control-request-"


def is_preflight(verb: str, headers: Headers) -> bool:
    return verb == "OPTIONS" and "origin" in headers and f"{_ASKED}method" in headers


def cors_headers(cors: Cors, exchange: Exchange, sent: Iterable[str]) -> dict[str, str | None]:
    """For a response that has the headers `sent`. By default, all that the page asks for is allowed."""
    request = exchange.headers
    # OAuth 2.1 forbids CORS there: a browser goes to that endpoint, and no script reads it.
    if "origin" not in request or exchange.endpoint == "authorize":
        return {}
    given = {"allow-origin": cors.origin or request["origin"], "allow-credentials": "true" * cors.credentials}
    if exchange.endpoint == "preflight":
        given["allow-methods"] = _listed(cors.methods, request[f"{_ASKED}method"])
        given["allow-headers"] = _listed(cors.headers, ", ".join(request.getlist(f"{_ASKED}headers")))
    else:
        given["expose-headers"] = _listed(cors.expose, ", ".join(sent))
    return {"vary": "Origin", **{f"access-control-{name}": value for name, value in given.items() if value}}


def _listed(names: list[str] | None, otherwise: str) -> str:
    return otherwise if names is None else ", ".join(names)
