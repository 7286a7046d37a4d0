"""Follows each tool from the server's list, through the client's, back to the server."""

import re
from collections.abc import Sequence

from mcp_sparring.bench.assertions import attempt, expect, refused
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client
from mcp_sparring.bench.markers import unmarked
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import Item
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.script.offers import Offer

WRONG_TOOL = "A call must not be lost or go to another tool, whatever the client calls it."
#: What the model providers allow in a function's name.
LONGEST, FORBIDDEN = 64, re.compile(r"[^A-Za-z0-9_-]")


def sanitised(name: str) -> str:
    return FORBIDDEN.sub("_", name)[:LONGEST]


def exposed(server: MockServer, offer: Offer, listed: Sequence[Item]) -> list[str]:
    """What the client calls it. Namesakes on one server differ in their descriptions."""
    own = [item for item in listed if item.origin == (server.name, offer.name)]
    if sum(tool.name == offer.name for tool in server.script.tools or ()) > 1:
        about = unmarked(offer.description or "")
        own = [item for item in own if not item.description or about in item.description]
    return [item.name for item in own]


def both(server: MockServer) -> list[MockServer]:
    return [server, *server.servers.values()]


async def expect_each_reached(bench: Bench, client: Client, servers: Sequence[MockServer]) -> bool:
    """Each tool is reached, or the client says that it cannot be. True if all were reached."""
    listed = await attempt(client.list_some_tools())
    return not isinstance(listed, ClientError) and await expect_none_lost(bench, client, servers, listed)


async def expect_none_lost(
    bench: Bench, client: Client, servers: Sequence[MockServer], listed: Sequence[Item]
) -> bool:
    """The same, for a list that the check has already."""
    reached = True
    for server in servers:
        for tool in server.script.tools or ():
            names = exposed(server, tool, listed)
            expect(
                names or await client.warnings(about=tool.name),
                f"The tool {tool.name!r} of the server {server.name} is silently left out.",
                expected="the tool under any name, an error, or a warning that names it",
                actual=[item.name for item in listed],
            )
            reached &= bool(names) and await _call_arrives(bench, client, names[0], server, tool, listed)
    return reached


async def _call_arrives(
    bench: Bench, client: Client, name: str, server: MockServer, tool: Offer, listed: Sequence[Item]
) -> bool:
    expect(
        [item.name for item in listed].count(name) == 1,
        f"The client lists different tools under the one name {name!r}. A call can reach only one.",
        expected="a name for each, or an error",
        actual=[item.name for item in listed],
    )
    before = len(bench.journal.calls())
    outcome = await attempt(client.call_tool(name, {}))
    calls = bench.journal.calls()[before:]
    for call in calls:
        expect(
            (call.server, call.params.get("name")) == (server.name, tool.name),
            f"The call of {name!r} did not go to the tool that the client lists under that name.",
            expected=f"{tool.name!r} on the server {server.name}",
            actual=f"{call.params.get('name')} on the server {call.server}",
            entry=call,
        )
    expect(
        calls or refused(outcome),
        f"The call of {name!r} succeeded without reaching a server.",
        actual=outcome,
        expected="a `tools/call`, or an error",
    )
    return bool(calls)
