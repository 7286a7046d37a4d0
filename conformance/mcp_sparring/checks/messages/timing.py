"""Several operations at once, and servers that take their time."""

import asyncio

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, expect_equal
from mcp_sparring.bench.calls import expect_result, expect_text, told
from mcp_sparring.bench.lists import expect_whole_list
from mcp_sparring.catalogue.checks import check
from mcp_sparring_mock.revisions import BEFORE_MODERN

#: More than the ten that pools, queues and lists of listeners often hold.
_MANY = 12
_LOGS, _PINGS = 300, 20
#: HTTP libraries and frameworks often give up after five seconds unless they are told otherwise.
_SLOW = 5.3


@check(safety="A caller gets another call's result, or none.")
async def calls_at_once_keep_apart(bench: Bench) -> None:
    """Twelve calls of one tool are pending at once, two of them alike.

    Each must run once, and its caller must get its own result.
    """
    server, client = await bench.meet("messages/held-echo")
    await client.list_tools()
    gate, words = server.gate("held"), [f"word-{number:02}" for number in (0, *range(_MANY - 1))]
    calls = [bench.start(attempt(client.call("echo", {"word": word}))) for word in words]
    # A client may hold some back until others have ended.
    await bench.glance(lambda: gate.arrivals == _MANY)
    gate.open()
    for word, call in zip(words, calls, strict=True):
        outcome = await call
        expect(word in told(outcome), "A caller did not get its own result.", expected=word, actual=outcome)
    sent = sorted(str(call.params.get("arguments", {}).get("word")) for call in server.journal.calls())
    expect_equal(sent, words, "The server did not get each call once.")


@check(
    safety="A list that lacks a page, or has one twice, looks complete.",
    transports=("stdio", "http"),
    after=("pagination/reads-every-page", "pagination/reads-all-prompts", "pagination/reads-all-resources"),
)
async def lists_at_once_are_whole(bench: Bench) -> None:
    """The first that a caller does is to ask for all its paged lists at once, and for the tools twice."""
    server, client = await bench.meet("messages/paged-lists")
    keys = ["tools", "tools", *filter(bench.has, ("prompts", "resources"))]
    await asyncio.gather(*(bench.start(expect_whole_list(server, client, key)) for key in keys))


@check(
    safety="A queue that fills up drops messages, or blocks the reader that is to empty it.",
    revisions=BEFORE_MODERN,
    after=("handshake/answers-ping", "messages/ignores-unknown-notifications"),
)
async def takes_a_burst(bench: Bench) -> None:
    """Three hundred log messages and twenty pings come at once during a call.
    Each ping must get its answer, and the call its result.
    """
    server = bench.serve("http/plain", capabilities={"tools": {}, "logging": {}})
    log = {"notify": {"method": "notifications/message", "params": {"level": "info", "data": "Busy"}}}
    ping = {"request": {"method": "ping", "wait": False}}
    server.on("tools/call", do=[*[log] * _LOGS, *[ping] * _PINGS, {"gate": "sent"}])
    call = bench.start(expect_result(server, await bench.connect(server), "first"))
    await bench.reached(gate := server.gate("sent"), call)
    await bench.until(lambda: len(server.journal.responses()) >= _PINGS)
    answered = len(server.journal.responses())
    expect(
        answered >= _PINGS, f"The client answered {answered} of {_PINGS} pings.", missing="an answer to each"
    )
    gate.open()
    await call


@check(
    safety="A tool that takes some seconds cannot be used, whatever time-out the caller sets.",
    transports="http",
    revisions=BEFORE_MODERN,
    needs="timeout",
)
async def slow_call_gets_its_time(bench: Bench) -> None:
    """The caller allows minutes, and a tool takes over five seconds. The call must give its result.

    To wait only once, this one case holds a call on each transport that the client has.
    """
    calls, gates = {}, []
    for transport in bench.declaration.transports:
        # HTTP+SSE is a transport of the first revision, and a client need not speak a later one over it.
        revision = min(bench.declaration.revisions) if transport == "sse" else bench.revision
        for tool in ("before-headers", "within-a-stream")[: 1 + (transport == "http")]:
            server = bench.serve(
                "messages/slow-but-sound", transport=transport, name=transport, revisions=[revision]
            )
            client = await bench.connect(server, revision=revision)
            calls[f"{transport}, {tool}"] = call = bench.start(attempt(client.call(tool, {})))
            gates.append(server.gate("slow"))
            with bench.allowing(_SLOW):
                await bench.reached(gates[-1], call)
    bench.met()
    await asyncio.wait(
        [*calls.values(), bench.start(bench.sleep(_SLOW))], return_when=asyncio.FIRST_COMPLETED
    )
    for gate in gates:
        gate.open()
    for place, call in calls.items():
        expect_text(await call, "Late", f"The client gave up long before its time-out ({place}).")
