"""What a caller gives its client, or is to hear from it, beside a call's arguments and result."""

from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.asking import YES
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused, require, shown
from mcp_sparring.bench.calls import expect_result
from mcp_sparring.bench.lists import listed, listed_schema
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import ELICITATION
from mcp_sparring_mock.revisions import BEFORE_MODERN

_KEY = "example.com/tenant"
_LOGS = ["one", "two", "three"]

EDITS = Policy(
    "caller-edits",
    "Whether a caller that edits a listed schema thereby changes what the next listing gives.",
    {"isolated": "It does not.", "shared": "It does: the client hands out what it keeps."},
)


@check(
    safety="A server picks a tenant or a trace by it, so the call would run for the wrong one.",
    since=ELICITATION,
    transports="stdio",
    needs="call-meta",
)
async def callers_meta_stays_with_its_call(bench: Bench) -> None:
    """A caller gives its own `_meta`: alone, beside a wish for progress, and in a call that needs input.

    Each request of those calls must have it, though the tool's own `_meta` has the same key. The call after
    them must not.
    """
    asks = bench.has("elicitation")
    server, client = await bench.meet("naming/one-of-each", handlers={"elicitation": YES} if asks else {})
    calls: list[tuple[str, dict[str, Any]]] = [("report", {})]
    calls += [("report", {"progress": "mine"})] * bench.has("progress") + [("asking", {})] * asks
    for number, (tool, more) in enumerate(calls):
        before, value = len(server.journal.calls()), {"number": number}
        await attempt(client.call(tool, {}, meta={_KEY: value}, **more))
        for call in require(server.journal.calls()[before:], "the call reaches the server"):
            expect_equal(call.meta.get(_KEY), value, "The caller's `_meta` did not arrive.", entry=call)
    await client.call("report", {})
    last = server.journal.calls()[-1]
    expect(
        not isinstance(last.meta.get(_KEY), dict),
        "One call's `_meta` went out with a later call.",
        entry=last,
        expected="no key of an earlier call",
    )


@check(
    safety="The tool would run with its defaults, on a call that the model never made.",
    transports="stdio",
    revisions=BEFORE_MODERN,
    needs="any-arguments",
)
async def arguments_that_are_no_object_run_nothing(bench: Bench) -> None:
    """A model writes a text, a number or a list for a call's arguments. The call must fail, unsent."""
    server, client = await bench.meet("http/plain")
    name = (await client.tool("first")).name
    wrong: Any
    for wrong in ("Bergen", 0, ["Bergen"]):
        outcome = await attempt(client.call_tool(name, wrong))
        for call in server.journal.calls():
            expect(
                False,
                f"The model wrote {shown(wrong)}, and the client sent a call.",
                entry=call,
                expected="an error, and no request",
            )
        expect(refused(outcome), "The client reports a success.", actual=outcome, expected="an error")
    await expect_result(server, client, "first", "After those, a sound call fails.")


@check(
    safety="A model gets a tool that its user has withheld, or lacks one that is allowed.",
    transports="stdio",
    needs="tool-filter",
)
async def offers_only_the_allowed_tools(bench: Bench) -> None:
    """The user allows two tools on different pages. Others are named much like them, or like object keys.

    Each listing must give those that the client has fetched, and no other.
    """
    allowed = ["read", "search"]
    server, client = await bench.meet("messages/tools-to-filter", tools=allowed)
    for _ in range(2):
        offered = listed(server, await client.list_tools())
        paged = any(request.params.get("cursor") for request in server.journal.requests("tools/list"))
        expect_equal(offered, allowed if paged else allowed[:1], "The client offers other tools.")


@check(policy=EDITS, transports="stdio", needs="caller-edits")
async def caller_edits(bench: Bench) -> str:
    """The caller takes `required` out of a schema that it was given, and lists again."""
    fresh: dict[str, Any] = {"ttlMs": 600_000} if bench.modern else {}
    client = await bench.connect(bench.serve("schemas/typed-arguments", **fresh))
    before = await listed_schema(client, "repeat", edit=True)
    return "isolated" if await listed_schema(client, "repeat") == before else "shared"


@check(
    safety="A caller that listens for notifications misses some, or acts on one twice.",
    revisions=BEFORE_MODERN,
    needs="notifications",
)
async def notifications_reach_the_caller(bench: Bench) -> None:
    """Three log messages belong to a pending call, and one to none. The caller must hear each once.

    Over Streamable HTTP the last comes only if the client has opened a GET stream.
    """
    server = bench.serve("http/plain", capabilities={"tools": {}, "logging": {}})

    def log(text: str) -> dict[str, Any]:
        return {"notify": {"method": "notifications/message", "params": {"level": "error", "data": text}}}

    def heard() -> list[str]:
        events = [each for each in client.events("notification") if each["method"] == "notifications/message"]
        return sorted(each["params"].get("data") for each in events)

    server.on("tools/call", do=[*map(log, _LOGS), {"gate": "logged"}])
    client = await bench.connect(server)
    call = bench.start(expect_result(server, client, "first"))
    await bench.reached(gate := server.gate("logged"), call)
    await bench.until(lambda: len(heard()) >= len(_LOGS))
    due = [*_LOGS]
    if bench.transport != "http" or await bench.glance(lambda: bool(server.journal.events("stream")), 1 / 4):
        due.append("unasked")
        server.do(log("unasked"))
        await bench.until(lambda: len(heard()) >= len(due))
    gate.open()
    await call
    expect_equal(heard(), sorted(due), "The caller did not hear each log message once.")
