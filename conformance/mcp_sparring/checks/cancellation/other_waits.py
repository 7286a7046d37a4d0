"""Time-outs for what is neither a call, a list of tools nor `initialize`."""

import asyncio
from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.endings import Failed, Hang
from mcp_sparring.bench.lists import offered_only
from mcp_sparring.bench.waits import ending, under_way
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import ALWAYS
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN, MODERN

TIMES_OUT, INITIALIZE = "cancellation/call-times-out", "cancellation/initialize-times-out"
NO_START = "A server that stalls keeps the application from starting, whatever time-out its user has set."
REPLY = ("request", "call")


@check(
    spec="timeout-set",
    since=ALWAYS,
    transports="stdio",
    needs="timeout",
    each={"prompt": "prompts/get", "resource": "resources/read"},
    after=TIMES_OUT,
)
async def request_times_out_for_a(bench: Bench, method: str) -> None:
    """The server never hands over a {each}. That should fail when the configured time-out is over."""
    bench.needs(key := method.partition("/")[0])
    server = bench.serve("messages/everyday")
    server.on(method, do="silence")
    client = await bench.connect(server, timeouts=dict.fromkeys(REPLY, bench.short_timeout()))
    if not (items := offered_only(await client.list(key))):
        bench.skip(f"The client lists no {key}.")
    item = items[0]
    use = (
        client.read_resource(str(item.uri))
        if key == "resources"
        else client.get_prompt(item.name, {"topic": "tea"})
    )
    await _expect_end(bench, bench.start(use), method)


async def _expect_end(bench: Bench, work: asyncio.Task[Any], what: str) -> None:
    try:
        await ending(bench, work, f"The time-out for {what} is over")
    except Hang as error:
        raise Failed(str(error), harm="hang", missing="an error for the caller") from None


async def _expect_start_ends(bench: Bench, server: MockServer, what: str) -> None:
    client = bench.open(server, timeouts=dict.fromkeys((*REPLY, "stream"), bench.short_timeout()))
    listing = bench.start(client.list_tools())
    await under_way(bench, listing, lambda: server.journal.events("rule"))
    bench.met()
    await _expect_end(bench, listing, what)


@check(safety=NO_START, transports="http", revisions=BEFORE_MODERN, needs="timeout", after=INITIALIZE)
async def initialized_times_out(bench: Bench) -> None:
    """Every time-out is short, and the POST of `notifications/initialized` gets no response.
    Connecting and the first list must end, either way.
    """
    server = bench.serve("lifecycle/plain")
    server.on("notifications/initialized", do="silence")
    await _expect_start_ends(bench, server, "the handshake")


@check(safety=NO_START, transports="sse", needs="timeout", after=INITIALIZE)
async def endpoint_times_out(bench: Bench) -> None:
    """Every time-out is short, and the stream opens but never names an endpoint. Connecting must end."""
    server = bench.serve("lifecycle/plain")
    server.on(verb="GET", do=["open", "silence"])
    await _expect_start_ends(bench, server, "the `endpoint` event")


@check(spec="timeout-set", transports="http", revisions=MODERN, needs="timeout", after=TIMES_OUT)
async def discovery_times_out(bench: Bench) -> None:
    """Every time-out is short, and no request gets a response, the first included. Connecting should end."""
    server = bench.serve("lifecycle/plain")
    server.on(verb="POST", do="silence")
    await _expect_start_ends(bench, server, "the first request")
