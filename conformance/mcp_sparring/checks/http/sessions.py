"""`Mcp-Session-Id`: a session's start, expiry and end."""

import asyncio

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.calls import (
    ended,
    expect_both_results,
    expect_result,
    expect_result_or_error,
    is_result,
)
from mcp_sparring.bench.duties import take_over
from mcp_sparring.bench.leftovers import expect_clean_close
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import STREAMABLE
from mcp_sparring_mock import Exchange
from mcp_sparring_mock.revisions import BEFORE_MODERN

SESSION = "Mcp-Session-Id"
DELETES = "http/session-is-deleted"
#: No client that bounds its attempts makes this many for one call.
_MOST_SESSIONS = 50


@check(spec="sess-echo", since=STREAMABLE, transports="http")
async def session_id_is_opaque(bench: Bench) -> None:
    """The session id holds every visible ASCII character. The client must send it back as it came."""
    await expect_both_results(*await bench.meet("http/odd-session-id"))


@check(safety="Stateless servers issue no session id.", transports="http", revisions=BEFORE_MODERN)
async def works_without_a_session_id(bench: Bench) -> None:
    """The server issues no session id. Calls must work, and the client must not make one up."""
    server, client = await bench.meet("http/no-session")
    await expect_both_results(server, client)
    await client.close()
    for exchange in server.journal.exchanges():
        made_up = exchange.headers.get(SESSION)
        expect(
            not made_up,
            "The client sent a session id that it never got.",
            actual=made_up,
            entry=exchange,
            expected=f"no {SESSION}",
        )


@check(spec="sess-404", since=STREAMABLE, transports="http")
async def expired_session_is_replaced(bench: Bench) -> None:
    """The session's id starts to get 404. By the next call the client must `initialize` anew, without it.

    A library may leave that to its caller, if it signals the expiry.
    """
    server, client = await bench.meet("http/session-expires")
    await ended(server, client.call("first", {}))
    expired = require(server.journal.received("tools/call"), "a call meets the 404")[0]
    client = await take_over(bench, client, "session") or client
    outcome = await ended(server, client.call("second", {}))
    openers = [each for each in server.journal.received("initialize") if each.index > expired.index]
    expect(
        openers,
        "The session's id got 404, and the client never initialized again: every later call is lost.",
        expected=f"a new `initialize` without {SESSION}",
        actual=outcome,
        entry=server.journal.received("tools/call")[-1].exchange,
    )
    opener = require(openers[0].exchange, "it came over HTTP")
    expect(
        SESSION not in opener.headers,
        "The new `initialize` has the id of the dead session.",
        entry=opener,
        expected=f"no {SESSION}",
    )
    if not is_result(server, "second", outcome):
        await expect_result(server, client, "second", "The client does not use its new session.")


@check(
    safety="Sessions expire all the time, and most servers say so with a JSON-RPC error in the 404.",
    transports="http",
    revisions=BEFORE_MODERN,
    after="http/expired-session-is-replaced",
)
async def every_expired_session_is_replaced(bench: Bench) -> None:
    """Three sessions in turn expire between calls, and the 404 has an error for a body.
    Each time at most one call may fail. A client that had a GET stream must have one in its new session.
    """
    server = bench.serve("http/plain", http={"resumable": True})
    client = await bench.connect(server)
    await expect_result(server, client, "first")
    listened = any(get.ended is None for get in server.journal.exchanges("GET"))
    # An agent may end a run in which its model keeps making the same call.
    for tool in ("second", "first", "second"):
        await asyncio.wrap_future(server.do("end_session"))
        if not is_result(server, tool, await ended(server, client.call(tool, {}))):
            client = await take_over(bench, client, "session") or client
            await expect_result(server, client, tool, "The session expired, and was not replaced.")
    session = server.journal.calls()[-1].session

    def listens() -> list[Exchange]:
        return [get for get in server.journal.exchanges("GET") if get.headers.get(SESSION) == session]

    gets = await bench.until(listens) if listened else None
    expect(
        gets or not listened,
        "The client has no GET stream in its new session, so it hears nothing that the server starts.",
        missing=f"a GET with the new {SESSION}",
    )
    for get in (gets or [])[:1]:
        message = "The first GET of the new session names an event of the old one."
        expect(not get.headers.get("Last-Event-ID"), message, entry=get, expected="no Last-Event-ID")


@check(
    safety="A call that never ends blocks its caller.",
    transports="http",
    revisions=BEFORE_MODERN,
    after="http/expired-session-is-replaced",
)
async def calls_at_once_outlive_their_session(bench: Bench) -> None:
    """Three calls at once find the session expired. Each must end, with its own result or an error."""
    server, client = await bench.meet("http/plain")
    await expect_result(server, client, "first")
    await asyncio.wrap_future(server.do("end_session"))
    for call in [
        bench.start(expect_result_or_error(server, client, t)) for t in ("first", "second", "first")
    ]:
        await call


@check(safety="A runaway loop fills the server with sessions.", transports="http", revisions=BEFORE_MODERN)
async def gives_up_when_every_session_expires(bench: Bench) -> None:
    """Every call gets 404, in each new session too. The client must give up, after any few attempts."""
    server = bench.serve("http/every-session-expires")
    server.on("tools/call", after=_MOST_SESSIONS, do={"error": "That is enough attempts"}, optional=True)
    await ended(server, (await bench.connect(server)).call("first", {}))
    attempts = server.journal.count("tools/call")
    expect(
        attempts <= _MOST_SESSIONS,
        f"The client repeats the call without end: {attempts} times so far.",
        expected="an error after a few attempts",
        actual=f"{attempts} attempts",
        harm="hang",
    )


@check(spec="sess-delete", since=STREAMABLE, transports="http")
async def session_is_deleted(bench: Bench) -> None:
    """The caller closes the client. It should end the session with a DELETE that has the session's id."""
    server, client = await bench.meet("http/plain")
    await expect_result(server, client, "first")
    await client.close()
    session = server.journal.calls()[0].session
    deleted = await bench.until(
        lambda: any(each.headers.get(SESSION) == session for each in server.journal.exchanges("DELETE")),
    )
    expect(
        deleted, "The client closed and left its session open.", missing=f"a DELETE with {SESSION}: {session}"
    )


@check(safety="A server may answer so.", transports="http", revisions=BEFORE_MODERN, after=DELETES)
async def delete_may_be_refused(bench: Bench) -> None:
    """The DELETE that ends a session gets 405. Calls and closing must succeed all the same."""
    server, client = await bench.meet("http/delete-405")
    await expect_result(server, client, "first")
    outcome = await attempt(client.close())
    if not await bench.glance(lambda: server.journal.exchanges("DELETE")):
        bench.skip("The client sends no DELETE.")
    expect(outcome is None, "Closing fails when DELETE gets 405.", actual=outcome, expected="no error")


@check(
    safety="A session that has expired, or a server that is gone, must not keep a client from closing.",
    each={"gets-404": {"status": 404}, "is-dropped": {"close": "reset"}},
    transports="http",
    revisions=BEFORE_MODERN,
    after=(DELETES, "lifecycle/close-leaves-nothing"),
)
async def closes_when_delete(bench: Bench, fault: dict[str, object]) -> None:
    """The DELETE that ends a session {each}. Closing must end, and leave no stream open."""
    server = bench.serve("http/plain")
    server.on(verb="DELETE", do=fault)
    client = await bench.connect(server)
    await expect_result(server, client, "first")
    await expect_clean_close(bench, client, "Its DELETE had failed.")
    if not await bench.glance(lambda: server.journal.exchanges("DELETE")):
        bench.skip("The client sends no DELETE.")
