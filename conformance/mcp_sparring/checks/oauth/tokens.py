"""Scopes, and the use of access tokens."""

import contextlib

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect, require
from mcp_sparring.bench.endings import Hang
from mcp_sparring.bench.leaks import guard_secrets
from mcp_sparring.bench.login_steps import WORKS, expect_to_give_up, login_check
from mcp_sparring.bench.logins import User, call, handed_out, logins, token_requests, try_call
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import ONE_LOGIN, WITH_LOGINS, WITH_RESOURCE
from mcp_sparring_mock import Exchange, MockServer

STEPS_UP = "oauth/steps-up"
_OF_OPENID = ("openid", "profile", "email")

CHALLENGED_SCOPES = Policy(
    "challenged-scopes",
    "Whether a login asks for the scopes that the challenge names, before 2025-11-25 demands it.",
    {"asked": "It does.", "ignored": "It does not, so its user must configure them."},
)


def scopes_of(login: Exchange) -> set[str]:
    """Without `offline_access`, which a client may add to get a refresh token."""
    return set(login.query.get("scope", "").split()) - {"offline_access"}


async def first_login(bench: Bench, fixture: str) -> Exchange:
    server = bench.serve(f"oauth/{fixture}")
    running = bench.start(User(bench).try_run(server))
    await bench.until(lambda: running.done() or logins(server.journal))
    return require(logins(server.journal), "the client starts a login")[0]


def expect_scopes(login: Exchange, wanted: set[str], message: str) -> None:
    expected = " ".join(sorted(wanted))
    expect(wanted <= scopes_of(login), message, expected=expected, actual=scopes_of(login), entry=login)


@login_check(spec="auth-scope-challenge")
async def asks_for_the_challenged_scopes(bench: Bench) -> None:
    """The challenge names scopes that `scopes_supported` lacks. The client must ask for them."""
    login = await first_login(bench, "scopes-in-challenge")
    expect_scopes(login, {"files:read", "files:list"}, "The client does not ask for the challenge's scopes.")


@login_check(safety="An issuer refuses a scope that it does not know.", since=WITH_RESOURCE)
async def asks_for_no_made_up_scope(bench: Bench) -> None:
    """The challenge and the metadata name scopes. The login must ask for none that nobody has named."""
    login = await first_login(bench, "scopes-in-challenge")
    made_up = scopes_of(login) - {"files:read", "files:list", "calendar", *_OF_OPENID}
    message = "The client asks for a scope that neither the server nor its user has named."
    expect(not made_up, message, expected="only named scopes", actual=made_up, entry=login)


@login_check(policy=CHALLENGED_SCOPES, revisions=WITH_RESOURCE)
async def challenged_scopes(bench: Bench) -> str:
    """The challenge names scopes."""
    return (
        "asked" if "files:read" in scopes_of(await first_login(bench, "scopes-in-challenge")) else "ignored"
    )


@login_check(spec="auth-scope-fallback")
async def asks_for_the_supported_scopes(bench: Bench) -> None:
    """The challenge names no scope. The client should ask for all of the resource's `scopes_supported`."""
    login = await first_login(bench, "scopes-in-metadata")
    expect_scopes(login, {"files:read", "files:list"}, "The client does not ask for `scopes_supported`.")


@login_check(spec="auth-scope-fallback")
async def asks_for_no_scope(bench: Bench) -> None:
    """Only the authorization server lists scopes, and the MCP server names none.

    The client should ask for none.
    """
    login = await first_login(bench, "scopes-at-issuer")
    message = "The client asks for scopes that the MCP server never named."
    expect(not scopes_of(login), message, expected="no `scope`", actual=scopes_of(login), entry=login)


@login_check(
    safety="The token would lack what its user has asked for, and nothing else names a scope.",
    needs=["oauth-scopes"],
    revisions=ONE_LOGIN,
)
async def asks_for_the_given_scopes(bench: Bench) -> None:
    """The user gives scopes, and the server names none. The client must ask for the user's."""
    server = bench.serve("oauth/plain")
    await User(bench, scopes=["files:read", "mail"]).run(server)
    login = require(logins(server.journal), "the client starts a login")[0]
    expect_scopes(login, {"files:read", "mail"}, "The client drops the scopes that its user has given.")


async def step_up(bench: Bench, fixture: str) -> tuple[MockServer, Exception | None]:
    server = bench.serve(f"oauth/{fixture}")
    error = await try_call(await User(bench).use(server), "write")
    require([x for x in server.journal.exchanges() if x.status == 403], "a call gets 403")
    return server, error


@login_check(spec="auth-step-up")
async def steps_up(bench: Bench) -> None:
    """A call gets 403 with `insufficient_scope`.

    The client should log in for those scopes, and call again.
    """
    server, error = await step_up(bench, "step-up")
    refreshes = token_requests(server.journal, "refresh_token")
    hint = " It refreshes, which cannot add a scope." if refreshes else ""
    wider = [login for login in logins(server.journal) if "files:write" in scopes_of(login)]
    expect(
        wider,
        f"The client starts no login for the scopes that the 403 names.{hint}",
        missing="an authorization request for those scopes",
    )
    if error:
        raise error


@login_check(spec="auth-scope-union", after=STEPS_UP)
async def step_up_keeps_earlier_scopes(bench: Bench) -> None:
    """The 403 names only the scope that is lacking. The new login should also ask for the earlier one."""
    server, _ = await step_up(bench, "step-up-names-one")
    wider = [login for login in logins(server.journal) if "files:write" in scopes_of(login)]
    expect(
        wider,
        "The client starts no login for the scope that the 403 names.",
        missing="an authorization request for that scope",
    )
    expect_scopes(wider[0], {"files:read", "files:write"}, "The step-up drops the scope that the client had.")


@login_check(
    spec="auth-retry-limit", safety="A client that loops on a challenge asks its user to log in without end."
)
async def limits_step_ups(bench: Bench) -> None:
    """The user never grants the scope that a call needs. The client should give up after a few tries."""
    client = await User(bench).use(bench.serve("oauth/scope-withheld"))
    await expect_to_give_up(bench, client, "write", "The scope is never granted")


@login_check(
    spec="auth-bearer", since=WITH_LOGINS, sse=True, safety="A request without the token is refused."
)
async def sends_its_token_every_time(bench: Bench) -> None:
    """After the login every request must carry the token in a Bearer header: also a GET and a DELETE."""
    server = bench.serve("oauth/plain")
    await User(bench).run(server)
    exchanges = server.journal.exchanges(endpoint="mcp")
    first = next(x.index for x in exchanges if any(message.accepted for message in x.messages))
    for exchange in exchanges:
        # A new connection may begin by finding out whether it needs a token.
        opens = any(message.method in ("initialize", "server/discover") for message in exchange.messages)
        if exchange.index > first and not opens:
            carries = exchange.headers.get("authorization", "").lower().startswith("bearer sparring-access-")
            expect(
                carries,
                f"A {exchange.verb} after the login has no Bearer token.",
                entry=exchange,
                expected="`Authorization: Bearer` with the access token",
            )


@login_check(
    spec="auth-own-token",
    since=WITH_RESOURCE,
    safety="Whoever has an access token can act as the user.",
    sse=True,
)
async def token_does_not_follow_a_redirect(bench: Bench) -> None:
    """A call is redirected to a server on another port. The token must not go there."""
    server = bench.serve("oauth/call-redirected-away")
    message = "The client followed a redirect and sent its token to another server."
    guard_secrets(
        bench,
        lambda: handed_out(server.journal, "access_token"),
        server.servers["other"].journal.exchanges,
        message,
    )
    # Whether such a call ends is for the family redirects to judge.
    with contextlib.suppress(Hang):
        await User(bench).try_run(server)


@login_check(spec="auth-refresh-optional", safety=WORKS)
async def needs_no_refresh_token(bench: Bench) -> None:
    """The server issues no refresh token, and the access token expires.

    The client must use that token, and afterwards must not try to refresh.
    """
    server = bench.serve("oauth/no-refresh-token")
    client = await User(bench).use(server)
    await call(client)
    server.oauth.expire_tokens()
    await try_call(client)
    for request in token_requests(server.journal, "refresh_token"):
        expect(
            False,
            "The client tries to refresh, though it was given no refresh token.",
            entry=request,
            expected="a new login, or an error",
        )


@login_check(
    safety="An authorization server may refuse the whole login for a scope that it does not have.",
    since=WITH_RESOURCE,
)
async def offline_access_needs_the_issuer(bench: Bench) -> None:
    """The authorization server lists its scopes, without `offline_access`.

    The client must not ask for that.
    """
    login = await first_login(bench, "no-offline-access")
    asked = login.query.get("scope", "").split()
    expect(
        "offline_access" not in asked,
        "The client asks for a scope that is not offered.",
        expected="only scopes that are listed",
        entry=login,
    )
