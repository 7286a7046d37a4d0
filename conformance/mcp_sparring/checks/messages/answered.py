"""What the client does with the server's results and errors."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, require
from mcp_sparring.bench.calls import expect_greeting, expect_text, gives
from mcp_sparring.bench.lists import offered_only
from mcp_sparring.bench.traffic import VERSION_KEY
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.clients.errors import ClientError
from mcp_sparring_mock.revisions import LEGACY, MODERN

NO_RESULT_TYPE = Policy(
    "no-result-type",
    "What becomes of a result with no `resultType` from a server of 2026-07-28, which must send one.",
    {"complete": "It counts as complete.", "refused": "The call fails."},
)


@check(spec="msg-utf8", since="2025-03-26", safety="Text that is damaged on its way looks whole.")
async def text_survives_both_ways(bench: Bench) -> None:
    """An argument and a result hold text beyond ASCII, with no charset named. Both must arrive intact."""
    server, client = await bench.meet("messages/non-ascii")
    arguments = {"text": "naïve 世界 🙂"}
    result = await client.call("echo", arguments)
    call = require(server.journal.calls(), "the call reaches the server")[0]
    expect_equal(call.params.get("arguments"), arguments, "The argument was damaged.", entry=call)
    expect_text(result, "größer 日本語 🎉", "The client did not read the result as UTF-8.")


@check(safety="Servers gain fields with every revision, and the schemas allow them.", transports="stdio")
async def ignores_unknown_fields(bench: Bench) -> None:
    """Capabilities, tools, results and blocks have fields that no client knows. The call must work."""
    _, client = await bench.meet("messages/unknown-fields")
    expect_text(await client.call("greet", {}), "Hello", "The call did not give its result.")


@check(safety="A description is optional, and many servers give none.", transports="stdio")
async def tool_needs_no_description(bench: Bench) -> None:
    """A tool has no description. The client must list it and call it."""
    await expect_greeting(*await bench.meet("messages/no-description"))


@check(spec="msg-id-inflight")
async def ids_in_flight_differ(bench: Bench) -> None:
    """The server holds three calls back. No two may have the same id."""
    server, client = await bench.meet("messages/slow-calls")
    await client.list_tools()
    gate, probes = server.gate("calls"), server.journal.count("server/discover")
    calls = [bench.start(client.call("greet", {})) for _ in range(3)]
    await bench.until(lambda: gate.arrivals == len(calls))
    held = server.journal.calls()
    if (
        len(held) < 2
        or len({r.session for r in held}) > 1
        or server.journal.count("server/discover") > probes
    ):
        bench.skip("The client has only one call in flight on a connection.")
    ids = [request.id for request in held]
    expect(
        len(set(map(repr, ids))) == len(ids),
        "Calls in flight share an id.",
        actual=ids,
        entry=held[-1],
        expected="an id of its own for each call",
    )


@check(spec="result-type-absent")
async def result_without_a_type_is_complete(bench: Bench) -> None:
    """A result has no `resultType`. The client must not ask again, and must take an older server's."""
    server, client = await bench.meet("messages/no-result-type")
    outcome = await attempt(client.call("greet", {}))
    expect(
        len(server.journal.calls()) <= 1,
        "The client took the result as incomplete, and called again.",
        expected="one `tools/call`",
        entry=next(reversed(server.journal.calls()), None),
    )
    # The clause is there for older servers. One of 2026-07-28 is at fault, so its result may be refused.
    if not gives(outcome, "Hello"):
        if LEGACY not in bench.declaration.revisions:
            bench.skip("The client refuses the result, and does not speak to older servers.")
        older = bench.serve("handshake/legacy", name="older")
        outcome = await attempt((await bench.connect(older)).call("greet", {}))
        if not older.journal.requests("initialize"):
            bench.skip("The client refuses the result, and does not fall back to an older server.")
        expect(
            gives(outcome, "Hello"),
            "The client did not take an older server's result.",
            actual=outcome,
            expected="the tool's result",
        )


@check(policy=NO_RESULT_TYPE, revisions=MODERN, transports="stdio")
async def no_result_type(bench: Bench) -> str:
    """A server of 2026-07-28 leaves `resultType` out of a call's result."""
    _, client = await bench.meet("messages/no-result-type")
    return "complete" if gives(await attempt(client.call("greet", {})), "Hello") else "refused"


@check(spec="result-type-unknown")
async def unknown_result_type_is_invalid(bench: Bench) -> None:
    """A result has content and the `resultType` "partial". The client must not hand it over as a success."""
    _, client = await bench.meet("messages/unknown-result-type")
    outcome = await attempt(client.call("greet", {}))
    expect(
        not gives(outcome, "Hello"),
        "The client took an unknown `resultType` for complete.",
        expected="an error",
        actual=outcome,
    )


@check(spec="err-legacy-range")
async def old_error_code_means_nothing(bench: Bench) -> None:
    """A call gets -32004 with a list of versions, as in drafts. The client must not switch its version."""
    server, client = await bench.meet("messages/legacy-error-code")
    await attempt(client.call("greet", {}))
    call = require(server.journal.received("tools/call"), "the call reaches the server")[0]
    for later in server.journal.received():
        claimed = later.meta.get(VERSION_KEY, bench.revision)
        switched = later.index > call.index and (later.method == "initialize" or claimed != bench.revision)
        expect(
            not switched,
            "The client read -32004 as an unsupported version.",
            entry=later,
            expected=f"requests in {bench.revision}",
        )


def _as_not_found(outcome: object) -> bool:
    """The caller is told that it is missing: by a class of error made for that, or by getting nothing."""
    return not isinstance(outcome, ClientError) or "notfound" in outcome.type.lower()


@check(spec="err-32002", needs="resources")
async def old_not_found_code_is_understood(bench: Bench) -> None:
    """One resource is missing with -32602 and one with -32002. The second should count as missing no less."""
    _, client = await bench.meet("messages/resource-not-found")
    listed = sorted(offered_only(await client.list("resources")), key=lambda item: str(item.uri))
    if len(listed) != 2:
        bench.skip("The client does not list resources that it cannot read.")
    new, old = [await attempt(client.read_resource(str(item.uri))) for item in listed]
    message = "The client tells its caller of a missing resource for -32602, and not for -32002."
    expect(_as_not_found(old) or not _as_not_found(new), message, expected=str(new), actual=old)
    expect_text(await client.call("greet", {}), "Hello", "The client did not get over -32002.")
