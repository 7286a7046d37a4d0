"""A login at a correct server must last: through further calls, refreshes and step-ups."""

import asyncio

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.cancelling import CANCELLED
from mcp_sparring.bench.expiry import Expiry
from mcp_sparring.bench.login_steps import WORKS, login_check, needs_registration
from mcp_sparring.bench.logins import User, call, logins, token_requests, try_call
from mcp_sparring.catalogue.revisions import ALWAYS, ONE_LOGIN
from mcp_sparring_mock import Entry, Exchange, MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN

_CALLS = 5


@login_check(safety=WORKS, revisions=ONE_LOGIN)
async def logs_in_at_localhost(bench: Bench) -> None:
    """The server and its issuer are two origins that are both named `localhost`. The login must work."""
    issuer = {"http": {"host": "localhost"}, "auth": {"issuer": True}}
    await User(bench).run(bench.serve("oauth/under-a-path", http=issuer["http"], servers={"login": issuer}))


@login_check(
    safety=WORKS,
    each=["basic", "post"],
    after="token-cache/refreshes-an-expired-token",
    revisions=ONE_LOGIN,
)
async def refreshes_with_its_secret_by(bench: Bench, method: str) -> None:
    """The issuer gives each client a secret, to be sent by {each}. A login and a refresh must both work."""
    needs_registration(bench)
    expiry = await Expiry.serve(bench, auth_methods=[f"client_secret_{method}"])
    client = await expiry.user.use(expiry.server)
    await expiry.expire()
    await call(client)
    expiry.expect_one_login("The client logs in again, though it has a secret and a valid refresh token.")
    # The mock serves a client that does not authenticate, and notes it. Only the last try counts.
    refresh = require(token_requests(expiry.server.journal, "refresh_token"), "the client refreshes")[-1]
    for breach in expiry.server.journal.events("breach"):
        wrong = (breach.detail.get("topic"), breach.detail.get("exchange")) == ("client-auth", refresh.index)
        expect(
            not wrong,
            f"The refresh lacks the secret: {breach.detail['problem']}.",
            entry=refresh,
            expected="the secret, sent as in the login",
        )


@login_check(safety="Issuers limit their rate, and each refresh can lose the login.", revisions=ONE_LOGIN)
async def keeps_a_fresh_token(bench: Bench) -> None:
    """The token is good for an hour. The client must not fetch a new one for each call."""
    server = bench.serve("oauth/plain")
    client = await User(bench).use(server)
    earlier = len(token_requests(server.journal))
    for _ in range(_CALLS):
        await call(client)
    count = len(token_requests(server.journal)) - earlier
    expect(
        count < _CALLS,
        f"{_CALLS} calls made {count} token requests, though the first token was good.",
        expected="one token request",
        entry=next(reversed(bench.journal.exchanges(endpoint="token")), None),
    )


@login_check(spec="auth-scope-union", after="oauth/step-up-keeps-earlier-scopes")
async def step_up_keeps_unlisted_scopes(bench: Bench) -> None:
    """No metadata lists scopes, and a 403 names only the one that is lacking.

    The new login should also ask for the one that the first challenge named.
    """
    scopes = {"scopes": "files:read", "tool_scopes": {"write": "files:write"}}
    server = bench.serve("oauth/step-up-names-one", auth={"oauth": scopes})
    await try_call(await User(bench).use(server), "write")
    wider = [login for login in logins(server.journal) if "files:write" in login.query.get("scope", "")]
    login = require(wider, "the client logs in for the scope that the 403 names")[0]
    message = "The step-up drops the scope that the client had."
    expect("files:read" in login.query["scope"], message, expected="files:read files:write", entry=login)


@login_check(
    safety="A call that its caller gave up would run minutes later, when nobody expects it.",
    needs=["cancel"],
    after="oauth/logs-in-at-the-first-call",
    revisions=ONE_LOGIN,
)
async def call_given_up_in_a_login_stays_so(bench: Bench) -> None:
    """A call gets 401, and its caller cancels it during the login, which then succeeds.

    The client must not send that call again, unless it sends the cancellation after it.
    """
    server = bench.serve("oauth/public-lists", tools=["greet", "write"])
    server.on(endpoint="token", nth=1, do={"gate": "token"})
    client = User(bench).open(server)
    calling = bench.start(try_call(client, "write"))
    await bench.reached(gate := server.gate("token"), calling)
    await client.cancel()
    # A token that came before the client had taken in the cancellation would rightly send the call again.
    await bench.until(calling.done)
    gate.open()
    await calling
    # Once another call has got through, so has the first if it was waiting for the token.
    await attempt(client.call("greet", {}))
    if sent := next((each for each in server.journal.calls("write") if each.accepted), None):
        # A cancellation that comes first is for a request that the server does not know, and is ignored.
        told = await bench.until(
            lambda: any(
                each.accepted and each.index > sent.index for each in server.journal.received(CANCELLED)
            )
        )
        expect(
            told,
            "The client ran a call that its caller had cancelled during the login.",
            entry=sent,
            expected="no such call, or a cancellation after it",
        )


@login_check(
    safety="A needless login interrupts the user, and stops a program that nobody attends.",
    after="oauth/logs-in-at-the-first-call",
    revisions=ONE_LOGIN,
)
async def late_challenge_needs_no_login(bench: Bench) -> None:
    """A call's 401 arrives only after another call has logged in. The client must use that login's token."""

    def is_slow(entry: Entry) -> bool:
        return isinstance(entry, Exchange) and b'"write"' in entry.body

    server = bench.serve("oauth/public-lists-no-refresh")
    server.on(endpoint="mcp", where=is_slow, nth=1, do={"gate": "late"})
    client = User(bench).open(server)
    slow = bench.start(call(client, "write"))
    await bench.reached(gate := server.gate("late"), slow)
    quick = bench.start(call(client))
    overtook = await bench.until(quick.done)
    gate.open()
    await asyncio.gather(quick, slow)
    if not overtook:
        bench.skip("The client makes one call at a time.")
    for again in logins(server.journal)[1:]:
        expect(
            False,
            "The client logs in again for a request that it sent before its login.",
            entry=again,
            expected="the request again, with the token that it has by now",
        )


@login_check(
    safety="A call that never ends blocks its caller.",
    sse=True,
    revisions=BEFORE_MODERN,
    after=("token-cache/recovers-from-revoked-tokens", "http/survives-status-500-over-sse"),
    no_reply="evident",
)
async def call_ends_when_a_login_loses_the_session(bench: Bench) -> None:
    """A session is bound to tokens that are revoked, so with a new one a call gets 404. It must end."""
    server = bench.serve("oauth/plain")
    client = await User(bench).use(server)
    server.on("tools/call", nth=1, do={"status": 404})
    server.oauth.revoke_tokens()
    await try_call(client)


@login_check(
    safety="A tool that sends a mail or makes a payment would do so twice.",
    after="oauth/logs-in-at-the-first-call",
    sse=True,
    revisions=(ALWAYS, *ONE_LOGIN),
)
async def call_runs_once_with_a_login(bench: Bench) -> None:
    """One call starts a login, one has its token, and one finds it expired. None may run twice."""
    server = bench.serve("oauth/public-lists")
    client = await User(bench).use(server)
    await call(client)
    server.oauth.expire_tokens()
    await try_call(client)
    runs = len(server.journal.events("call"))
    expect(
        runs <= 3,
        f"Three calls ran the tool {runs} times.",
        expected="no second request once the server has taken the first",
        entry=next(reversed(server.journal.calls()), None),
    )


async def _overlaps(bench: Bench, server: MockServer, client: Client) -> bool:
    """Whether a call ends while the response to an earlier one has not begun."""
    await call(client)
    server.on("tools/call", nth=1, do={"gate": server.name})
    slow = bench.start(call(client))
    await bench.reached(gate := server.gate(server.name), slow)
    quick = bench.start(call(client))
    overtook = await bench.until(quick.done)
    gate.open()
    await asyncio.gather(slow, quick)
    return bool(overtook)


@login_check(safety="One slow tool would hold up all others, and every cancellation.", revisions=ONE_LOGIN)
async def slow_call_holds_up_no_other(bench: Bench) -> None:
    """A call with a valid token is slow. Another must overtake it, if it does so where there is no login."""
    server = bench.serve("oauth/plain")
    if await _overlaps(bench, server, User(bench).open(server)):
        return
    control = bench.serve("oauth/plain", name="control", auth=None)
    if not await _overlaps(bench, control, await bench.connect(control)):
        bench.skip("The client makes one call at a time.")
    expect(
        False,
        "With a login, a call waits until the response to an earlier one has begun.",
        expected="a lock that is held for a refresh or a login only",
        entry=server.journal.calls()[-1],
    )
