"""Odd bytes on stdout and stderr."""

import re

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect
from mcp_sparring.bench.calls import expect_result, gives, works_or_fails
from mcp_sparring.bench.lists import offered, usable_tools
from mcp_sparring.bench.words import CUT_MARK
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.clients.messages import CallResult
from mcp_sparring_mock import Entry

LEGAL = [
    "crlf",
    "spaces",
    "byte-by-byte",
    "late-newline",
    "line-separators",
    "escapes",
    "one-write",
    "reordered-keys",
]
NOISE = ["banner", "log-lines", "empty-lines", "other-json", "invalid-utf8", "deep-nesting", "broken-framing"]

STDOUT_NOISE = Policy(
    "stdout-noise",
    "What becomes of a line on stdout that is no message. The specification forbids the server to write one.",
    {"skipped": "The client goes on.", "fails": "The call or the connection fails."},
)


async def expect_own_results(bench: Bench, fixture: str) -> None:
    """Call the tool that sets off the fixture's rule, and then a plain one."""
    server, client = await bench.meet(fixture)
    for tool in offered(server):
        await expect_result(server, client, tool)


@check(safety="The server is correct, so its result must arrive as sent.", transports="stdio", each=LEGAL)
async def reads(bench: Bench, fixture: str) -> None:
    """The server writes its reply in a legal but unusual way: {each}. The client must read it, and go on."""
    await expect_own_results(bench, f"stdio/{fixture}")


@check(
    safety="Pipes cut a long line anywhere, and text that is decoded by the piece gets damaged.",
    transports="stdio",
)
async def reads_long_line(bench: Bench) -> None:
    """A reply holds 300 KiB of characters of three and four bytes. The client must hand it over intact.

    On its way to a model, the text may be cut and marked as cut.
    """
    _, client = await bench.meet("stdio/long-line")
    text = (await client.call("odd", {})).text
    is_cut = bench.has("model") and CUT_MARK.search(text)
    # A cut by bytes may spoil the character at its edge.
    expect(
        not re.search("[世🙂]\ufffd+[世🙂]" if is_cut else "\ufffd", text),
        "The client damaged a character that lay across two reads.",
        expected="no U+FFFD in the text",
        actual=text[max(0, text.find("\ufffd") - 20) :][:40],
    )
    expect(
        "世🙂" * 43_900 in text or is_cut,
        "The client changed the text.",
        actual=text,
        expected="the text as it was sent",
    )


@check(
    safety="Servers print to stdout by mistake, and that must cause no hang or crash.",
    transports="stdio",
    each=NOISE,
)
async def survives(bench: Bench, fixture: str) -> None:
    """Noise precedes a correct reply: {each}. Each call must end, with its own result or an error.
    A client that skips lines of a log must get over this noise too.
    """
    if await works_or_fails(bench, f"stdio/{fixture}") or fixture == "log-lines":
        return
    [client] = bench.clients
    outcome = await attempt(client.call("plain", {})) if await usable_tools(client) else client.errors
    if not (isinstance(outcome, CallResult) and gives(outcome, "Plain reply")):
        expect(
            not await works_or_fails(bench, "stdio/log-lines"),
            "The client skips lines of a log, but this noise takes the connection down.",
            expected="a later call that works",
            actual=outcome,
        )


@check(policy=STDOUT_NOISE, transports="stdio", after="stdio/survives-log-lines")
async def stdout_noise(bench: Bench) -> str:
    """Lines of a log come on stdout before a reply."""
    return "skipped" if await works_or_fails(bench, "stdio/log-lines") else "fails"


@check(spec="stdio-stderr", transports="stdio", safety="Servers log to stderr all the time.")
async def stderr_is_no_failure(bench: Bench) -> None:
    """The server works, and writes errors and a traceback to stderr. The calls should succeed."""
    await expect_own_results(bench, "stdio/stderr-errors")


@check(
    safety="A server whose stderr is not read blocks, and its client then waits for ever.",
    transports="stdio",
    each=["flood", "endless-line", "invalid-utf8"],
    after=("stdio/stderr-is-no-failure", "stdio/drains-stderr-flood"),
)
async def drains_stderr(bench: Bench, fixture: str) -> None:
    """More than a pipe holds goes to stderr before a reply: {each}. The calls must work."""
    await expect_own_results(bench, f"stdio/stderr-{fixture}")


@check(
    safety="A pipe hands over a long reply in pieces, whatever the client does meanwhile.", transports="stdio"
)
async def reads_a_line_that_a_request_interrupts(bench: Bench) -> None:
    """Half of a reply has come when the client sends another call. Then comes the rest. Both must work."""
    server, client = await bench.meet("stdio/half-a-line-waits")
    await client.list_tools()

    def comes_later(request: Entry) -> bool:
        return any(call.index < request.index for call in server.journal.calls("first"))

    # No other reply may get into the middle of the line.
    server.on("*", where=comes_later, do={"gate": "second"})
    first = bench.start(expect_result(server, client, "first"))
    await bench.reached(half := server.gate("half"), first)
    await bench.glance(first.done, 1 / 4)
    second = bench.start(expect_result(server, client, "second"))
    # A client may take its calls one at a time.
    await bench.glance(lambda: server.journal.calls("second"))
    half.open()
    await bench.reached(whole := server.gate("whole"))
    whole.open()
    server.gate("second").open()
    await first
    await second
