"""Resuming a stream with `Last-Event-ID`."""

import json
import math
import re
from itertools import pairwise

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import expect, expect_equal, require
from mcp_sparring.bench.calls import expect_result, expect_result_or_error, expect_usable
from mcp_sparring.catalogue.checks import check
from mcp_sparring_mock import Entry, Exchange, MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN, LEGACY

RESUMES, WAITS = "http/interrupted-stream-is-resumed", "http/waits-for-retry"
_LAST_ID = "Last-Event-ID"
_STRANDED = "A call whose reply cannot come any more must not block its caller."
#: How much longer than before the second `retry` is, and how early a timer may fire. In seconds.
_LONGER, _SLACK = 0.3, 0.03
#: So many GETs for a stream that has had its reply are a loop.
_MANY = 10
_SHORT = 0.02
_LOGGING: dict[str, object] = {"tools": {}, "logging": {}}
_LOG = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "Hello"}}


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


def _longer(bench: Bench, pause: float) -> float:
    """A `retry` beyond what the client waits anyway, so that a fixed pause of its own does not pass."""
    return min(round(pause, 1), bench.patience / 2) + _LONGER


def _expect_pause(pause: float, retry: float, get: Exchange) -> None:
    expect(
        pause >= retry - _SLACK,
        "The client reconnected before the time that `retry` gave.",
        expected=f"{retry * 1000:.0f} ms or more",
        actual=f"{pause * 1000:.0f} ms",
        entry=get,
    )


@check(spec="sse-reconnect", transports="http")
async def interrupted_stream_is_resumed(bench: Bench) -> None:
    """A call's stream gets an event id and ends. The client should reconnect, and so get the reply."""
    await _pause_before_resuming(bench, *await bench.meet("http/polled-stream"), "first")


@check(spec="sse-retry", transports="http", after=RESUMES)
async def waits_for_retry(bench: Bench) -> None:
    """The server sends `retry` and ends a call's stream. The client must wait that long to reconnect."""
    server, client = await bench.meet("http/polled-stream")
    retry = _longer(bench, await _pause_before_resuming(bench, server, client, "first"))
    event = f"id: {{}}\nretry: {retry * 1000:.0f}\ndata: \n\n"
    server.on(
        "tools/call",
        do=["open", lambda call: [{"write": event.format(_event_ids(call.exchange)[-1])}], "interrupt"],
    )
    pause = await _pause_before_resuming(bench, server, client, "second")
    _expect_pause(pause, retry, _resumptions(server)[-1])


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


@check(spec="sse-retry", transports="http", after=(WAITS, "http/resumes-from-the-last-event"))
async def waits_for_a_new_retry(bench: Bench) -> None:
    """A resumed stream brings a longer `retry`, and ends again. The client must wait that long."""
    server = bench.serve("http/polled-stream", capabilities=_LOGGING)
    client = await bench.connect(server)
    retry = _longer(bench, await _pause_before_resuming(bench, server, client, "first"))
    log = {"notify": {key: _LOG[key] for key in ("method", "params")}}
    longer = {"write": f"retry: {retry * 1000:.0f}\n"}
    server.on("tools/call", do=["open", "interrupt", {"gate": "resumed"}, longer, log, "interrupt"])
    earlier = len(_resumptions(server))
    call = bench.start(expect_result(server, client, "second", "The client did not resume it twice."))
    await bench.until(lambda: call.done() or any(get.status for get in _resumptions(server)[earlier:]))
    server.gate("resumed").open()
    await call
    for before, get in pairwise(_resumptions(server)[earlier : earlier + 2]):
        _expect_pause(get.time - before.time, retry, get)


@check(
    safety="Each call would leave behind a loop that polls the server.",
    transports="http",
    revisions=LEGACY,
    after=RESUMES,
)
async def stops_resuming_after_the_reply(bench: Bench) -> None:
    """A resumed stream, and then one that was never interrupted, each bring a reply and end.

    The client must not poll them for ever.
    """
    server, client = await bench.meet("http/polled-stream")
    await _pause_before_resuming(bench, server, client, "first")
    server.on("tools/call", do="open")
    await expect_result(server, client, "second")
    seen = 0
    while seen < _MANY and await bench.glance(lambda: len(_resumptions(server)) > seen):  # noqa: B023
        seen = len(_resumptions(server))
    expect(
        seen < _MANY,
        "The client keeps resuming a stream that has had its reply.",
        actual=f"{seen} GETs",
        expected="no GET once the reply has come",
        entry=next(reversed(bench.journal.exchanges("GET")), None),
    )


def _poll(event_id: str, retry: float) -> list[dict[str, str]]:
    """Actions that end the GET stream after one event."""
    event = f"id: {event_id}\nretry: {retry * 1000:.0f}\ndata: {json.dumps(_LOG)}\n\n"
    return [{"write": event}, {"close": "stream"}]


def _streams(server: MockServer) -> list[Exchange]:
    return [get for get in server.journal.exchanges("GET") if get.status == 200]


async def _listens_on(bench: Bench, server: MockServer, event_id: str) -> Exchange | None:
    """The GET that names the event. A client may have other streams beside it."""
    await (await bench.connect(server)).list_tools()
    if not await bench.glance(lambda: _streams(server)):
        bench.skip("The client opens no GET stream.")
    return await bench.until(
        lambda: next(
            (x for x in server.journal.exchanges("GET") if x.headers.get(_LAST_ID) == event_id), None
        )
    )


@check(spec="sse-last-event", transports="http")
async def listening_is_resumed(bench: Bench) -> None:
    """The GET stream gets an event id and `retry`, and ends. A GET that follows should name that id."""
    server = bench.serve("http/plain", capabilities=_LOGGING)
    server.on(event="stream", nth=1, do=_poll("heard-1", _SHORT))
    if await _listens_on(bench, server, "heard-1"):
        return
    first, *others = _streams(server)
    for get in (get for get in others if get.time > (first.ended or math.inf)):
        message = "The client opens its GET stream anew, and so loses what was sent meanwhile."
        expect(False, message, expected=f"{_LAST_ID}: heard-1", entry=get)
    bench.skip("The client does not open its GET stream again.")


@check(spec="sse-retry", transports="http", after=WAITS)
async def listening_waits_for_retry(bench: Bench) -> None:
    """The GET stream gets `retry`, and ends. A client that resumes it must wait that long."""
    server, retry = bench.serve("http/plain", capabilities=_LOGGING), 0.0

    def poll_slowly(stream: Entry) -> list[dict[str, str]]:
        nonlocal retry
        retry = _longer(bench, stream.time - _streams(server)[0].time)
        return _poll("heard-2", retry)

    server.on(event="stream", nth=1, do=_poll("heard-1", _SHORT))
    server.on(event="stream", nth=2, do=poll_slowly)
    if not (get := await _listens_on(bench, server, "heard-2")):
        bench.skip("The client does not resume its GET stream.")
    before = next(stream for stream in _streams(server) if "heard-2" in _event_ids(stream))
    _expect_pause(get.time - before.time, retry, get)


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
