"""Replies that are malformed, unasked for or out of order, and pipes that close or fill."""

import asyncio

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect
from mcp_sparring.bench.calls import ended, expect_result_or_error, expect_text, expect_usable, works_or_fails
from mcp_sparring.bench.client import CLOSING
from mcp_sparring.bench.leftovers import expect_clean_close
from mcp_sparring.bench.lists import offered
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring_mock.revisions import BEFORE_MODERN

#: Each check, and the fixtures that it plays.
MALFORMED = {
    "result-is-null": ["result-is-null", "result-is-a-string", "result-is-missing", "error-is-a-string"],
    "half-an-emoji": ["half-an-emoji"],
}

ID_AS_STRING = Policy(
    "id-as-string",
    'What becomes of a reply with the id "7" when the request had 7.',
    {"matches": "It counts as the reply.", "ignored": "The client waits for another."},
)


@check(
    safety="No other reply will come, so a caller whose time-out does not fire waits for ever.",
    transports="stdio",
    each=MALFORMED,
    no_reply="hidden",
)
async def call_ends_when(bench: Bench, fixtures: list[str]) -> None:
    """The only reply to a call has the right id, and is no valid reply: {each}, or a flaw like it.

    The call must end, at the latest at its time-out.
    """
    for fixture in fixtures:
        server, client = await bench.meet(f"stdio/{fixture}")
        await ended(server, client.call("odd", {}))


@check(
    safety="A reply that nobody waits for must not pass for another call's result, or stop the client.",
    transports="stdio",
    each=["reply-for-another-id", "error-with-null-id", "doubled-reply"],
)
async def survives(bench: Bench, fixture: str) -> None:
    """A stray message comes beside the true reply: {each}. Each call must give its own result or an error."""
    await works_or_fails(bench, f"stdio/{fixture}")


@check(
    safety="It is JSON, and a log line must not cost the connection.",
    transports="stdio",
    revisions=BEFORE_MODERN,
)
async def outlives_half_an_emoji_in_a_log(bench: Bench) -> None:
    """A log message during a call has a lone surrogate. That call must end, and the next must work."""
    server, client = await bench.meet("stdio/half-an-emoji-in-a-log")
    await expect_result_or_error(server, client)
    await expect_usable(server, client)


@check(policy=ID_AS_STRING, transports="stdio")
async def id_as_string(bench: Bench) -> str:
    """A reply with the number of its id in quotes comes before the true one."""
    server, client = await bench.meet("stdio/id-as-string")
    await client.list_tools()
    # In quotes, such an id would make the line invalid JSON.
    if any(isinstance(request.id, str) for request in server.journal.requests()):
        bench.skip("The client's ids are strings.")
    result = await client.call("odd", {})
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
    for call, text in (first, "Odd reply"), (second, "Plain reply"):
        expect_text(await call, text, "The calls did not get their own results.")
    if not overtook:
        bench.skip("The client makes one call at a time.")


@check(
    safety="No reply can come after the end of stdout, so the caller would wait in vain.",
    transports="stdio",
    no_reply="evident",
)
async def call_ends_when_stdout_closes(bench: Bench) -> None:
    """The server closes stdout during a call, and lives on. That call must fail, and the next end."""
    server, client = await bench.meet("stdio/stdout-closed")
    for tool in offered(server):
        await expect_result_or_error(server, client, tool)
    await expect_clean_close(bench, client)


@check(
    safety="A request that could not be written gets no reply, so the caller would wait in vain.",
    transports="stdio",
    no_reply="evident",
)
async def call_ends_when_stdin_is_closed(bench: Bench) -> None:
    """The server closes stdin and lives on. The next call meets a broken pipe, and must end."""
    server, client = await bench.meet("stdio/stdin-closed")
    await attempt(client.call("odd", {}))
    # A client may stop the server before it tells its caller, and this one cannot see its stdin end.
    with bench.allowing((CLOSING - 1) * bench.patience):
        await expect_result_or_error(server, client, "plain")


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
    texts, before = [letter * 1536 * 1024 for letter in "ab"], len(server.journal.received())
    large = [bench.start(attempt(client.call("plain", {"text": text}))) for text in texts]
    await bench.glance(lambda: all(call.done() for call in large), 1 / 4)
    gate.open()
    await asyncio.gather(first, *large)
    # A call that failed in the client is over before the server has read what it wrote.
    await bench.glance(lambda: len(server.journal.received()) >= before + len(texts))
    for line in server.journal.received():
        whole = line.params.get("name") != "plain" or line.params.get("arguments", {}).get("text") in texts
        expect(
            line.body and whole,
            "A large request arrived cut short or mixed with another.",
            entry=line,
            expected="one whole request on the line",
        )
