"""A call whose stream the server ends again and again, as one does that holds no connection for long."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect
from mcp_sparring.bench.calls import expect_result
from mcp_sparring.bench.waits import ending, under_way
from mcp_sparring.catalogue.checks import check
from mcp_sparring_mock.revisions import LEGACY

_RESUMES = "http/interrupted-stream-is-resumed"
#: More than clients allow for attempts that fail.
_ROUNDS = 8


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


@check(
    safety="The client polls for a result that nobody wants, for as long as the server has none.",
    each=("cancel", "close"),
    transports="http",
    revisions=LEGACY,
    after=(_RESUMES, "cancellation/cancelled-call-returns"),
)
async def stops_resuming_at_a(bench: Bench, how: str) -> None:
    """The client polls a call's stream, and its caller gives up with a {each}. The polling must stop.
    A close may wait for the call instead.
    """
    if how == "cancel":
        bench.needs("cancel")
    server, client = await bench.meet("http/long-polling")
    call = bench.start(client.call("first", {}))
    await under_way(bench, call, lambda: server.journal.events("stream"))

    def rounds() -> int:
        return len(server.journal.events("stream"))

    if how == "cancel":
        await client.cancel()
        await ending(bench, call, "The call was cancelled")
    else:
        closing = bench.start(attempt(client.close()))
        if not await bench.until(lambda: (closing.done() and call.done()) or rounds() > 4 * _ROUNDS):
            bench.skip("The close does not end the call.")
        if not (closing.done() and call.done()):
            return
    before = rounds()
    expect(
        not await bench.glance(lambda: rounds() > before + _ROUNDS),
        f"After the {how}, the client goes on resuming the call's stream.",
        entry=server.journal.exchanges("GET")[-1],
        expected="no further GET",
    )
