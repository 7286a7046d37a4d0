"""A start that fails or is given up half way, while the server stays up."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt
from mcp_sparring.bench.cancelling import CANCELLED
from mcp_sparring.bench.leftovers import expect_clean_close
from mcp_sparring.bench.managing import CLOSES, NO_LEAK, PLAIN, REFUSES
from mcp_sparring.bench.waits import ending, opening, under_way
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import OVER_HTTP
from mcp_sparring_mock.revisions import BEFORE_MODERN


@check(safety=NO_LEAK, after=CLOSES)
async def failed_connect_leaves_nothing(bench: Bench) -> None:
    """The server answers the handshake with an error and stays up. Closing must leave nothing."""
    _, client = await bench.meet(REFUSES)
    await attempt(client.list_tools())
    await expect_clean_close(bench, client, "The handshake had failed.")


@check(
    safety=NO_LEAK,
    revisions=BEFORE_MODERN,
    each={
        "an-unknown-version": ("initialize", {"merge": {"protocolVersion": "1999-01-01"}}),
        "an-invalid-result": ("initialize", {"result": {"capabilities": "all"}}),
        "a-refused-list": ("tools/list", "error"),
    },
    after="lifecycle/failed-connect-leaves-nothing",
)
async def failed_connect_leaves_nothing_after(bench: Bench, fault: tuple[str, object]) -> None:
    """The server stays up, but the client's start meets {each}. Closing must leave nothing."""
    await _expect_clean_after(bench, *fault)


@check(
    safety=NO_LEAK,
    transports=OVER_HTTP,
    revisions=BEFORE_MODERN,
    after="lifecycle/failed-connect-leaves-nothing",
)
async def failed_connect_leaves_nothing_at_its_last_step(bench: Bench) -> None:
    """The POST of `notifications/initialized` gets HTTP 500. Closing must leave nothing."""
    await _expect_clean_after(bench, "notifications/initialized", {"status": 500})


async def _expect_clean_after(bench: Bench, method: str, fault: object) -> None:
    server = bench.serve(PLAIN)
    server.on(method, do=fault)
    client = bench.open(server)
    listing = bench.start(attempt(client.list_tools()))
    await under_way(bench, listing, lambda: server.journal.events("rule"))
    bench.met()
    # Whether the start ends by itself is judged elsewhere.
    await bench.glance(listing.done)
    await expect_clean_close(bench, client, f"`{method}` had failed.")


@check(safety=NO_LEAK, needs="cancel-connect", after=(CLOSES, "cancellation/cancelled-call-returns"))
async def failed_connect_leaves_nothing_if_cancelled(bench: Bench) -> None:
    """The server holds the handshake, and the caller cancels. That must end, and closing leave nothing."""
    server = bench.serve("lifecycle/holds-the-first-request")
    # A client may wait a while for the response to its notice.
    server.on(CANCELLED, do="reply", optional=True)
    client = bench.open(server)
    work = await opening(bench, client, lambda: server.gate("held").arrivals)
    bench.met()
    op = "list_tools" if client.connecting.done() else "connect"
    if op == "list_tools":
        bench.needs("cancel-listing")
    await client.cancel(op)
    await ending(bench, work, f"`{op}` was cancelled")
    server.gate("held").open()
    await expect_clean_close(bench, client, "Connecting had been cancelled.")
