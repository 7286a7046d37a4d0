"""What a parser still holds when an event stream ends."""

from mcp_sparring.bench import Bench
from mcp_sparring.catalogue.checks import check
from mcp_sparring.checks.http.calls import expect_both_results


@check(
    safety="In an event stream a CR alone ends a line, and no LF can follow once the stream is over.",
    transports="http",
    after="http/reads-stream-with-bare-cr",
)
async def reads_stream_that_ends_in_cr(bench: Bench) -> None:
    """A stream ends with the CR that completes the reply's event. The caller must get the result."""
    await expect_both_results(*await bench.meet("http/bare-cr-at-the-end"))
