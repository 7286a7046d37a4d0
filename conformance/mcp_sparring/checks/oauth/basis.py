"""What the checks of logins share."""

import base64
import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final
from urllib.parse import unquote_plus

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.login import LOGS_IN, User, logins, token_requests, try_call
from mcp_sparring.catalogue.checks import Function, check
from mcp_sparring.findings import Stuck, expect
from mcp_sparring_mock import Exchange, Journal, MockServer
from mcp_sparring_mock.revisions import Revision

#: The first revision with logins, and the first with resource metadata and `resource`.
FIRST: Final = "2025-03-26"
WITH_RESOURCE: Final = "2025-06-18"
WORKS = "A client that offers logins must complete one at a correct server."
UNDER_A_PATH = "oauth/logs-in-under-a-path"
#: The specification says "no more than a few times". This leaves room for retries on several levels.
MOST_ATTEMPTS = 30


def login_check(
    *, needs: Sequence[str] = (), after: str = LOGS_IN, since: Revision | None = None, **basis: Any
) -> Callable[[Function], Function]:
    """`check` for a client that can log in over Streamable HTTP."""
    oldest = since or (None if "spec" in basis else FIRST)
    return check(transports="http", needs=("oauth", *needs), after=after, since=oldest, **basis)


def text_of(exchange: Exchange) -> str:
    """All that a request holds, decoded as far as a search for a credential needs."""
    parts = [exchange.url, exchange.body.decode(errors="replace"), *exchange.headers.values()]
    scheme, _, encoded = exchange.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            parts.append(base64.b64decode(encoded).decode())
    return unquote_plus("\n".join(parts))


def expect_none_sent(secrets: Iterable[str], exchanges: Iterable[Exchange], message: str) -> None:
    wanted = list(secrets)
    for exchange in exchanges:
        found = [secret for secret in wanted if secret in text_of(exchange)]
        expect(not found, message, actual=found, entry=exchange)


def expect_no_login(journal: Journal, message: str) -> None:
    for login in logins(journal):
        expect(False, message, expected="no authorization request", entry=login)


def expect_no_redemption(journal: Journal, message: str) -> None:
    for request in token_requests(journal):
        expect(False, message, expected="no token request", entry=request)


async def run_or_wait(bench: Bench, user: User, server: MockServer) -> Exception | None:
    """`try_run`, where the client may rightly go on waiting for a redirect that never comes."""
    running = bench.start(user.try_run(server))
    # After the whole patience the wait would count as a hang.
    await bench.until(running.done, bench.patience / 2)
    return running.result() if running.done() else TimeoutError("The client is still waiting.")


async def expect_to_give_up(bench: Bench, client: Client, tool: str, why: str) -> None:
    """The call must end, with a bounded number of tries."""

    def tries() -> int:
        turned_away = [x for x in bench.journal.exchanges("POST", endpoint="mcp") if x.status in (401, 403)]
        counts = (len(bench.journal.exchanges(endpoint=name)) for name in ("register", "authorize", "token"))
        return max(*counts, len(turned_away) // 3)

    ending = bench.start(try_call(client, tool))
    await bench.until(lambda: ending.done() or tries() > MOST_ATTEMPTS)
    if tries() > MOST_ATTEMPTS:
        refreshes = len(token_requests(bench.journal, "refresh_token"))
        raise Stuck(
            f"{why}, and the client tries without end: {refreshes} refreshes and "
            f"{len(logins(bench.journal))} logins so far."
        )
    expect(await ending, f"{why}, and the client reports a success.")
