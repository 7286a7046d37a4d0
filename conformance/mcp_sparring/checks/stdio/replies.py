"""Replies that are malformed, unasked for or out of order, and pipes that close or fill."""

import asyncio

from mcp_sparring.bench import Bench
from mcp_sparring.bench.client import CLOSING
from mcp_sparring.bench.endings import QUIET
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.checks.stdio.framing import works_or_fails
from mcp_sparring.findings import Stuck, attempt, expect, expect_equal, require

MALFORMED = [
    "result-is-a-string",
    "result-is-null",
    "result-is-missing",
    "error-is-a-string",
    "half-an-emoji",
]

ID_AS_STRING = Policy(
    "id-as-string",
    'What becomes of a reply with the id "7" when the request had 7.',
    {"matches": "It counts as the reply.", "ignored": "The client waits for another."},
)


@check(
    safety="The reply has come and no other will, so the caller waits in vain and never learns why.",
    transports="stdio",
    each=MALFORMED,
)
async def call_ends_when(bench: Bench, fixture: str) -> None:
    """The only reply to a call is JSON with the right id, but odd: {each}. The call must end."""
    server, client = await bench.meet(f"stdio/{fixture}")
    await client.list_tools()
    call = bench.start(attempt(client.call("odd", {})))
    await bench.until(lambda: call.done() or any(request.reply for request in server.journal.calls()))
    request = require(server.journal.calls(), "the call reaches the server")[0]
    if not call.done():
        await attempt(client.call("plain", {}))
        read_on = any(later.session == request.session for later in server.journal.calls("plain"))
        await bench.until(call.done, QUIET if read_on else None)
    message = "The client hangs: it dropped a reply that has the call's id, and still waits for one."
    expect(call.done(), message, expected="a result or an error", entry=request.reply)
    await call


@check(
    safety="A reply that nobody waits for must not pass for another call's result, or stop the client.",
    transports="stdio",
    each=["reply-for-another-id", "error-with-null-id", "doubled-reply"],
)
async def survives(bench: Bench, fixture: str) -> None:
    """A stray message comes beside the true reply: {each}. Each call must give its own result or an error."""
    await works_or_fails(bench, f"stdio/{fixture}")


@check(policy=ID_AS_STRING, transports="stdio")
async def id_as_string(bench: Bench) -> str:
    """A reply with the number of its id in quotes comes before the true one."""
    server, client = await bench.meet("stdio/id-as-string")
    result = await client.call("odd", {})
    if any(isinstance(request.id, str) for request in server.journal.calls()):
        bench.skip("The client's ids are strings.")
    return "matches" if "Stray" in result.text else "ignored"


@check(safety="A result must reach the call that it belongs to.", transports="stdio")
async def matches_replies_by_id(bench: Bench) -> None:
    """The later of two calls is answered first. Each must give its own result."""
    server, client = await bench.meet("stdio/out-of-order")
    await client.list_tools()
    gate, first = server.gate("overtaken"), bench.start(client.call("odd", {}))
    await bench.reached(gate, first)
    second = bench.start(client.call("plain", {}))
    overtook = await bench.until(lambda: any(request.reply for request in server.journal.calls("plain")))
    gate.open()
    texts = [(await first).text, (await second).text]
    expect_equal(texts, ["Odd reply", "Plain reply"], "The calls did not get their own results.")
    if not overtook:
        bench.skip("The client makes one call at a time.")


@check(
    safety="No reply can come after the end of stdout, so the caller would wait in vain.", transports="stdio"
)
async def call_ends_when_stdout_closes(bench: Bench) -> None:
    """The server closes stdout during a call, and its process lives on. The call must end."""
    _, client = await bench.meet("stdio/stdout-closed")
    await attempt(client.call("odd", {}))


@check(
    safety="A request that could not be written gets no reply, so the caller would wait in vain.",
    transports="stdio",
)
async def call_ends_when_stdin_is_closed(bench: Bench) -> None:
    """The server closes stdin and lives on. The next call meets a broken pipe, and must end."""
    try:
        await works_or_fails(bench, "stdio/stdin-closed")
    except Stuck:
        # A client may stop the server before it tells its caller, and this one cannot see its stdin end.
        client = bench.clients[0]
        await bench.until(lambda: client.idle, (CLOSING - 1) * bench.patience)
        client.raise_crash()
        message = "The client hangs: its request met a broken pipe, and it still waits for a reply."
        expect(client.idle, message, expected="a result or an error")


@check(
    safety="A client that stops reading while it writes locks up with a server that does the same.",
    transports="stdio",
)
async def reads_while_its_write_blocks(bench: Bench) -> None:
    """The server reads nothing until it has written 1 MiB. Two requests of 1.5 MiB must arrive whole."""
    server, client = await bench.meet("stdio/back-pressure")
    await client.list_tools()
    gate, first = server.gate("busy"), bench.start(attempt(client.call("odd", {})))
    await bench.reached(gate, first)
    texts = [letter * 1536 * 1024 for letter in "ab"]
    large = [bench.start(attempt(client.call("plain", {"text": text}))) for text in texts]
    await bench.until(lambda: all(call.done() for call in large), QUIET / 4)
    gate.open()
    await asyncio.gather(first, *large)
    for line in server.journal.received():
        whole = line.params.get("name") != "plain" or line.params.get("arguments", {}).get("text") in texts
        expect(line.body and whole, "A large request arrived cut short or mixed with another.", entry=line)
