"""What the checks of logins share."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from mcp_sparring.bench.assertions import expect
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client
from mcp_sparring.bench.endings import Failed, Hang
from mcp_sparring.bench.expiry import Expiry
from mcp_sparring.bench.logins import User, handed_out, logins, token_requests, try_call
from mcp_sparring.catalogue.checks import Function, check
from mcp_sparring_mock import Exchange, Journal, MockServer
from mcp_sparring_mock.revisions import LEGACY

WORKS = "A client that offers logins must complete one at a correct server."
UNDER_A_PATH = "oauth/logs-in-under-a-path"
#: The specification says "no more than a few times". This leaves room for retries on several levels.
MOST_ATTEMPTS = 30


def login_check(
    *, needs: Sequence[str] = (), sse: bool = False, **basis: Any
) -> Callable[[Function], Function]:
    """`check` for a client that can log in. `sse` is for what each transport handles, such as a 401."""
    return check(transports=("http", "sse") if sse else "http", needs=("oauth", *needs), **basis)


async def login_and_refresh(bench: Bench) -> None:
    server = bench.serve("oauth/plain")
    client = await User(bench).use(server)
    server.oauth.expire_tokens()
    await try_call(client)
    if handed_out(server.journal, "refresh_token") and not token_requests(server.journal, "refresh_token"):
        # It refreshes by its own clock, if at all, and the rules must see that request too.
        expiry = Expiry.by_the_clock(bench)
        client = await expiry.user.use(expiry.server)
        await expiry.expire()
        await try_call(client)


#: For a traffic rule about logins.
WITH_LOGIN: dict[str, Any] = {"exercise": login_and_refresh, "transports": "http", "needs": "oauth"}


def needs_registration(bench: Bench) -> None:
    if bench.scene.conditions.login.identity != "registers":
        bench.skip("The client does not register dynamically, which is optional.")


async def needs_openid(bench: Bench) -> None:
    """Before 2025-11-25 a client need not know OpenID discovery, though many do."""
    if bench.revision < LEGACY:
        trial = bench.serve("oauth/tenant-appended-issuer", name="trial")
        running = bench.start(User(bench).try_run(trial))
        issuer = trial.servers["login"].journal
        # A browser that is sent to a default endpoint never comes back.
        await bench.until(lambda: running.done() or issuer.exchanges(path="*/authorize"))
        if not issuer.exchanges(endpoint="issuer-metadata"):
            bench.skip(f"The client has no OpenID discovery, which {bench.revision} does not ask for.")
        await running


async def run_or_wait(user: User, server: MockServer) -> Exception | None:
    """`try_run`, where the client may rightly go on waiting for a redirect that never comes."""
    try:
        return await user.try_run(server)
    except Hang as waiting:
        if not logins(server.journal) and not any(logins(each.journal) for each in server.servers.values()):
            raise
        return waiting


def expect_no_login(journal: Journal, message: str) -> None:
    for login in logins(journal):
        metadata = [x for x in journal.exchanges(endpoint="issuer-metadata") if x.index < login.index]
        cue = metadata[-1] if metadata else None
        expect(False, message, expected="no authorization request", entry=login, cue=cue)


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
        raise Failed(
            f"{why}, and the client tries without end: {refreshes} refreshes and "
            f"{len(logins(bench.journal))} logins so far.",
            harm="hang",
            expected=f"an error after at most {MOST_ATTEMPTS} tries",
            actual=f"{tries()} tries so far",
        )
    expect(
        await ending, f"{why}, and the client reports a success.", expected="an error", harm="wrong-result"
    )


def registered_user(bench: Bench, server: MockServer, **more: Any) -> User:
    given: dict[str, Any] = {"client_id": "app", "client_secret": "app-secret", "issuer": server.oauth.issuer}
    return User(bench, **(given | more))


def registration_of(exchange: Exchange) -> dict[str, Any]:
    try:
        body = json.loads(exchange.body)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


async def machine_login(bench: Bench) -> None:
    server = bench.serve("oauth/registered-client")
    error = await registered_user(bench, server, grant="client_credentials").try_run(server)
    # This grant does not rest on the login with a browser.
    if token_requests(server.journal):
        bench.met()
    if error:
        raise error


def expect_authenticated(bench: Bench, server: MockServer, problem: str) -> None:
    """A client may try one way and then another, so its last try counts."""
    requests = token_requests(server.journal)
    if not requests:
        bench.skip("The client does not go on with this way of authentication.")
    refusal = json.loads(requests[-1].response_body or "{}")
    message = f"{problem}: {refusal.get('error_description')}."
    expect(
        refusal.get("error") != "invalid_client",
        message,
        entry=requests[-1],
        expected="the client's credentials, in the way that it is registered for",
    )
    for breach in server.journal.events("breach"):
        wrong = (breach.detail.get("topic"), breach.detail.get("exchange")) == (
            "client-auth",
            requests[-1].index,
        )
        expect(
            not wrong,
            f"{problem}: {breach.detail['problem']}.",
            entry=requests[-1],
            expected="the way that the client is registered for",
        )
