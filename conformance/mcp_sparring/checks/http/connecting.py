"""Servers that cannot be reached, and TLS."""

import socket
from contextlib import AbstractContextManager

from mcp_sparring.bench import Bench, Client
from mcp_sparring.catalogue.checks import check
from mcp_sparring.checks.http.calls import BAD_NEWS, BOTH, ended, expect_both_results
from mcp_sparring.driver.wire import Item, Server
from mcp_sparring.findings import ClientError, attempt, expect
from mcp_sparring_mock import MockServer

_TOLD = "A caller who is not told waits for ever, or takes a dead server for one with no tools."


def _allowing_retries(bench: Bench) -> AbstractContextManager[None]:
    """Attempts that fail before HTTP leave no traffic, so the pauses between them add up."""
    return bench.allowing(bench.patience)


async def _expect_told(bench: Bench, client: Client, outcome: list[Item] | ClientError, what: str) -> None:
    if isinstance(outcome, ClientError):
        return
    said = [bench.adapter.stderr(), *(str(log["text"]) for log in client.events("log"))]
    servers = (await client.status()).servers.values() if bench.has("status") else ()
    told = any(map(BAD_NEWS.search, said)) or any(server.state == "failed" for server in servers)
    expect(
        told and not outcome,
        f"{what} The client reports no failure.",
        expected="an error, a warning, or the status `failed`",
        actual=outcome,
    )


@check(safety=_TOLD, transports=BOTH)
async def refused_connection_is_told(bench: Bench) -> None:
    """Nothing listens on the port. Connecting or the first list must fail."""
    # Bound and not listening, the port refuses, and nobody else can get it.
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/mcp"
        bench.met()
        client = bench.open(Server(name="main", transport=bench.transport, url=url))
        with _allowing_retries(bench):
            outcome = await attempt(client.list_tools())
        await _expect_told(bench, client, outcome, "The port refuses connections.")


@check(safety=_TOLD, each=("always-503", "web-page", "hangs-up"), transports=BOTH)
async def failed_connect_is_told(bench: Bench, fault: str) -> None:
    """No MCP server answers at the URL ({each}). Connecting or the first list must fail."""
    await expect_failure_to_connect(bench, f"http/{fault}")


async def expect_failure_to_connect(bench: Bench, fixture: str) -> None:
    server = bench.serve(fixture)
    client = bench.open(server)
    await _expect_told(bench, client, await _first_list(bench, server, client), server.script.description)


async def _first_list(bench: Bench, server: MockServer, client: Client) -> list[Item] | ClientError:
    """Here a client has met the stimulus once it has connected, though it never gets as far as a message."""
    try:
        with _allowing_retries(bench):
            return await ended(server, client.list_tools())
    finally:
        if server.total_connections:
            bench.met()


@check(safety="Remote servers are behind TLS.", transports=BOTH)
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
    transports=BOTH,
)
async def refuses_certificate(bench: Bench, flaw: str) -> None:
    """The server's certificate is not valid ({each}). The client must send it no request."""
    server = bench.serve(f"http/certificate-{flaw}")
    await _first_list(bench, server, bench.open(server))
    for exchange in server.journal.exchanges():
        expect(False, f"{server.script.description} The client sent a request all the same.", entry=exchange)
