"""The check that all others rest on, and finding out a URL's transport."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.calls import expect_greeting
from mcp_sparring.bench.lists import usable_tools
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy

AUTO = Policy(
    "auto-transport",
    "Whether the transport `auto` reaches Streamable HTTP at /mcp and HTTP+SSE at /sse.",
    {"works": "The client finds the transport.", "fails": "It does not."},
    profiles={"swarms": "works"},
)
DETECTION = Policy(
    "transport-detection",
    "How the transport `auto` knows a server of HTTP+SSE.",
    {"asks": "The client tries the server.", "path": "It fails where the path does not tell."},
)


@check(
    safety="A client must work with a plain server in each revision that it declares.",
    everywhere=True,
    foundation=True,
)
async def connects(bench: Bench) -> None:
    """A plain server offers one tool. The client must connect, list it, call it and hand back its result."""
    await expect_greeting(*await bench.meet("handshake/plain"))


async def _finds_transport(bench: Bench, fixture: str) -> bool:
    server = bench.serve(fixture)
    client = await bench.connect(bench.config(server, transport="auto"))
    tools = await usable_tools(client)
    if list(server.journal):
        bench.met()
    return bool(tools)


@check(policy=AUTO, transports=["http", "sse"], needs="auto-transport")
async def auto_transport(bench: Bench) -> str:
    """The client gets a URL with the usual path, and is not told its transport."""
    return "works" if await _finds_transport(bench, "handshake/plain") else "fails"


@check(policy=DETECTION, transports="sse", needs="auto-transport")
async def transport_detection(bench: Bench) -> str:
    """The client gets the URL of an HTTP+SSE server at /endpoint, and is not told its transport."""
    return "asks" if await _finds_transport(bench, "handshake/neutral-path") else "path"
