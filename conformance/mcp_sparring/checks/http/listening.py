"""The GET stream and the POSTs of notifications, which 2026-07-28 does without."""

from itertools import pairwise
from statistics import median

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import expect
from mcp_sparring.bench.calls import expect_both_results, expect_result_or_error, works_or_fails
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring_mock import Exchange, MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN

NOTIFICATION_STATUS = Policy(
    "notification-status",
    "What becomes of a server that accepts a notification with another success than 202, as many do.",
    {"taken": "Calls work.", "error": "Connecting or a call fails."},
)
#: So many GETs, with less than this pause between them, are a loop.
_MANY, _NO_PAUSE = 30, 0.04


async def _listens(bench: Bench, fixture: str) -> tuple[MockServer, Client]:
    server, client = await bench.meet(f"http/{fixture}")
    listing = bench.start(client.list_tools())
    if not await bench.glance(lambda: server.journal.exchanges("GET")):
        bench.skip("The client opens no GET stream.")
    await bench.until(listing.done)
    if listing.done():
        listing.exception()
    return server, client


async def _expect_no_loop(bench: Bench, server: MockServer) -> None:
    def more() -> list[Exchange]:
        return server.journal.exchanges("GET")[len(gets) :]

    gets: list[Exchange] = []
    while len(gets) < _MANY:
        if not (new := await bench.until(more, 2 * _NO_PAUSE)):
            return
        gets += new
    pause = median(later.time - earlier.time for earlier, later in pairwise(gets))
    expect(
        pause >= _NO_PAUSE,
        f"{server.script.description} The client asks again without a pause.",
        expected="a pause before each attempt, or an end to them",
        actual=f"{len(gets)} GETs so far, {pause * 1000:.0f} ms apart",
        entry=gets[2],
    )


@check(
    safety="The GET stream is optional, and a server may end it at any time.",
    each=("405", "unanswered", "ends", "breaks"),
    transports="http",
    revisions=BEFORE_MODERN,
)
async def works_when_get(bench: Bench, how: str) -> None:
    """The GET stream is not to be had ({each}). Calls must work, and the client must not loop."""
    server, client = await _listens(bench, f"get-{how}")
    await expect_both_results(server, client)
    await _expect_no_loop(bench, server)


@check(
    safety="A reconnect loop with no pause floods a server that is already in trouble.",
    each=("404", "500", "html"),
    transports="http",
    revisions=BEFORE_MODERN,
)
async def stays_calm_when_get(bench: Bench, how: str) -> None:
    """A GET gets neither a stream nor 405 ({each}). A call must end, and the client must not loop."""
    server, client = await _listens(bench, f"get-{how}")
    await _expect_no_loop(bench, server)
    await expect_result_or_error(server, client)


@check(
    safety="Servers do answer so, and a caller must not be left waiting.",
    each=("204", "200", "500"),
    transports="http",
    revisions=BEFORE_MODERN,
)
async def goes_on_when_notification_gets(bench: Bench, status: str) -> None:
    """A notification gets HTTP {each} in place of 202. The first call must end, one way or the other."""
    await expect_result_or_error(*await bench.meet(f"http/notification-{status}"))


@check(
    safety="Web frameworks label an empty response as they like.",
    each={"json": "application/json", "event-stream": "text/event-stream", "text": "text/plain"},
    transports="http",
    revisions=BEFORE_MODERN,
)
async def takes_a_202_labelled(bench: Bench, media_type: str) -> None:
    """A notification gets 202 with no body, labelled as {each}. Calls must work."""
    server = bench.serve("http/plain")
    server.on("notifications/initialized", do={"headers": {"content-type": media_type}})
    await expect_both_results(server, await bench.connect(server))


@check(
    policy=NOTIFICATION_STATUS,
    each=("200", "204"),
    transports="http",
    revisions=BEFORE_MODERN,
    after=("http/goes-on-when-notification-gets-200", "http/goes-on-when-notification-gets-204"),
)
async def notification_gets(bench: Bench, status: str) -> str:
    """A notification gets HTTP {each} in place of 202."""
    return "taken" if await works_or_fails(bench, f"http/notification-{status}") else "error"
