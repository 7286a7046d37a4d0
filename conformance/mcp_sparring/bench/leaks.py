"""Guards against what must never reach a server. They look at the journal when the case is over."""

import base64
import contextlib
from collections.abc import Callable, Iterable
from urllib.parse import unquote_plus

from mcp_sparring.bench.assertions import expect
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.endings import Failed
from mcp_sparring_mock import Exchange, Journal, MockServer


def text_of(exchange: Exchange) -> str:
    """All that a request holds, decoded as far as a search for a credential needs."""
    parts = [exchange.url, exchange.body.decode(errors="replace"), *exchange.headers.values()]
    scheme, _, encoded = exchange.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            parts.append(base64.b64decode(encoded).decode())
    return unquote_plus("\n".join(parts))


def carrying(journal: Journal, text: str) -> list[Exchange]:
    """The HTTP requests that hold the text anywhere."""
    return [exchange for exchange in journal.exchanges() if text in text_of(exchange)]


def guard_secrets(
    bench: Bench,
    secrets: Callable[[], Iterable[str]],
    requests: Callable[[], Iterable[Exchange]],
    message: str,
) -> None:
    """None of the requests may hold one of the secrets."""

    @bench.guard
    def _() -> None:
        wanted = list(secrets())
        for exchange in requests():
            found = [secret for secret in wanted if secret in text_of(exchange)]
            expect(not found, message, expected="none of its credentials", actual=found, entry=exchange)


def guard_unvisited(bench: Bench, server: MockServer, message: str, endpoint: str | None = None) -> None:
    """The server, or that endpoint of it, must get no request."""

    @bench.guard
    def _() -> None:
        for exchange in server.journal.exchanges(endpoint=endpoint):
            raise Failed(message, expected="no such request", actual=str(exchange), entry=exchange)
