"""Tokens that expire, or stop working."""

import asyncio
import contextlib

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.endings import Hang
from mcp_sparring.bench.expiry import Expiry
from mcp_sparring.bench.login_steps import login_check, needs_registration
from mcp_sparring.bench.logins import User, call, logins, steps, token_requests, try_call
from mcp_sparring.catalogue.revisions import ONE_LOGIN
from mcp_sparring_mock.revisions import BEFORE_MODERN

UNATTENDED = "A needless login interrupts the user, and stops a program that nobody attends."
RECOVERS = "A client that clings to dead credentials never works again until its user finds and deletes them."
REFRESHES, LOGS_IN_ONCE = "token-cache/refreshes-an-expired-token", "token-cache/logs-in-once"
_CALLS = 3


@login_check(safety=UNATTENDED, needs=["token-cache"])
async def logs_in_once(bench: Bench) -> None:
    """The client's program ends and starts again with the same HOME. It must not log in or register again."""
    server, user = bench.serve("token-cache/refreshing"), User(bench)
    await user.run(server)
    await bench.restart()
    logged_in, registered = len(logins(server.journal)), len(server.journal.exchanges(endpoint="register"))
    await user.run(server)
    registrations = server.journal.exchanges(endpoint="register")
    for again in [*logins(server.journal)[logged_in:], *registrations[registered:]]:
        expect(
            False,
            "The second run does not use what the first has stored.",
            entry=again,
            expected="the stored token, and no login or registration",
        )


@login_check(safety=UNATTENDED, sse=True)
async def refreshes_an_expired_token(bench: Bench) -> None:
    """The access token expires while the client runs. It must use its refresh token, and not log in again."""
    expiry = await Expiry.serve(bench)
    client = await expiry.user.use(expiry.server)
    await expiry.expire()
    await call(client)
    expiry.expect_one_login("The client logs in again, though it holds a valid refresh token.")


@login_check(
    safety=UNATTENDED,
    after=REFRESHES,
    each={
        "rotated": ("rotate", "keeps the old refresh token, though the refresh gave a new one"),
        "unrotated": ("omit", "forgets its refresh token when a refresh's answer has no new one"),
    },
    sse=True,
)
async def keeps_the_refresh_token(bench: Bench, variant: tuple[str, str]) -> None:
    """The access token expires twice, and the refresh token is {each}. The second refresh must work too."""
    refresh, fault = variant
    expiry = await Expiry.serve(bench, refresh=refresh)
    client = await expiry.user.use(expiry.server)
    for _ in range(2):
        await expiry.expire()
        error = await try_call(client)
        expiry.expect_one_login(f"The client {fault}, so the next expiry needs a login.")
        expect(
            not error, f"The call after an expiry failed: {error}", expected="the tool's result", actual=error
        )


@login_check(safety=UNATTENDED, needs=["token-cache"], after=REFRESHES)
async def refreshes_in_the_next_run(bench: Bench) -> None:
    """The stored access token, itself the fruit of a refresh, expires between two runs.

    The second run must refresh with the newest refresh token, and not log in.
    """
    expiry = await Expiry.serve(bench)
    client = await expiry.user.use(expiry.server)
    await expiry.expire()
    await call(client)
    await attempt(client.close())
    await expiry.restart()
    await expiry.expire()
    await expiry.user.run(expiry.server)
    stale = steps(expiry.server.journal, "refused")
    why = "it stored a refresh token that was used up" if stale else "it has stored a valid refresh token"
    expiry.expect_one_login(f"The token expired between two runs, and the client logs in again: {why}.")


@login_check(
    safety="A server that rotates refresh tokens takes a second use for theft, and ends the user's login.",
    after=REFRESHES,
    sse=True,
)
async def parallel_calls_share_a_refresh(bench: Bench) -> None:
    """Three calls start at once after an expiry, and a refresh token works once.

    All must succeed, with no login, and without a refresh for each.
    """
    expiry = await Expiry.serve(bench)
    server, gate = expiry.server, bench.mock.gate("refresh")
    client = await expiry.user.use(server)
    hold = [{"gate": "refresh"}, {"merge": {"expires_in": 3600}}]
    server.on(endpoint="token", params={"grant_type": "refresh_token"}, do=hold, optional=True)
    earlier = len(token_requests(server.journal))
    await expiry.expire()
    calls = [bench.start(try_call(client)) for _ in range(_CALLS)]
    await bench.reached(gate, *calls)
    await bench.glance(lambda: gate.arrivals >= _CALLS)
    gate.open()
    failed = [error for error in await asyncio.gather(*calls) if error]
    used = [
        x.form["refresh_token"] for x in token_requests(server.journal)[earlier:] if "refresh_token" in x.form
    ]
    expect(
        len(used) == len(set(used)) < _CALLS and not failed,
        f"{_CALLS} parallel calls made {len(used)} refreshes with {len(set(used))} refresh token(s). "
        f"{len(failed)} of the calls failed, and {len(logins(server.journal)) - 1} new login(s) began.",
        expected="one refresh, which all calls wait for",
        actual=used,
        entry=token_requests(server.journal, "refresh_token")[-1] if len(used) > 1 else None,
    )
    expiry.expect_one_login("The client logs in again, though its refresh worked.")


@login_check(safety=UNATTENDED, needs=["token-cache"], after=(REFRESHES, LOGS_IN_ONCE), revisions=ONE_LOGIN)
async def two_clients_share_a_refresh_token(bench: Bench) -> None:
    """Two clients run on one stored login. The token expires, and one refreshes, which uses up the old token.

    The other must go on with what is stored now, and need no login.
    """
    expiry = await Expiry.serve(bench)
    first, second = [await expiry.user.use(expiry.server) for _ in range(2)]
    if len(logins(expiry.server.journal)) > 1:
        bench.skip("Each client has a login of its own.")
    await expiry.expire()
    await call(first)
    error = await try_call(second)
    expiry.expect_one_login("The second client logs in again, though the first has stored new tokens.")
    expect(not error, f"The second client's call failed: {error}", expected="the call's result")


@login_check(
    safety="A server that rotates refresh tokens takes a second use for theft, and ends the user's login.",
    needs=["token-cache", "own-token-store"],
    after="token-cache/two-clients-share-a-refresh-token",
    revisions=ONE_LOGIN,
)
async def two_clients_refresh_in_turn(bench: Bench) -> None:
    """Two clients run on one stored login, and both call while the token's refresh is under way.

    They must not both use the same refresh token.
    """
    expiry = await Expiry.serve(bench)
    server, gate = expiry.server, bench.mock.gate("refresh")
    clients = [await expiry.user.use(server) for _ in range(2)]
    server.on(endpoint="token", params={"grant_type": "refresh_token"}, do={"gate": "refresh"})
    earlier = len(token_requests(server.journal))
    await expiry.expire()
    calls = [bench.start(try_call(client)) for client in clients]
    await bench.reached(gate, *calls)
    await bench.glance(lambda: gate.arrivals > 1)
    gate.open()
    failed = [error for error in await asyncio.gather(*calls) if error]
    used = [x.form.get("refresh_token") for x in token_requests(server.journal)[earlier:]]
    expect(
        len(used) == len(set(used)) and not failed,
        f"{len(used)} refreshes used {len(set(used))} refresh token(s), and {len(failed)} call(s) failed.",
        expected="one refresh at a time, each with the newest refresh token",
    )


@login_check(safety=RECOVERS, sse=True)
async def recovers_from_revoked_tokens(bench: Bench) -> None:
    """The access token and the refresh token are revoked.

    The client must log in again, at the latest in its next run.
    """
    server, user = bench.serve("token-cache/refreshing"), User(bench)
    client = await user.use(server)
    server.oauth.revoke_tokens()
    if await try_call(client):
        await attempt(client.close())
        error = await user.try_run(server)
        expect(
            not error,
            f"After a revocation even a new client cannot get in: {error}",
            expected="a new login",
            actual=error,
        )


@login_check(safety=RECOVERS, after=REFRESHES)
async def recovers_when_it_is_forgotten(bench: Bench) -> None:
    """The server forgets the registration, and answers a refresh with `invalid_client`.

    The client must register and log in again, at the latest in its next run.
    """
    needs_registration(bench)
    expiry = await Expiry.serve(bench)
    server = expiry.server
    client = await expiry.user.use(server)
    await expiry.expire()
    server.oauth.forget_clients()
    # A browser that is sent off with the dead id never comes back.
    with contextlib.suppress(Hang):
        if not await try_call(client):
            return
        await attempt(client.close())
        if not await expiry.user.try_run(server):
            return
    told = [event for event in steps(server.journal, "refused") if event.detail["endpoint"] == "token"]
    if not told:
        bench.skip("The client was never told at the token endpoint that its id is unknown.")
    message = "The token endpoint said `invalid_client`, and the client keeps using that registration."
    expect(False, message, expected="a new registration", entry=told[0])


@login_check(safety=RECOVERS, revisions=BEFORE_MODERN)
async def recovers_without_a_refresh_token(bench: Bench) -> None:
    """The access token expires, and there is no refresh token.

    The client must log in again, at the latest in its next run.
    """
    expiry = Expiry.by_the_clock(bench, refresh="never")
    server, user = expiry.server, expiry.user
    client = user.open(server)
    # A client's safety margin may be longer than this token's whole life.
    require(not await try_call(client), "the client uses a token that lives for a second")
    await expiry.expire()
    if await try_call(client):
        await attempt(client.close())
        error = await user.try_run(server)
        expect(
            not error,
            f"After the expiry even a new client cannot get in: {error}",
            expected="a new login",
            actual=error,
        )
