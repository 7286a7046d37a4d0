"""A server that is slow to say which revisions it has."""

import asyncio

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt
from mcp_sparring.bench.calls import expect_text
from mcp_sparring.catalogue.checks import check
from mcp_sparring_mock.revisions import MODERN

#: A cold start of a hosted server takes this long, and more.
_SLOW = 1.3


@check(safety="A server that starts on demand cannot be used.", transports="http", revisions=MODERN)
async def slow_discovery_is_awaited(bench: Bench) -> None:
    """A server of 2026-07-28 alone takes over a second for `server/discover`. The first call must work."""
    server = bench.serve("handshake/slow-discovery")
    gate, call = server.gate("slow"), bench.start(attempt(bench.open(server).call("greet", {})))
    await bench.until(lambda: gate.arrivals or call.done())
    if not gate.arrivals:
        bench.skip("The client does not begin with `server/discover`.")
    await asyncio.wait([call, bench.start(bench.sleep(_SLOW))], return_when=asyncio.FIRST_COMPLETED)
    gate.open()
    expect_text(await call, "Hello", "The client did not wait for the server's answer.")
