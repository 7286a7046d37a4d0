"""The legal forms of a reply."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.calls import expect_both_results
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import OVER_HTTP, STREAMABLE
from mcp_sparring_mock.revisions import BEFORE_MODERN

READS = "http/reads-json-and-streams"
_LEGAL = "The standards for HTTP and event streams allow it, so some server or proxy does it."
_SPELLINGS = (
    "crlf",
    "bare-cr",
    "comments",
    "several-data-lines",
    "bare-data-field",
    "empty-events",
    "unknown-fields-and-events",
    "unicode-line-separators",
    "split-character",
    "split-crlf",
    "content-type-parameters",
)


async def _expect_read_at_every_step(bench: Bench, fixture: str) -> None:
    """What the fixture does to a call, it does to the handshake and the list, which other code may read."""
    server = bench.serve(f"http/{fixture}")
    rule = server.script.rules[0]
    if rule.when.transport is None or bench.transport in rule.when.transport:
        for method in ("server/discover" if bench.modern else "initialize", "tools/list"):
            server.on(method, do=rule.do, optional=True)
    # After a bare CR a parser may wait for the next byte, and none follows the `endpoint` event.
    spellings = [action for action in rule.do if action.spell and action.spell.newline != "cr"]
    if bench.transport == "sse" and spellings:
        server.on(verb="GET", do=spellings)
    try:
        await expect_both_results(server, await bench.connect(server))
    finally:
        if server.journal.events("rule"):
            bench.met()


@check(spec="http-both-types", since=STREAMABLE, transports="http")
async def reads_json_and_streams(bench: Bench) -> None:
    """One call is answered with JSON, and all else with event streams. The client must read both."""
    await expect_both_results(*await bench.meet("http/json-and-streams"))


@check(safety=_LEGAL, each=_SPELLINGS, transports=OVER_HTTP, after=READS)
async def reads_stream_with(bench: Bench, spelling: str) -> None:
    """The handshake, the list and a call get event streams with {each}. The result must arrive unchanged."""
    await _expect_read_at_every_step(bench, spelling)


@check(safety=_LEGAL, transports=OVER_HTTP, after=READS)
async def reads_stream_with_thousands_of_other_events(bench: Bench) -> None:
    """Three thousand events of another type come before a call's reply. The result must arrive unchanged."""
    await expect_both_results(*await bench.meet("http/thousands-of-other-events"))


@check(
    safety=_LEGAL,
    each=("byte-order-mark", "split-character-in-json", "content-type-in-capitals", "no-length"),
    transports="http",
    after=READS,
)
async def reads_response_with(bench: Bench, spelling: str) -> None:
    """The handshake, the list and a call get responses with {each}. The result must arrive unchanged."""
    await _expect_read_at_every_step(bench, spelling)


@check(spec="http-both-types", transports="http", after=READS, safety=_LEGAL, revisions=BEFORE_MODERN)
async def skips_the_priming_event(bench: Bench) -> None:
    """Each stream begins with an event that has an id and no data, as it should. The client must read on."""
    await expect_both_results(*await bench.meet("http/priming-event"))


@check(spec="http-header-case", transports="http", after=READS, safety=_LEGAL)
async def header_names_ignore_case(bench: Bench) -> None:
    """A response names its type in `cONTENT-tYPE`. The client must find that header."""
    await expect_both_results(*await bench.meet("http/odd-header-case"))


@check(safety="Ending a stream is only a SHOULD, and proxies delay it.", transports="http", after=READS)
async def does_not_wait_for_the_stream_to_end(bench: Bench) -> None:
    """Each stream stays open after its reply, the handshake's too. Calls must work."""
    await _expect_read_at_every_step(bench, "stream-stays-open")


@check(
    safety="In an event stream a CR alone ends a line, and no LF can follow once the stream is over.",
    transports="http",
    after="http/reads-stream-with-bare-cr",
)
async def reads_stream_that_ends_in_cr(bench: Bench) -> None:
    """A stream ends with the CR that completes the reply's event. The caller must get the result."""
    await expect_both_results(*await bench.meet("http/bare-cr-at-the-end"))
