"""A call whose stream the server ends again and again, as one does that holds no connection for long."""

import asyncio
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect
from mcp_sparring.bench.calls import expect_result
from mcp_sparring.bench.waits import ending, under_way
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import LEGACY

_RESUMES = "http/interrupted-stream-is-resumed"
#: More than clients allow for attempts that fail.
_ROUNDS = 8

AFTER_A_CANCEL = Policy(
    "polling-after-a-cancel",
    "Whether a client still polls the stream of a cancelled call, on which the specification is silent.",
    {"stops": "It sends no further GET.", "goes-on": "It polls for as long as the server sends events."},
)


@check(
    safety="A long call is lost, because attempts that succeeded are counted as failures.",
    transports="http",
    revisions=LEGACY,
    after=_RESUMES,
)
async def resumes_as_long_as_events_come(bench: Bench) -> None:
    """A call's stream is resumed eight times, and brings an event each time. The reply must arrive."""
    server = bench.serve("http/long-polling")
    server.on(event="stream", after=_ROUNDS - 1, do={"gate": "last"}, optional=True)
    client = await bench.connect(server)
    call = bench.start(expect_result(server, client, "first", "The client gave up a stream that was alive."))
    await bench.until(lambda: call.done() or server.gate("last").arrivals)
    server.gate("done").open()
    await call


@check(
    safety="Event ids count for one stream. With another's id, a call never gets its reply.",
    transports="http",
    revisions=LEGACY,
    after=_RESUMES,
)
async def resumes_two_streams_at_once(bench: Bench) -> None:
    """The streams of two pending calls get event ids, and both end. Each call must get its own reply."""
    server = bench.serve("http/plain", http={"resumable": True, "retry_ms": 20})
    server.on("tools/call", do=["open", {"gate": "both"}, "interrupt"])
    client = await bench.connect(server)
    await client.list_tools()
    calls = [bench.start(expect_result(server, client, tool)) for tool in ("first", "second")]
    await bench.reached(gate := server.gate("both"), *calls)
    if not await bench.glance(lambda: gate.arrivals == len(calls), 2):
        bench.skip("The client makes one call at a time.")
    gate.open()
    for call in calls:
        await call


async def _polling(bench: Bench) -> tuple[MockServer, Client, asyncio.Task[Any]]:
    server, client = await bench.meet("http/long-polling")
    call = bench.start(client.call("first", {}))
    await under_way(bench, call, lambda: server.journal.events("stream"))
    return server, client, call


async def _polls_on(bench: Bench, server: MockServer) -> bool:
    """Each round has a glance of its own, so a busy machine does not pass for a client that has stopped."""

    async def comes_again() -> object:
        before = len(server.journal.events("stream"))
        return await bench.glance(lambda: server.journal.events("stream")[before:])

    for _ in range(_ROUNDS):
        if not await comes_again():
            return False
    return True


@check(
    policy=AFTER_A_CANCEL,
    transports="http",
    revisions=LEGACY,
    needs="cancel",
    after=(_RESUMES, "cancellation/cancelled-call-returns"),
)
async def polling_after_a_cancel(bench: Bench) -> str:
    """The client polls a call's stream, and its caller cancels. The server takes no notice, as it may."""
    server, client, call = await _polling(bench)
    await client.cancel()
    await ending(bench, call, "The call was cancelled")
    return "goes-on" if await _polls_on(bench, server) else "stops"


@check(
    safety="A closed client polls for a result that nobody wants, for as long as the server has none.",
    transports="http",
    revisions=LEGACY,
    after=_RESUMES,
)
async def stops_resuming_at_a_close(bench: Bench) -> None:
    """The client polls a call's stream, and is closed. It must stop, unless the close waits for the call."""
    server, client, call = await _polling(bench)
    closing = bench.start(attempt(client.close()))

    def is_over() -> bool:
        return closing.done() and call.done()

    if not await bench.until(lambda: is_over() or len(server.journal.events("stream")) > 4 * _ROUNDS):
        bench.skip("The close does not end the call.")
    if is_over():
        expect(
            not await _polls_on(bench, server),
            "After the close, the client goes on resuming the call's stream.",
            entry=server.journal.exchanges("GET")[-1],
            expected="no further GET",
        )
