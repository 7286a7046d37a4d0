"""Calls that meet an error status, wrong content or a broken connection."""

from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect, require
from mcp_sparring.bench.calls import ended, expect_result, expect_result_or_error, expect_usable, is_result
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.waits import under_way
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import OVER_HTTP
from mcp_sparring_mock.revisions import BEFORE_MODERN, MODERN

SURVIVES_500, SURVIVES_END = "http/survives-status-500", "http/survives-stream-without-reply"
_ONE_CALL = "A call that never ends blocks its caller, and one failed request must not cost all later ones."
_MANY_CALLS = 12
_STRAY = "A message that belongs to no call must neither reach a caller nor block one."


async def _survives(bench: Bench, fault: str) -> None:
    server, client = await bench.meet(f"http/{fault}")
    await expect_result_or_error(server, client)
    await expect_usable(server, client)


@check(safety=_ONE_CALL, transports="http", no_reply="evident")
async def survives_status_500(bench: Bench) -> None:
    """The POST of one call gets HTTP 500. That call must end, and the next must work."""
    await _survives(bench, "status-500")


@check(safety=_ONE_CALL, transports="sse", no_reply="evident")
async def survives_status_500_over_sse(bench: Bench) -> None:
    """The POST of one call gets HTTP 500, and the stream stays open. That call and the next must end."""
    server, client = await bench.meet("http/status-500")
    await expect_result_or_error(server, client)
    await expect_result_or_error(server, client, "second")


@check(
    safety=_ONE_CALL,
    each=("html-error-page", "status-429", "status-403", "error-without-id"),
    transports="http",
    after=SURVIVES_500,
    no_reply="evident",
)
async def survives(bench: Bench, fault: str) -> None:
    """The POST of one call is refused ({each}). That call must end, and the next must work."""
    await _survives(bench, fault)


@check(safety=_ONE_CALL, transports="http", after=SURVIVES_500, no_reply="evident")
async def survives_status_with_an_error(bench: Bench) -> None:
    """Calls get a JSON-RPC error with HTTP 400, 413 and 504, and from 2026-07-28 on with 404 too.
    Each must end, and the call after it must work.
    """
    server, client = await bench.meet("http/plain")
    for status in (400, 413, 504, *[404] * bench.modern):
        error = {"code": -32601 if status == 404 else -32603, "message": f"Refused with {status}"}
        server.on("tools/call", nth=1, do=[{"error": error}, {"status": status}])
        await expect_result_or_error(server, client)
        await expect_result(server, client, "second", f"HTTP {status} took the whole connection with it.")


@check(
    safety=_ONE_CALL,
    transports="http",
    revisions=BEFORE_MODERN,
    after=(SURVIVES_500, "handshake/answers-ping"),
)
async def survives_a_refused_answer(bench: Bench) -> None:
    """The POST that answers a ping gets HTTP 500. The call must end, and the next must work."""
    server = bench.serve("http/plain")
    server.on(where=lambda entry: getattr(entry, "kind", None) == "response", do={"status": 500})
    server.on("tools/call", nth=1, do=[{"request": {"method": "ping", "wait": False}}, {"gate": "asked"}])
    client = await bench.connect(server)
    call = bench.start(expect_result_or_error(server, client))
    await under_way(bench, call, server.journal.responses)
    server.gate("asked").open()
    await call
    await expect_usable(server, client)


@check(safety=_ONE_CALL, transports="http", after=SURVIVES_500)
async def failure_spares_other_calls(bench: Bench) -> None:
    """One call gets HTTP 500 while another waits for its reply. The other must get its result."""
    server, client = await bench.meet("http/failure-beside-a-call")
    await client.list_tools()
    waiting = bench.start(
        expect_result(server, client, "first", "That failure ended the call of `first` too.")
    )
    await bench.reached(gate := server.gate("held"), waiting)
    failing = bench.start(expect_result_or_error(server, client, "second"))
    # A client may take its calls one at a time.
    await bench.glance(failing.done)
    gate.open()
    await waiting
    await failing


@check(
    safety=_ONE_CALL,
    each=("html-200", "empty-200", "status-202", "unfinished-json", "foreign-json", "result-is-a-string"),
    transports="http",
    no_reply="evident",
    after="http/survives-reply-html-200",
)
async def survives_reply(bench: Bench, fault: str) -> None:
    """The response to one call is a success that holds no reply to it ({each}), so none can come.

    That call must end, and the next must work.
    """
    await _survives(bench, fault)


@check(safety=_ONE_CALL, transports="http", no_reply="evident")
async def survives_reply_wrong_id(bench: Bench) -> None:
    """The JSON body that answers one call has another id. That call must end, and the next must work."""
    await _survives(bench, "wrong-id")


@check(
    safety=_ONE_CALL,
    each=("error-for-nobody", "error-event-for-nobody"),
    transports="http",
    revisions=BEFORE_MODERN,
    after=("http/survives-reply-wrong-id", SURVIVES_END),
    no_reply="evident",
)
async def survives_an(bench: Bench, fault: str) -> None:
    """The response to one call is a success that holds only an error with a null id ({each}).

    That call must end, and the next must work.
    """
    await _survives(bench, fault)


@check(safety=_ONE_CALL, transports="http", no_reply="evident")
async def survives_stream_without_reply(bench: Bench) -> None:
    """A call's stream ends with no reply and no event id. That call must end, and the next must work."""
    await _survives(bench, "stream-without-reply")


@check(
    safety=_ONE_CALL,
    each=("malformed-event", "close-within-event", "reset-within-stream"),
    transports="http",
    after=SURVIVES_END,
    no_reply="evident",
)
async def survives_stream(bench: Bench, fault: str) -> None:
    """A call's stream is lost before its reply ({each}). That call must end, and the next must work."""
    await _survives(bench, fault)


@check(safety=_ONE_CALL, transports="http", revisions=MODERN, after=SURVIVES_END, no_reply="evident")
async def survives_stream_with_an_event_id(bench: Bench) -> None:
    """A call's stream has an event id and ends with no reply, in a revision that resumes no stream.

    That call must end, and the next must work.
    """
    await _survives(bench, "broken-stream-with-id")


@check(safety=_ONE_CALL, transports="http", no_reply="evident")
async def survives_close_before_response(bench: Bench) -> None:
    """The connection of one call closes with no response. That call must end, and the next must work."""
    await _survives(bench, "close-before-response")


@check(
    safety=_ONE_CALL,
    each=("reset-before-response", "close-within-json", "not-http"),
    transports="http",
    after="http/survives-close-before-response",
    no_reply="evident",
)
async def survives_network(bench: Bench, fault: str) -> None:
    """The connection of one call breaks ({each}). That call must end, and the next must work."""
    await _survives(bench, fault)


@check(safety="Proxies and servers close idle connections all the time.", transports="http")
async def survives_dropped_idle_connections(bench: Bench) -> None:
    """Between two calls the server closes every connection. At most one call may fail for it."""
    server, client = await bench.meet("http/dropped-connections")
    await expect_result(server, client, "first")
    await bench.reached(gate := server.gate("idle"))
    gate.open()
    await bench.glance(lambda: not server.open_connections)
    if not is_result(server, "second", await ended(server, client.call("second", {}))):
        await expect_usable(server, client)


@check(
    safety="A busy program runs out of sockets.",
    each={
        "results": [{"reply_as": "sse"}],
        "refusals": [{"status": 500}, {"raw": {"text": "Out of order. ", "size": 300_000}}],
        "web-pages": [
            {"headers": {"content-type": "text/html"}},
            {"raw": {"text": "<p>\n", "size": 300_000}},
        ],
    },
    transports="http",
    after=(SURVIVES_500, "http/survives-reply-html-200"),
)
async def keeps_no_connection_for_each_of_its(bench: Bench, answer: list[Any]) -> None:
    """Twelve calls in turn get {each}, as event streams or long pages. Few connections may stay open."""
    server = bench.serve("http/plain")
    server.on("tools/call", do=answer)
    client = await bench.connect(server)
    for _ in range(_MANY_CALLS):
        await expect_result_or_error(server, client)
    if not await bench.until(lambda: server.open_connections < _MANY_CALLS - 2):
        count = server.open_connections
        raise Failed(
            f"After {_MANY_CALLS} calls in turn, {count} connections are open.",
            harm="litter",
            expected="a few that the calls share",
        )


@check(safety=_STRAY, each=("doubled-reply", "reply-to-nobody"), transports=OVER_HTTP)
async def ignores(bench: Bench, fault: str) -> None:
    """A stream holds a reply too many ({each}). No call may get it as its result."""
    server, client = await bench.meet(f"http/{fault}")
    await expect_result_or_error(server, client)
    await expect_result_or_error(server, client, "second")


@check(safety=_STRAY, transports=OVER_HTTP)
async def rubbish_before_the_reply(bench: Bench) -> None:
    """An event that is not JSON comes before the reply. That call and the next must end, either way."""
    server, client = await bench.meet("http/rubbish-before-reply")
    await expect_result_or_error(server, client)
    await expect_result_or_error(server, client, "second")


@check(spec="sse-reissue", transports="http", revisions=MODERN, after=SURVIVES_END)
async def lost_request_is_issued_anew(bench: Bench) -> None:
    """A call's stream ends with no reply.

    The client must let its caller repeat the request, or repeat it itself under a new id.
    """
    server, client = await bench.meet("http/stream-without-reply")
    outcome = await ended(server, client.call("first", {}))
    lost, *repeats = require(server.journal.calls("first"), "the call reaches the server")
    for again in repeats:
        # On a connection opened anew, ids start over.
        reopened = any(lost.index < x.index < again.index for x in server.journal.received("server/discover"))
        expect(
            reopened or again.id != lost.id,
            "The client repeats a request under its old id.",
            entry=again,
            expected="a new id",
            actual=again.id,
        )
    if not is_result(server, "first", outcome):
        await expect_result(server, client, "first", "The caller cannot issue the request again.")
