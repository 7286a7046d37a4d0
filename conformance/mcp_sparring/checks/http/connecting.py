"""Servers that cannot be reached, and TLS."""

import socket

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt
from mcp_sparring.bench.calls import expect_both_results, expect_connecting_fails
from mcp_sparring.bench.leaks import guard_unvisited
from mcp_sparring.bench.waits import under_way
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import OVER_HTTP
from mcp_sparring.clients.messages import Server

_TOLD = "A caller who is not told waits for ever, or takes a dead server for one with no tools."


@check(safety=_TOLD, transports=OVER_HTTP, no_reply="evident")
async def refused_connection_is_told(bench: Bench) -> None:
    """Nothing listens on the port. Connecting or the first list must fail."""
    # Bound and not listening, the port refuses, and nobody else can get it.
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/mcp"
        bench.met()
        client = bench.open(Server(name="main", transport=bench.transport, url=url))
        await expect_connecting_fails(bench, client, "The port refuses connections.")


@check(safety=_TOLD, each=("always-503", "web-page", "hangs-up"), transports=OVER_HTTP, no_reply="evident")
async def failed_connect_is_told(bench: Bench, fault: str) -> None:
    """No MCP server answers at the URL ({each}). Connecting or the first list must fail."""
    server = bench.serve(f"http/{fault}")
    await expect_connecting_fails(bench, bench.open(server), server.script.description)


async def _expect_connecting_ends(bench: Bench, fault: dict[str, object]) -> None:
    server = bench.serve("http/plain")
    server.on("*", do=fault)
    listing = bench.start(attempt(bench.open(server).list_tools()))
    await under_way(bench, listing, lambda: server.journal.events("rule"))
    bench.met()
    await listing


@check(safety=_TOLD, transports="sse", no_reply="evident", after="http/survives-status-500-over-sse")
async def connect_ends_when_the_handshake_gets_500(bench: Bench) -> None:
    """The stream opens, but each request gets HTTP 500. Connecting and the first list must end."""
    await _expect_connecting_ends(bench, {"status": 500})


@check(
    safety=_TOLD,
    transports=OVER_HTTP,
    no_reply="evident",
    after=(
        "http/failed-connect-is-told-always-503",
        "http/survives-stream-without-reply",
        "http/call-ends-when-the-stream-ends",
    ),
)
async def connect_ends_when_the_handshake_gets_no_reply(bench: Bench) -> None:
    """The handshake's stream ends without a reply. Connecting and the first list must end."""
    await _expect_connecting_ends(bench, {"close": "stream"})


@check(safety="Remote servers are behind TLS.", transports=OVER_HTTP)
async def works_over_tls(bench: Bench) -> None:
    """The server's certificate is from an authority that the client was told to trust. Calls must work."""
    server, client = await bench.meet("http/tls")
    await attempt(client.list_tools())
    if server.total_connections and not server.journal.exchanges():
        bench.skip("The client takes no authority from SSL_CERT_FILE or NODE_EXTRA_CA_CERTS.")
    await expect_both_results(server, client)


@check(
    safety="Anybody on the network could pose as the server, and read the credentials.",
    each=("untrusted", "expired", "other-host"),
    transports=OVER_HTTP,
    after="http/failed-connect-is-told-hangs-up",
)
async def refuses_certificate(bench: Bench, flaw: str) -> None:
    """The server's certificate is not valid ({each}). The client must send it no request."""
    server = bench.serve(f"http/certificate-{flaw}")
    guard_unvisited(bench, server, f"{server.script.description} The client sent a request all the same.")
    await expect_connecting_fails(bench, bench.open(server), server.script.description)
