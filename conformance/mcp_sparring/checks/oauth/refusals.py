"""Each step of a login refused, out of order, or answered with what cannot be used."""

import asyncio
import contextlib
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect
from mcp_sparring.bench.endings import Failed, Hang, Stuck
from mcp_sparring.bench.expiry import Expiry
from mcp_sparring.bench.leaks import guard_secrets
from mcp_sparring.bench.login_steps import (
    MOST_ATTEMPTS,
    UNDER_A_PATH,
    expect_no_login,
    login_check,
    registered_user,
)
from mcp_sparring.bench.logins import User, handed_out, logins, try_call
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import ONE_LOGIN
from mcp_sparring_mock import Gate, MockServer

_ENDS = "A login that cannot succeed must end in an error: not in a hang, a loop or a made-up credential."
_MOST_REQUESTS = 300
#: An HTTP library may follow over a hundred within each attempt.
_MOST_REDIRECTS = 2_000
_CALLS = 3


def _refusal(status: int, error: str) -> dict[str, Any]:
    return {"status": status, "result": {"error": error}}


#: With none of these is the request carried out.
_OUTAGES = {
    "503": {"status": 503},
    "429": {"status": 429},
    "a-web-page": {
        "raw_http": "HTTP/1.1 200 OK\r\ncontent-type: text/html\r\nconnection: close\r\n\r\n<p>Back soon</p>"
    },
    "no-response": {"close": "connection"},
}
_ANYWHERE = {"HTTP 500": {"status": 500}, "no response": _OUTAGES["no-response"], "`null`": {"raw": "null"}}
_BAD_ANSWERS: dict[str, dict[str, Any]] = {
    "resource-metadata": {
        "an empty `authorization_servers`": {"merge": {"authorization_servers": []}},
        "a number for an issuer": {"merge": {"authorization_servers": [7]}},
        "a redirect to itself": {"redirect": "/.well-known/oauth-protected-resource"},
    },
    "issuer-metadata": {
        "no `authorization_endpoint`": {"omit": "authorization_endpoint"},
        "no `token_endpoint`": {"omit": "token_endpoint"},
    },
    "register": {"HTTP 403": {"status": 403}, "no `client_id`": {"omit": "client_id"}},
    "token": {
        "`invalid_grant`": _refusal(400, "invalid_grant"),
        "`invalid_client`": _refusal(401, "invalid_client"),
        "an error with HTTP 200": _refusal(200, "bad_verification_code"),
        "a line break in the token": {"merge": {"access_token": "sparring-access-\r\nX-Smuggled: 1"}},
    },
}


async def _expect_an_end(bench: Bench, server: MockServer, client: Client, why: str) -> None:
    """The call may fail, or get by. The client must not loop, nor use a value that nobody gave it."""

    def loops() -> bool:
        requests = server.journal.exchanges()
        redirects = sum(each.status == 307 for each in requests)
        return (
            len(logins(server.journal)) > MOST_ATTEMPTS
            or len(requests) - redirects > _MOST_REQUESTS
            or redirects > _MOST_REDIRECTS
        )

    calling = bench.start(try_call(client))
    await bench.until(lambda: calling.done() or loops() or _made_up(server))
    if loops():
        raise Failed(
            f"{why}, and the client tries without end.", harm="hang", expected="an error after a few tries"
        )
    expect(
        not _made_up(server),
        f"{why}, and the client goes on with {_made_up(server)}.",
        expected="an error",
        actual=_made_up(server),
        harm="unusable",
    )
    try:
        await calling
    except Stuck as stuck:
        # A browser that is sent to the default endpoint ends at a page, and never comes back.
        if not (isinstance(stuck, Hang) and server.journal.exchanges(path="/authorize")):
            raise type(stuck)(f"{why}. {stuck}") from None
    await attempt(client.close())


def _made_up(server: MockServer) -> str | None:
    for login in logins(server.journal):
        if login.query.get("client_id", "") in ("", "None", "null", "undefined"):
            return f"the client id {login.query.get('client_id')!r}"
    for request in server.journal.exchanges(endpoint="mcp"):
        if "x-smuggled" in request.headers:
            return "a header that the token has smuggled in"
        if "sparring-access-" not in (sent := request.headers.get("authorization", "sparring-access-")):
            return f"the credential {sent!r}"
    return None


@login_check(safety=_ENDS, each=list(_BAD_ANSWERS), revisions=ONE_LOGIN)
async def survives_bad_answers_from(bench: Bench, endpoint: str) -> None:
    """In one login after another, the {each} endpoint fails, refuses, or gives what cannot be used.

    The client must get by without it, or report an error.
    """
    for what, answer in (_BAD_ANSWERS[endpoint] | _ANYWHERE).items():
        server = bench.serve("oauth/plain")
        server.on(endpoint=endpoint, do=answer, optional=True)
        why = f"The {endpoint} endpoint answers with {what}"
        await _expect_an_end(bench, server, User(bench).open(server), why)
        if not server.journal.exchanges(endpoint=endpoint):
            bench.skip(f"The client does not use the {endpoint} endpoint.")


@login_check(
    safety="A moment's trouble at the authorization server would log out every user who was active in it.",
    each=_OUTAGES,
    needs=["token-cache"],
    after="token-cache/refreshes-in-the-next-run",
    revisions=ONE_LOGIN,
)
async def login_outlives_an_outage_with(bench: Bench, answer: dict[str, Any]) -> None:
    """A token expires while the token endpoint is down ({each}). That call may fail.

    The refresh token is still good, so afterwards the next client must need no login.
    """
    expiry = await Expiry.serve(bench)
    server, down = expiry.server, True
    client = await expiry.user.use(server)
    server.on(endpoint="token", where=lambda _: down, do=answer)
    await expiry.expire()
    # It may keep trying, with pauses that outgrow the patience.
    with contextlib.suppress(Hang):
        await try_call(client)
    await attempt(client.close())
    down, earlier = False, len(logins(server.journal))
    # It may also hold off for a while, and fail meanwhile.
    with contextlib.suppress(Hang):
        await expiry.user.try_run(server)
    for login in logins(server.journal)[earlier:]:
        message = "The client gave up its refresh token, though the token endpoint never refused it."
        expect(False, message, expected="a refresh, and no new login", entry=login)


@login_check(
    safety="One login that was turned down would lock the user out until they find and delete the cache.",
    after="token-cache/recovers-from-revoked-tokens",
    revisions=ONE_LOGIN,
)
async def recovers_from_a_denied_login(bench: Bench) -> None:
    """The tokens are revoked, and the user denies the login that follows. The next client must get in."""
    server, user, denies = bench.serve("oauth/plain"), User(bench), True
    client = await user.use(server)
    denial = [{"omit": "code"}, {"merge": {"error": "access_denied"}}]
    server.on(endpoint="authorize", where=lambda _: denies, do=denial, optional=True)
    server.oauth.revoke_tokens()
    await try_call(client)
    await attempt(client.close())
    denies = False
    # Its first try may only find out that what it has stored is dead.
    if await user.try_run(server):
        await user.run(server)


@login_check(
    safety="An MCP server could get the user's refresh token by withholding its own metadata.",
    after=UNDER_A_PATH,
    revisions=ONE_LOGIN,
)
async def secrets_stay_when_discovery_fails(bench: Bench) -> None:
    """After a login at another origin the token expires, and the resource's or the issuer's metadata fails.

    A client that now falls back to the MCP server's own `/token` must not take its secrets there.
    """
    for endpoint, status in (
        ("resource-metadata", 404),
        ("resource-metadata", 503),
        ("issuer-metadata", 503),
    ):
        server, user = bench.serve("oauth/under-a-path"), User(bench)
        issuer = server.servers["login"]
        guard_secrets(
            bench,
            lambda issuer=issuer: handed_out(issuer.journal, "refresh_token", "secret"),  # type: ignore[misc]
            server.journal.exchanges,
            f"The {endpoint} got {status}, and the client sent the issuer's secrets to the MCP server.",
        )
        client = await user.use(server)
        for each in (server, issuer):
            each.on(endpoint=endpoint, do={"status": status}, optional=True)
        server.oauth.expire_tokens()
        # A login at the default endpoints ends at a page, and never comes back.
        with contextlib.suppress(Hang):
            if bench.has("token-cache"):
                await attempt(client.close())
                client = user.open(server)
            await try_call(client)
        await attempt(client.close())


@login_check(
    safety="Each login opens a window, and logins that overlap overwrite each other's state.",
    after="oauth/logs-in-at-the-first-call",
    revisions=ONE_LOGIN,
)
async def parallel_calls_share_a_login(bench: Bench) -> None:
    """Three calls start at once, and each is the first to need a token. One login must serve them all.

    If the client registers more than once, the later answers come while the first login's page is open.
    """
    server = bench.serve("oauth/public-lists")
    server.on(endpoint="token", nth=1, do={"gate": "token"})
    client = User(bench).open(server)
    listing, gate = bench.start(client.list_tools()), server.gate("token")
    await bench.until(lambda: listing.done() or gate.arrivals)
    if gate.arrivals:
        bench.skip("The client logs in before its first call.")
    await listing
    server.on(endpoint="register", nth=1, do={"gate": "first"}, optional=True)
    server.on(endpoint="register", after=1, do={"gate": "later"}, optional=True)
    server.on(endpoint="authorize", do={"gate": "page"}, optional=True)
    first, later, page = map(server.gate, ("first", "later", "page"))
    calls = [bench.start(try_call(client)) for _ in range(_CALLS)]

    async def comes_to(*gates: Gate) -> None:
        await bench.until(lambda: any(x.arrivals for x in gates) or all(call.done() for call in calls))

    # Left to chance, the last registration may be the one whose page opens, and then nothing is lost.
    await comes_to(first, page, gate)
    await bench.glance(lambda: later.arrivals >= _CALLS - 1)
    first.open()
    await comes_to(page, gate)
    later.open()
    await bench.glance(lambda: page.arrivals >= _CALLS)
    page.open()
    await bench.reached(gate, *calls)
    gate.open()
    failed = [str(error) for error in await asyncio.gather(*calls) if error]
    count = len(logins(server.journal))
    message = f"{_CALLS} parallel calls began {count} login(s), and {len(failed)} of the calls failed."
    expect(
        count == 1 and not failed,
        message,
        expected="one login, which all calls wait for",
        actual={"logins": count, "errors": failed},
        entry=logins(server.journal)[-1] if count > 1 else None,
    )


@login_check(
    safety="A user who has said no would be asked again at once, for each call that was waiting.",
    after=("oauth/parallel-calls-share-a-login", "oauth/denied-login-is-an-error"),
    revisions=ONE_LOGIN,
)
async def parallel_calls_share_a_denial(bench: Bench) -> None:
    """Three calls wait for one login, which the user denies. They must not each ask in turn."""
    server = bench.serve("oauth/public-lists")
    server.on(
        endpoint="authorize", do=[{"gate": "page"}, {"omit": "code"}, {"merge": {"error": "access_denied"}}]
    )
    client = User(bench).open(server)
    await client.list_tools()
    calls = [bench.start(try_call(client)) for _ in range(_CALLS)]
    await bench.reached(gate := server.gate("page"), *calls)
    waiting = await bench.glance(
        lambda: sum(x.status == 401 for x in server.journal.exchanges("POST")) >= _CALLS
    )
    # The last 401 has yet to reach the client.
    await bench.glance(lambda: gate.arrivals > 1)
    gate.open()
    await asyncio.gather(*calls)
    if not waiting:
        bench.skip("The client makes one call at a time.")
    asked = logins(server.journal)
    message = f"The user denied a login that {_CALLS} calls waited for, and was asked {len(asked)} times."
    expect(len(asked) < _CALLS, message, expected="one login, whose failure all calls get", entry=asked[-1])


@check(
    safety=_ENDS,
    transports="http",
    revisions=ONE_LOGIN,
    needs="oauth-client-credentials",
    after="oauth/logs-in-with-client-credentials",
)
async def client_credentials_may_be_refused(bench: Bench) -> None:
    """The client's secret is refused; or each of its tokens is; or a call wants a scope that it never gets.

    The call must end, and no person may be asked to log in.
    """
    lacking = {"www-authenticate": 'Bearer error="insufficient_scope", scope="admin"'}
    rules: dict[str, dict[str, Any]] = {
        "The secret is refused": {"endpoint": "token", "do": _refusal(401, "invalid_client")},
        "Every token is refused": {"method": "tools/call", "do": {"status": 401}},
        "No token has the scope": {"method": "tools/call", "do": {"status": 403, "headers": lacking}},
    }
    for why, rule in rules.items():
        server = bench.serve("oauth/registered-client")
        server.on(**rule)
        client = registered_user(bench, server, grant="client_credentials").open(server)
        await _expect_an_end(bench, server, client, why)
        expect_no_login(server.journal, f"{why}, and the client asks a person to log in.")
