"""Requests that outlast a time-out."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, refused, shown
from mcp_sparring.bench.calls import expect_text
from mcp_sparring.bench.cancelling import (
    FROZEN,
    NEVER,
    SILENT_STREAM,
    expect_initialize_uncancelled,
    expect_told,
)
from mcp_sparring.bench.endings import Failed, Hang, Unprovoked
from mcp_sparring.bench.leftovers import expect_clean_close
from mcp_sparring.bench.lists import offered_only
from mcp_sparring.bench.waits import ending, hold_handshakes, opening, pending_call, under_way
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.catalogue.revisions import ALWAYS, OVER_HTTP, STREAMABLE
from mcp_sparring.clients.errors import ClientError
from mcp_sparring_mock import Message, MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN

HELD = "cancellation/held-stream"
TIMES_OUT = "cancellation/call-times-out"
#: The settings that bound a reply. Which one a client uses for which request is a policy.
REPLY = ("request", "call")
#: Some clients take whole seconds.
ROUNDING = 1
#: How many times its limit a call is kept alive with progress.
PROGRESS_FACTOR = 6
KEPT_ALIVE_FACTOR = 10
#: In units of the patience, the longest default time-out that is waited for.
WAITED_FOR = 4


def _setting(name: str, what: str, **profiles: str) -> Policy:
    values = {"enforced": "The wait ends with an error.", "ignored": "The client waits on."}
    return Policy(f"{name}-timeout", f"Whether the {name} time-out alone bounds {what}.", values, profiles)


REQUEST = _setting("request", "the wait for a list of tools", swarms="enforced")
CALL = _setting("call", "the wait for a tool's result", swarms="enforced", dexto="enforced")
STREAM = _setting("stream", "silence on an event stream", swarms="enforced")
APART = Policy(
    "call-and-request-timeouts",
    "Whether a call may take longer than the request time-out, if its own time-out allows that.",
    {"separate": "It may.", "shorter-wins": "The request time-out ends it."},
    profiles={"swarms": "separate"},
)
UNDER_PROGRESS = Policy(
    "timeout-under-progress",
    "Whether progress restarts a call's time-out. It may, up to a maximum that the client chooses.",
    {"enforced": "The call ends at its time-out.", "extended": "Progress keeps it alive."},
)
WHILE_DOWN = Policy(
    "direct-call-while-down",
    "What becomes of a direct call to a server that is absent, starting or restarting.",
    {"refused": "It fails at once.", "waits": "It waits for the server.", "served": "It gets a result."},
    profiles={"dexto": "refused"},
)


@dataclass
class Stalled:
    """A request that the server has, and that a time-out of `seconds` should end."""

    server: MockServer
    client: Client
    work: asyncio.Task[Any]
    request: Message
    seconds: float


async def _stall(
    bench: Bench,
    server: MockServer,
    method: str = "tools/call",
    settings: Sequence[str] = REPLY,
    **params: Any,
) -> Stalled:
    seconds, fired = bench.short_timeout(), bench.scene.timeouts_fired
    client = bench.open(server, timeouts=dict.fromkeys(settings, seconds))
    work = bench.start(client.call("slow", {}, **params) if method == "tools/call" else client.list_tools())
    try:
        requests = await under_way(bench, work, lambda: server.journal.requests(method))
    except ClientError:
        if bench.scene.timeouts_fired > fired:
            raise Unprovoked(f"The time-out fired before the server had {method}.") from None
        raise
    return Stalled(server, client, work, requests[0], seconds)


async def _timed_out(bench: Bench, fixture: str, method: str = "tools/call") -> Stalled:
    if not (method == "tools/call" and bench.has("call-timeout")):
        bench.needs("timeout")
    stalled = await _stall(bench, bench.serve(fixture), method)
    try:
        outcome = await ending(
            bench, stalled.work, f"The time-out of {stalled.seconds} s for {method} is over"
        )
    except Hang as error:
        raise Failed(
            str(error), entry=stalled.request, harm="hang", missing="an error for the caller"
        ) from None
    empty = isinstance(outcome, list) and not offered_only(outcome)
    expect(
        refused(outcome) or empty,
        f"{method} got no reply, yet it succeeded.",
        actual=outcome,
        expected="an error",
        harm="wrong-result",
    )
    return stalled


@check(spec="timeout-set", since=ALWAYS, transports="stdio", needs="default-timeout", after=TIMES_OUT)
async def has_a_default_timeout(bench: Bench) -> None:
    """The caller sets no time-out, and the server never answers a call. The call should end all the same.

    A default of more than four times `--patience` is not waited for.
    """
    default = bench.declaration.default_timeout
    if default and default > WAITED_FOR * bench.patience:
        bench.skip(f"The client's default time-out is {default:g} s, which is too long to wait for.")
    server, client = await bench.meet(NEVER, timeouts={"request": None})
    with bench.allowing(default or 0):
        work, call = await pending_call(bench, server, client, "slow")
        try:
            await ending(bench, work, "The server never answered")
        except Hang:
            own = f"Its default time-out of {default:g} s did not fire" if default else "It has no time-out"
            message = f"{own}, so a caller that sets none waits for ever for a reply that never comes."
            raise Failed(message, expected="an error", actual="no outcome", entry=call, harm="hang") from None


@check(spec="timeout-set", since=ALWAYS)
async def call_times_out(bench: Bench) -> None:
    """The server never answers a call. The call should fail when the configured time-out is over."""
    await _timed_out(bench, NEVER)


@check(spec="timeout-set", since=ALWAYS)
async def listing_times_out(bench: Bench) -> None:
    """The server never lists its tools. The listing should end when the configured time-out is over."""
    await _timed_out(bench, "cancellation/never-lists", "tools/list")


@check(spec="timeout-set", since=STREAMABLE, transports="http", after=TIMES_OUT)
async def stalled_body_times_out(bench: Bench) -> None:
    """A call's JSON body begins, and never goes on. The call should fail when its time-out is over."""
    await _timed_out(bench, "cancellation/stalls-in-the-body")


@check(spec="timeout-set", since=STREAMABLE, transports="http", revisions=BEFORE_MODERN, after=TIMES_OUT)
async def frozen_server_times_out(bench: Bench) -> None:
    """The server answers neither a call nor the POST that cancels it. The call should still time out."""
    await _timed_out(bench, FROZEN)


@check(spec="timeout-set", since=ALWAYS, transports=OVER_HTTP, needs="timeout", after=TIMES_OUT)
async def kept_alive_call_times_out(bench: Bench) -> None:
    """A call's stream gets comments, which are no progress, for ten times its time-out. It should fail."""
    server = bench.serve(tools=["slow"])
    comment = {"write": ": alive\n\n", "delay": bench.short_timeout() / 4}
    server.on("tools/call", do=[comment] * 4 * KEPT_ALIVE_FACTOR)
    outcome = await attempt((await _stall(bench, server)).work)
    expect(refused(outcome), "A keep-alive restarts the time-out.", actual=outcome, expected="an error")


@check(spec="timeout-set", since=ALWAYS, revisions=BEFORE_MODERN)
async def initialize_times_out(bench: Bench) -> None:
    """The server never answers `initialize`. Connecting should end when the configured time-out is over."""
    await _timed_out(bench, "cancellation/never-initializes", "initialize")


@check(
    spec="cancel-not-init",
    since=ALWAYS,
    after=("cancellation/initialize-times-out", "cancellation/given-up-initialize-is-not-cancelled"),
)
async def timed_out_initialize_is_not_cancelled(bench: Bench) -> None:
    """`initialize` times out. The client must send no cancellation for it."""
    stalled = await _timed_out(bench, "cancellation/never-initializes", "initialize")
    await expect_initialize_uncancelled(bench, stalled.server, stalled.client)


@check(spec="timeout-cancel", since=STREAMABLE, after=TIMES_OUT)
async def timeout_is_told_to_the_server(bench: Bench) -> None:
    """A call times out. The client should cancel it: by a notification, or by closing a modern response."""
    stalled = await _timed_out(bench, SILENT_STREAM)
    await expect_told(bench, stalled.server, stalled.request, "A call timed out")


@check(
    safety="Each time-out would cost the application a process or a socket.",
    after=(TIMES_OUT, "cancellation/initialize-times-out"),
    each={
        "call": (SILENT_STREAM, "tools/call"),
        "handshake": ("cancellation/never-initializes", "initialize"),
    },
)
async def close_is_clean_after_a_timed_out(bench: Bench, stall: tuple[str, str]) -> None:
    """A {each} times out, and the server stays up. Closing must leave nothing."""
    if bench.modern and stall[1] == "initialize":
        bench.skip(f"{bench.revision} has no handshake.")
    stalled = await _timed_out(bench, *stall)
    await expect_clean_close(bench, stalled.client, f"{stall[1]} had timed out.")


@check(policy=UNDER_PROGRESS, needs=("timeout", "progress"), transports="stdio", after=TIMES_OUT)
async def timeout_under_progress(bench: Bench) -> str:
    """A call gets progress every 0.05 s, for six times its time-out."""
    server = bench.serve(tools=["slow"])
    steps = range(1, round(PROGRESS_FACTOR * bench.short_timeout() / 0.05))
    server.on("tools/call", do=[{"progress": step, "delay": 0.05} for step in steps], optional=True)
    stalled = await _stall(bench, server, progress="slow")
    return "enforced" if refused(await attempt(stalled.work)) else "extended"


@check(safety="One slow call must not cost all later ones.", after=TIMES_OUT)
async def next_call_works_after_a_timeout(bench: Bench) -> None:
    """The server never answers one call, which times out. The next call must get its result."""
    stalled = await _timed_out(bench, NEVER)
    outcome = await attempt(stalled.client.call("work", {}))
    expect_text(outcome, "Done", "A time-out took the connection with it.")


@check(spec="cancel-late", since=ALWAYS, transports=("stdio", "sse"), after=TIMES_OUT)
async def reply_after_a_timeout_is_ignored(bench: Bench) -> None:
    """The reply to a call comes after its time-out. A later call should get its own result."""
    stalled = await _timed_out(bench, "cancellation/answers-late")
    stalled.server.gate("work").open()
    if refused(await attempt(stalled.client.call("work", {}))):
        bench.skip("After a time-out the next call fails, even with no late reply.")
    stalled.server.gate("slow").open()
    await bench.glance(lambda: stalled.request.reply)
    outcome = await attempt(stalled.client.call("work", {}))
    expect_text(outcome, "Done", "A late reply upset the calls after it.")


@check(
    safety="A server that has stalled must not keep the application from shutting down.",
    needs="timeout",
    transports="http",
    revisions=BEFORE_MODERN,
)
async def close_outlasts_an_unanswered_delete(bench: Bench) -> None:
    """Every time-out is short, and the DELETE that ends the session is never answered. Closing must end."""
    server = bench.serve("cancellation/never-ends-the-session")
    stalled = await _stall(bench, server, settings=(*REPLY, "stream"))
    await attempt(stalled.work)
    await attempt(stalled.client.close())
    if not server.journal.exchanges("DELETE"):
        bench.skip("The client sends no DELETE.")


async def _ends_unaided(bench: Bench, fixture: str, method: str, setting: str) -> bool:
    """Whether that setting alone ends the wait. If not, the server answers after all."""
    server = bench.serve(fixture)
    stalled = await _stall(bench, server, method, [setting])
    ended = await bench.until(stalled.work.done, max(stalled.seconds, ROUNDING)) or await bench.glance(
        stalled.work.done
    )
    server.gate("held").open()
    outcome = await ending(bench, stalled.work, f"The {setting} time-out is over and the server has answered")
    return bool(ended) or refused(outcome)


@check(policy=REQUEST, needs="timeout", transports="http", revisions=BEFORE_MODERN)
async def request_timeout(bench: Bench) -> str:
    """Only the request time-out is short, and the server holds its list of tools."""
    return (
        "enforced"
        if await _ends_unaided(bench, "lifecycle/holds-the-list", "tools/list", "request")
        else "ignored"
    )


@check(policy=CALL, needs="call-timeout", transports=("stdio", "http"), revisions=BEFORE_MODERN)
async def call_timeout(bench: Bench) -> str:
    """Only the call time-out is short, and the server holds a call."""
    return "enforced" if await _ends_unaided(bench, HELD, "tools/call", "call") else "ignored"


@check(policy=STREAM, needs="stream-timeout", transports=("http", "sse"))
async def stream_timeout(bench: Bench) -> str:
    """Only the stream time-out is short, and the stream that owes a call's reply stays silent."""
    return "enforced" if await _ends_unaided(bench, HELD, "tools/call", "stream") else "ignored"


@check(policy=APART, needs=("timeout", "call-timeout"), transports="http", revisions=BEFORE_MODERN)
async def call_and_request_timeouts(bench: Bench) -> str:
    """Only the request time-out is short, and a call takes longer than that."""
    return "shorter-wins" if await _ends_unaided(bench, HELD, "tools/call", "request") else "separate"


@check(
    policy=WHILE_DOWN,
    needs="direct-call",
    transports="stdio",
    revisions=BEFORE_MODERN,
    each={"absent": "remove", "starting": "connect", "restarting": "restart"},
)
async def direct_call_to_a_server_that_is(bench: Bench, cause: Any) -> Trait:
    """The caller names a server that is {each}, and one of its tools."""
    server = bench.serve("lifecycle/plain")
    if cause == "connect":
        gate, client = hold_handshakes(bench, server), bench.open(server)
        await opening(bench, client, lambda: gate.arrivals)
    else:
        bench.needs("restart" if cause == "restart" else "add-remove")
        client = await bench.connect(server)
        await client.list_tools()
        gate, change = hold_handshakes(bench, server), bench.start(client.manage(cause, server.name))
        await (bench.reached(gate, change) if cause == "restart" else change)
    call = bench.start(client.call_tool("work", {}, now=True, server=server.name))
    if not await bench.glance(call.done):
        return Trait("waits")
    outcome = await attempt(call)
    return Trait("refused" if refused(outcome) else "served", f"The caller got {shown(outcome)}")
