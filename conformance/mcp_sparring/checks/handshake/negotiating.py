"""`initialize`, and what it settles: the version and the capabilities."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.asking import pose_requests
from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.calls import expect_greeting
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.lists import expect_whole_list, usable_tools
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import ALWAYS, STREAMABLE
from mcp_sparring_mock import Message
from mcp_sparring_mock.revisions import BEFORE_MODERN


def _expect_pong(ping: Message) -> None:
    expect(
        ping.reply, "The client did not answer a ping.", entry=ping, missing="an empty result for the ping"
    )
    reply = require(ping.reply, "the client answers")
    empty = isinstance(reply.body.get("result"), dict) and reply.result.keys() <= {"_meta"}
    expect(empty, "The answer to a ping is not an empty result.", expected='"result": {}', entry=reply)


#: What a method's name begins with, and the capability that it needs.
_OPTIONAL = {name: name for name in ("prompts", "resources", "logging", "tasks")}
_OPTIONAL["completion"] = "completions"


@check(spec="ping-reply", since=ALWAYS)
async def answers_ping(bench: Bench) -> None:
    """The server pings while a call is pending. The client must answer with an empty result."""
    _, [ping] = await pose_requests(bench, "handshake/ping")
    _expect_pong(ping)


@check(spec="ping-reply", since=ALWAYS, transports=["stdio", "sse"], after="handshake/answers-ping")
async def answers_ping_before_the_result(bench: Bench) -> None:
    """The server logs and pings before it answers `initialize`, as it may. The client must answer."""
    _, [ping] = await pose_requests(bench, "handshake/early-ping", "greet")
    _expect_pong(ping)


@check(spec="ping-reply", since=STREAMABLE, transports="http", after="handshake/answers-ping")
async def answers_ping_on_the_get_stream(bench: Bench) -> None:
    """The server pings on the GET stream, and not on that of a call. The client must answer."""
    server, client = await bench.meet("handshake/ping-aside")
    call = bench.start(client.call("greet", {}))
    await bench.reached(gate := server.gate("listening"), call)
    if not await bench.glance(lambda: any(get.ended is None for get in server.journal.exchanges("GET"))):
        bench.skip("The client opens no GET stream.")
    gate.open()
    pings = await bench.until(lambda: [each for each in server.journal.sent() if each.kind == "request"])
    ping = require(pings, "the GET stream takes the ping")[0]
    await bench.until(lambda: ping.reply)
    _expect_pong(ping)


@check(
    safety="A legal server cannot be used.",
    revisions=BEFORE_MODERN,
    after=("handshake/answers-ping", "messages/ignores-unknown-notifications"),
)
async def works_with_an_eager_server(bench: Bench) -> None:
    """The server logs before the result of `initialize`, and announces a change of its tools right after.
    It lists them only once the client has answered a ping. The call must work.
    """
    await expect_greeting(*await bench.meet("handshake/eager"))


@check(safety="Most servers of HTTP+SSE speak later revisions over it too.", transports="sse")
async def works_with_any_revision_over_sse(bench: Bench) -> None:
    """A server of HTTP+SSE agrees to any revision up to 2025-11-25 that it is offered. The call must work."""
    server = bench.serve("handshake/plain", revisions=list(BEFORE_MODERN))
    await expect_greeting(server, await bench.connect(server))


@check(spec="init-wait", since=ALWAYS)
async def waits_for_the_result(bench: Bench) -> None:
    """The result of `initialize` takes a moment. Until then the client should send no request but a ping."""
    server, client = await bench.meet("handshake/slow-initialize")
    await attempt(client.list_tools())
    opener = require(server.journal.requests("initialize"), "the client sends initialize")[0]
    result = require(opener.reply, "the client waits for a result")
    for message in server.journal.received():
        early = message.kind == "request" and opener.index < message.index < result.index
        allowed = message.method in ("ping", "initialize", "server/discover")
        expect(
            allowed or not early,
            f"The client sent {message.method} before the result of initialize.",
            entry=message,
            expected="nothing but pings until the result has come",
        )


@check(spec="init-version", since=ALWAYS)
async def supports_the_version_it_offers(bench: Bench) -> None:
    """The server agrees to whichever version `initialize` offers. The client must then be able to go on."""
    server = bench.serve("handshake/plain", revisions=list(BEFORE_MODERN))
    server.on(
        "initialize", do=lambda asked: {"merge": {"protocolVersion": asked.params.get("protocolVersion")}}
    )
    outcome = await attempt((await bench.connect(server)).list_tools())
    opener = require(server.journal.requests("initialize"), "the client sends initialize")[0]
    message = f"The client offered the version {opener.params.get('protocolVersion')}, got it, and gave up."
    expect(
        server.journal.received("tools/list"), message, actual=outcome, entry=opener, missing="`tools/list`"
    )


@check(
    spec="init-bad-version",
    since=ALWAYS,
    each=["ancient", "future"],
    after="handshake/leaves-at-version-ancient",
)
async def leaves_at_version(bench: Bench, which: str) -> None:
    """`initialize` gets a version that no client has ({each}). The client should disconnect."""
    server, client = await bench.meet(f"handshake/{which}-version")
    await attempt(client.list_tools())
    require(server.journal.requests("initialize"), "the client sends initialize")
    bench.met()
    for request in server.journal.requests("tools/list"):
        raise Failed(
            "The client went on in a version that it cannot know.",
            entry=request,
            expected="no request after `initialize`",
        )


@check(
    safety="A server that refuses the handshake must not look like one that works.", revisions=BEFORE_MODERN
)
async def refused_handshake_ends(bench: Bench) -> None:
    """`initialize` gets an error. The client must give up, and offer no tool."""
    _, client = await bench.meet("handshake/refused")
    tools = await usable_tools(client)
    expect(
        not tools,
        "The client went on as if the handshake had succeeded.",
        actual=tools,
        expected="an error, and no tools",
    )


@check(spec=["op-capabilities", "op-prompts-cap"], since="2025-06-18")
async def uses_only_declared_capabilities(bench: Bench) -> None:
    """The server declares tools and logging. The client must ask for nothing else."""
    server, client = await bench.meet("handshake/plain")
    await attempt(expect_greeting(server, client))
    await attempt(client.close())
    if bench.modern and not server.journal.requests("server/discover"):
        bench.skip("The client does not ask for the server's capabilities.")
    declared = {key for reply in server.journal.sent() for key in reply.result.get("capabilities", ())}
    for request in server.journal.requests():
        group = str(request.method).partition("/")[0]
        # From 2026-07-28 on, only the page on prompts has the clause.
        undeclared = (
            group == "prompts" if bench.modern else group in _OPTIONAL and _OPTIONAL[group] not in declared
        )
        expect(
            not undeclared,
            f"The server did not declare {group}, yet it got {request.method}.",
            entry=request,
            expected=f"no request for {group}",
        )


@check(safety="Few servers have every method, and their tools are of use all the same.", transports="stdio")
async def works_when_side_requests_fail(bench: Bench) -> None:
    """The server declares prompts, resources and logging, and answers "Method not found" for all of those.
    Its tool must work.
    """
    server, client = await bench.meet("handshake/only-tools-work")
    for key in filter(bench.has, ("prompts", "resources")):
        await attempt(client.list(key))
    await expect_greeting(server, client)
    if not server.journal.events("rule"):
        bench.skip("The client asks for nothing but tools.")


@check(safety="A server need have no tools.", transports="stdio", needs="resources")
async def works_with_a_server_without_tools(bench: Bench) -> None:
    """The server declares only resources. The client must connect, and list them."""
    server, client = await bench.meet("handshake/only-resources")
    await expect_whole_list(server, client, "resources")
