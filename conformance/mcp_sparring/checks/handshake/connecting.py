"""The check that all others rest on."""

from mcp_sparring.bench import Bench
from mcp_sparring.catalogue.checks import check
from mcp_sparring.findings import expect, require


@check(safety="A client must work with a plain server in each revision that it declares.", everywhere=True)
async def connects(bench: Bench) -> None:
    """A plain server offers one tool. The client must connect, list it, call it and hand back its result."""
    server, client = await bench.meet("handshake/plain")
    result = await client.call("greet", {})
    require(server.journal.received(), "the client contacts the server")
    expect(server.journal.calls("greet"), "The client gave a result without calling the server.")
    expect(
        "Hello" in result.text, "The caller did not get the tool's result.", expected="Hello", actual=result
    )
