"""A time-out is for a request, and must not touch a connection on which nothing is pending."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, refused
from mcp_sparring.bench.calls import expect_text
from mcp_sparring.bench.cancelling import CANCELLED
from mcp_sparring.bench.endings import Spoiled
from mcp_sparring.bench.managing import PLAIN
from mcp_sparring.catalogue.checks import check

#: How many times its time-out the client is left alone.
_IDLE = 1.5


@check(safety="The connection is lost whenever its user takes a break.", needs="timeout")
async def idle_connection_outlives_the_timeout(bench: Bench) -> None:
    """A call succeeds, and the client is then idle for longer than its request time-out.
    The next call must work, a GET stream must be open still or again, and nothing may be cancelled.
    """
    seconds = bench.short_timeout()
    server, client = await bench.meet(PLAIN, timeouts={"request": seconds, "call": seconds})

    def listens() -> bool:
        return any(get.ended is None for get in server.journal.exchanges("GET"))

    if refused(await attempt(client.call("work", {}))) or bench.scene.timeouts_fired:
        raise Spoiled("The time-out fired before the first call had its result.")
    listened, before = listens(), len(server.journal.received(CANCELLED))
    await bench.sleep(_IDLE * seconds)
    for notice in server.journal.received(CANCELLED)[before:]:
        message = "The timer of a request fired after its reply had come, and cancelled it."
        expect(False, message, entry=notice, expected="no cancellation")
    outcome = await attempt(client.call("work", {}))
    if refused(outcome) and bench.scene.timeouts_fired and listens() == listened:
        raise Spoiled("The time-out fired during the second call.")
    expect_text(outcome, "Done", "The time-out ended a connection on which nothing was pending.")
    if listened and not server.journal.exchanges("DELETE"):
        expect(await bench.until(listens), "The request time-out ended the GET stream.", missing="a new GET")
