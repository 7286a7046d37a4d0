"""The GET stream and the POSTs of notifications, which 2026-07-28 does without."""

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import expect
from mcp_sparring.bench.calls import (
    expect_both_results,
    expect_result,
    expect_result_or_error,
    works_or_fails,
)
from mcp_sparring.bench.loops import expect_no_loop
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN

NOTIFICATION_STATUS = Policy(
    "notification-status",
    "What becomes of a server that accepts a notification with another success than 202, as many do.",
    {"taken": "Calls work.", "error": "Connecting or a call fails."},
)


async def _listens(bench: Bench, fixture: str) -> tuple[MockServer, Client]:
    server = bench.serve(f"http/{fixture}")
    return server, await _listening(bench, server)


async def _listening(bench: Bench, server: MockServer) -> Client:
    client = await bench.connect(server)
    listing = bench.start(client.list_tools())
    if not await bench.glance(lambda: server.journal.exchanges("GET")):
        bench.skip("The client opens no GET stream.")
    await bench.until(listing.done)
    if listing.done():
        listing.exception()
    return client


async def _expect_no_loop(bench: Bench, server: MockServer) -> None:
    await expect_no_loop(bench, lambda: server.journal.exchanges("GET"), server.script.description)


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
    safety="The GET stream is optional, and many servers refuse it with another status than 405.",
    each=("400", "404"),
    transports="http",
    revisions=BEFORE_MODERN,
    after="http/works-when-get-405",
)
async def calls_outlive_a_get_with(bench: Bench, status: str) -> None:
    """Each GET gets HTTP {each}, and no session has expired. Calls must work all the same."""
    # In a session, a 404 would mean its end.
    server = bench.serve("http/no-session" if status == "404" else "http/plain")
    server.on(verb="GET", do={"status": int(status)})
    client = await _listening(bench, server)
    await _expect_no_loop(bench, server)
    await expect_both_results(server, client)


@check(
    safety="Proxies cut idle streams. From then on the caller hears nothing that the server starts.",
    each={"ends": "stream", "breaks": "connection"},
    transports="http",
    revisions=BEFORE_MODERN,
    needs="notifications",
    after=("http/works-when-get-ends", "http/works-when-get-breaks"),
)
async def listens_again_when_the_stream(bench: Bench, how: str) -> None:
    """The GET stream has a short `retry` and no event ids, and {each} once.
    A client that has listened must open another, at the latest with its next call.
    """
    server = bench.serve("http/plain")
    server.on(event="stream", nth=1, do=[{"write": "retry: 20\n\n"}, {"gate": "idle"}, {"close": how}])
    client = await _listening(bench, server)
    await expect_result(server, client, "first")
    await bench.reached(gate := server.gate("idle"))
    gate.open()
    lost = server.journal.exchanges("GET")[0]
    await bench.until(lambda: lost.ended)
    await expect_result(server, client, "second")
    expect(
        await bench.until(lambda: server.journal.exchanges("GET")[1:]),
        "The client lost its GET stream, and goes on without one.",
        entry=lost,
        missing="a new GET",
    )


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
    each=("200", "200-with-no-body", "204"),
    transports="http",
    revisions=BEFORE_MODERN,
    after=("http/goes-on-when-notification-gets-200", "http/goes-on-when-notification-gets-204"),
)
async def notification_gets(bench: Bench, status: str) -> str:
    """A notification gets HTTP {each} in place of 202."""
    return "taken" if await works_or_fails(bench, f"http/notification-{status}") else "error"
