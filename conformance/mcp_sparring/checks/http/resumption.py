"""Resuming a call's stream with `Last-Event-ID`."""

import re

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import expect, expect_equal, require
from mcp_sparring.bench.calls import expect_result, expect_result_or_error, expect_usable
from mcp_sparring.catalogue.checks import check
from mcp_sparring_mock import Exchange, MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN

RESUMES = "http/interrupted-stream-is-resumed"
_LAST_ID = "Last-Event-ID"
_STRANDED = "A call whose reply cannot come any more must not block its caller."
#: How much longer than before the second `retry` is, and how early a timer may fire. In seconds.
_LONGER, _SLACK = 0.3, 0.03


def _resumptions(server: MockServer) -> list[Exchange]:
    """The GETs that name an event of a call's stream. The mock's ids are `<stream>-<number>`."""
    posts = [call.exchange for call in server.journal.calls() if call.exchange]
    streams = {event_id.rpartition("-")[0] for post in posts for event_id in _event_ids(post)}
    gets = server.journal.exchanges("GET")
    return [get for get in gets if get.headers.get(_LAST_ID, "").rpartition("-")[0] in streams]


def _event_ids(exchange: Exchange) -> list[str]:
    return re.findall(r"^id: (.+)$", exchange.response_body.decode(), re.MULTILINE)


async def _pause_before_resuming(bench: Bench, server: MockServer, client: Client, tool: str) -> float:
    """Call a tool whose stream gets interrupted."""
    earlier = len(_resumptions(server))
    call = bench.start(expect_result(server, client, tool, "The reply on the resumed stream was lost."))
    await bench.until(lambda: call.done() or _resumptions(server)[earlier:])
    if not server.journal.calls(tool):
        await call
    post = require(server.journal.calls(tool)[0].exchange, "the call came over HTTP")
    gets = _resumptions(server)[earlier:]
    if not gets and call.done():
        call.exception()
    expect(
        gets,
        "The server ended a call's stream after an event with an id, and the client did not resume it.",
        expected=f"a GET with {_LAST_ID}: {' '.join(_event_ids(post)[-1:])}",
        entry=post,
    )
    await call
    # A busy mock notes the stream's end late. From the POST on, the pause is never too short.
    return gets[0].time - post.time


@check(spec="sse-reconnect", transports="http")
async def interrupted_stream_is_resumed(bench: Bench) -> None:
    """A call's stream gets an event id and ends. The client should reconnect, and so get the reply."""
    await _pause_before_resuming(bench, *await bench.meet("http/polled-stream"), "first")


@check(spec="sse-retry", transports="http", after=RESUMES)
async def waits_for_retry(bench: Bench) -> None:
    """The server sends `retry` and ends a call's stream. The client must wait that long to reconnect."""
    server, client = await bench.meet("http/polled-stream")
    # Longer than the client waits anyway, so that a fixed pause of its own does not pass.
    retry = round(await _pause_before_resuming(bench, server, client, "first") + _LONGER, 1)
    retry = min(retry, bench.patience / 2 + _LONGER)
    event = f"id: {{}}\nretry: {retry * 1000:.0f}\ndata: \n\n"
    server.on(
        "tools/call",
        do=["open", lambda call: [{"write": event.format(_event_ids(call.exchange)[-1])}], "interrupt"],
    )
    pause = await _pause_before_resuming(bench, server, client, "second")
    expect(
        pause >= retry - _SLACK,
        "The client reconnected before the time that `retry` gave.",
        expected=f"{retry * 1000:.0f} ms or more",
        actual=f"{pause * 1000:.0f} ms",
        entry=_resumptions(server)[-1],
    )


@check(spec="sse-last-event", transports="http", after=RESUMES)
async def resumes_from_the_last_event(bench: Bench) -> None:
    """A call's stream ends twice, each time after an event. Each GET should name the last id received."""
    server, client = await bench.meet("http/twice-interrupted-stream")
    call = bench.start(expect_result(server, client, "first", "The client did not resume it twice."))
    await bench.until(lambda: call.done() or any(get.status for get in _resumptions(server)))
    server.gate("resumed").open()
    await call
    before = require(server.journal.calls()[0].exchange, "the call came over HTTP")
    for get in _resumptions(server)[:2]:
        last = _event_ids(before)[-1]
        expect_equal(get.headers[_LAST_ID], last, "The client resumed from an older event.", entry=get)
        before = get


@check(
    safety=_STRANDED,
    each={"is-refused": "resumption-refused", "follows-a-break": "resumable-stream-breaks"},
    transports="http",
    after="http/survives-stream-without-reply",
    no_reply="evident",
    revisions=BEFORE_MODERN,
)
async def call_ends_when_resumption(bench: Bench, fixture: str) -> None:
    """A call's stream has an event id, and resumption {each}. That call must end, and the next must work."""
    server, client = await bench.meet(f"http/{fixture}")
    await expect_result_or_error(server, client)
    await expect_usable(server, client)
