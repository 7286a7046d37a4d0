"""Requests that one side gives up."""

import asyncio
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.asking import YES
from mcp_sparring.bench.assertions import attempt, expect, refused, require, same
from mcp_sparring.bench.calls import expect_text
from mcp_sparring.bench.cancelling import (
    CANCELLED,
    FROZEN,
    NEVER,
    SILENT_STREAM,
    expect_initialize_uncancelled,
    expect_told,
    notice_of,
)
from mcp_sparring.bench.endings import Failed, Unprovoked
from mcp_sparring.bench.leftovers import expect_clean_close
from mcp_sparring.bench.waits import ending, opening, pending_call, under_way
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import ALWAYS, ELICITATION, STREAMABLE
from mcp_sparring.clients.errors import ClientError
from mcp_sparring_mock import Message, MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN, MODERN

TAKES_NOTIFICATIONS = "messages/ignores-unknown-notifications"
RETURNS = "cancellation/cancelled-call-returns"
NO_HANG = "A caller that has given up must get control back."

_FEATURES = {"call_tool": "cancel", "list_tools": "cancel-listing", "connect": "cancel-connect"}

NOTICE = Policy(
    "cancel-notice",
    "Whether the server hears of a cancelled call over stdio and HTTP+SSE, before 2026-07-28 demands it.",
    {
        "sent": "It gets `notifications/cancelled`.",
        "disconnects": "The client ends the whole connection.",
        "none": "It goes on working.",
    },
)
AFTER_CANCEL = Policy(
    "connection-after-cancel",
    "What cancelling a call does to its connection.",
    {
        "usable": "The next call takes it.",
        "replaced": "The next call opens another.",
        "lost": "The next call fails.",
    },
    profiles={"dexto": "usable"},
)


async def _give_up(bench: Bench, client: Client, work: asyncio.Task[Any], op: str = "call_tool") -> object:
    bench.needs(_FEATURES[op])
    await client.cancel(op)
    return await ending(bench, work, f"`{op}` was cancelled")


async def _cancelled(bench: Bench, fixture: str = NEVER) -> tuple[MockServer, Client, Message]:
    server, client = await bench.meet(fixture)
    work, call = await pending_call(bench, server, client, "slow")
    if fixture == SILENT_STREAM:
        await bench.until(lambda: call.exchange and call.exchange.status)
        # The headers are sent. The client needs a moment to begin reading the stream.
        await bench.glance(work.done)
    outcome = await _give_up(bench, client, work)
    expect(
        refused(outcome),
        "A cancelled call with no reply was reported as a success.",
        actual=outcome,
        expected="an error",
        harm="wrong-result",
    )
    return server, client, call


async def _expect_cancel_told(bench: Bench, fixture: str) -> None:
    server, _, call = await _cancelled(bench, fixture)
    await expect_told(bench, server, call, "The caller cancelled a call")


@check(safety=NO_HANG, needs="cancel")
async def cancelled_call_returns(bench: Bench) -> None:
    """The server never answers, and the caller cancels. The call must end, and closing leave nothing."""
    _, client, _ = await _cancelled(bench)
    await expect_clean_close(bench, client, "A call had been cancelled.")


@check(safety=NO_HANG, needs="cancel", transports="http", after=RETURNS)
async def cancelled_stream_returns(bench: Bench) -> None:
    """A call's event stream stays silent, and the caller cancels. It must end, and closing leave nothing."""
    _, client, _ = await _cancelled(bench, SILENT_STREAM)
    await expect_clean_close(bench, client, "A call had been cancelled.")


@check(safety=NO_HANG, needs="cancel", transports="http", revisions=BEFORE_MODERN, after=RETURNS)
async def cancelled_call_returns_from_a_frozen_server(bench: Bench) -> None:
    """The server answers neither a call nor the POST that cancels it. The cancelled call must end."""
    await _cancelled(bench, FROZEN)


@check(safety="Giving up one call must not cost the others.", needs="cancel", after=RETURNS)
async def cancel_spares_other_calls(bench: Bench) -> None:
    """Of two pending calls the caller cancels the first. The second, and a later one, must get results."""
    server, client = await bench.meet("cancellation/answers-late")
    await client.list_tools()
    work, _ = await pending_call(bench, server, client, "slow")
    other = bench.start(attempt(client.call("work", {})))
    # A client may take its calls one at a time.
    await bench.glance(lambda: server.journal.calls("work") or other.done())
    await client.cancel(most=1)
    await ending(bench, work, "`call_tool` was cancelled")
    server.gate("work").open()
    expect_text(await other, "Done", "Cancelling one call ended another.")
    expect_text(await attempt(client.call("work", {})), "Done", "After a cancel, the next call fails.")


@check(safety=NO_HANG, needs="cancel", after=RETURNS)
async def cancelled_listing_returns(bench: Bench) -> None:
    """The server never lists its tools, and the caller cancels. That must end, and closing leave nothing."""
    server = bench.serve("cancellation/never-lists")
    client = bench.open(server)
    work = await opening(bench, client, lambda: server.journal.requests("tools/list"))
    await _give_up(bench, client, work, "list_tools" if client.connecting.done() else "connect")
    await expect_clean_close(bench, client, "A listing had been cancelled.")


@check(spec="cancel-stdio", needs="cancel", transports="stdio", after=RETURNS)
async def cancel_is_sent_over_stdio(bench: Bench) -> None:
    """The caller cancels a pending call. The client must send `notifications/cancelled` with its id."""
    await _expect_cancel_told(bench, NEVER)


@check(spec="sse-explicit-cancel", since=STREAMABLE, needs="cancel", transports="http", after=RETURNS)
async def cancel_is_sent_over_http(bench: Bench) -> None:
    """The caller cancels a call that has an event stream. The client should say so, not merely hang up."""
    await _expect_cancel_told(bench, SILENT_STREAM)


@check(
    safety="Closing the response is the only way to cancel. Left open, it holds a socket and a server.",
    needs="cancel",
    transports="http",
    since=MODERN,
    each={"before-its-headers": NEVER, "in-mid-stream": SILENT_STREAM},
    after=(RETURNS, "cancellation/cancel-closes-the-response-before-its-headers"),
)
async def cancel_closes_the_response(bench: Bench, fixture: str) -> None:
    """The caller cancels a call whose response is stalled {each}. The client must close that response."""
    await _expect_cancel_told(bench, fixture)


@check(policy=NOTICE, needs="cancel", transports=("stdio", "sse"), revisions=BEFORE_MODERN, after=RETURNS)
async def cancel_notice(bench: Bench) -> str:
    """The caller cancels a pending call."""
    server, _, call = await _cancelled(bench)
    return await bench.glance(lambda: notice_of(bench, server, call), 3) or "none"


@check(policy=AFTER_CANCEL, needs="cancel", after=RETURNS, revisions=BEFORE_MODERN)
async def connection_after_cancel(bench: Bench) -> str:
    """The caller cancels a pending call, and makes another."""
    server, client, call = await _cancelled(bench)
    if refused(await attempt(client.call("work", {}))):
        return "lost"
    return "usable" if server.journal.calls("work")[-1].session == call.session else "replaced"


@check(spec="cancel-valid-id", since=ALWAYS, after=RETURNS)
async def cancels_only_what_is_pending(bench: Bench) -> None:
    """One call is answered, and the next is cancelled if the caller can cancel. Then the client closes.

    It must cancel no other id.
    """
    server, client = await bench.meet(NEVER)
    await client.call("work", {})
    answered = call = require(server.journal.calls("work"), "the call reaches the server")[-1]
    if bench.has("cancel"):
        work, call = await pending_call(bench, server, client, "slow")
        await _give_up(bench, client, work)
    bench.met()
    await attempt(client.close())
    for notice in server.journal.received(CANCELLED):
        named = notice.params.get("requestId")
        asked = [r for r in server.journal.received() if r.kind == "request" and same(r.id, named)]
        expect(asked, "The client cancelled an id that it never used.", expected=repr(call.id), entry=notice)
        # A reply that was sent after the call began may not have been read yet.
        pending = notice.index < call.index or any(not r.reply or r.reply.index > call.index for r in asked)
        expect(
            pending and asked != [answered],
            "The client cancelled a request whose reply it had long had.",
            entry=notice,
            expected="a cancellation only of a pending call",
        )


@check(spec="cancel-not-init", since=ALWAYS, needs="cancel")
async def given_up_initialize_is_not_cancelled(bench: Bench) -> None:
    """`initialize` is never answered, and the caller gives up. The client must not cancel it."""
    server = bench.serve("cancellation/never-initializes")
    client = bench.open(server)
    work = await opening(bench, client, lambda: server.journal.requests("initialize"))
    await _give_up(bench, client, work, "list_tools" if client.connecting.done() else "connect")
    await expect_initialize_uncancelled(bench, server, client)


@check(spec="cancel-late", since=ALWAYS, needs="cancel", after=RETURNS)
async def reply_after_a_cancel_is_ignored(bench: Bench) -> None:
    """The reply to a cancelled call comes during the next call. That one should get its own result."""
    server, client, late = await _cancelled(bench, "cancellation/answers-late")
    try:
        following, _ = await pending_call(bench, server, client, "work")
    except (ClientError, Failed, Unprovoked):
        bench.skip("After a cancel the next call does not reach the server, even with no late reply.")
    server.gate("slow").open()
    await bench.glance(lambda: late.reply)
    server.gate("work").open()
    outcome = await attempt(following)
    expect_text(outcome, "Done", "A late reply upset the next call.", late.reply)


async def _works_despite(bench: Bench, fixture: str) -> None:
    _, client = await bench.meet(f"cancellation/{fixture}")
    for _ in range(2):
        expect_text(await client.call("work", {}), "Done", "A stray cancellation upset a call.")


@check(
    spec="cancel-invalid",
    since=ALWAYS,
    each={"unknown": "cancels-unknown-ids", "malformed": "cancels-malformed"},
    after=TAKES_NOTIFICATIONS,
)
async def ignores_cancellations_that_are(bench: Bench, fixture: str) -> None:
    """The server sends {each} cancellations during two calls. Both should get their results."""
    await _works_despite(bench, fixture)


@check(spec="cancel-invalid", since=ALWAYS, revisions=BEFORE_MODERN, after=TAKES_NOTIFICATIONS)
async def servers_cancellation_is_not_for_a_call(bench: Bench) -> None:
    """The server cancels an id that only the client has used. That names no request of its own."""
    await _works_despite(bench, "cancels-the-clients-id")


@check(spec="cancel-honour", since=ELICITATION, needs="elicitation")
async def withdrawn_question_gets_no_response(bench: Bench) -> None:
    """The server cancels a question that the user has not answered. The client should send no response.

    It may take no notice, and send the user's answer. It should not stop and send an error.
    """
    asked, may_answer = asyncio.Event(), asyncio.Event()

    async def user(_: object) -> dict[str, Any]:
        asked.set()
        await may_answer.wait()
        return YES

    server, client = await bench.meet("cancellation/withdraws-a-question", handlers={"elicitation": user})
    work = bench.start(client.call("work", {}))
    await under_way(bench, work, asked.is_set)
    server.gate("asked").open()
    await bench.reached(server.gate("withdrawn"), work)
    await bench.glance(server.journal.responses)
    early = server.journal.responses()
    may_answer.set()
    server.gate("withdrawn").open()
    await work
    if early:
        raise Failed(
            "The client stopped for the cancellation, and still sent a response.",
            entry=early[0],
            expected="no response",
        )
