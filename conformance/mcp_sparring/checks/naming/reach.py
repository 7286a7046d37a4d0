"""Follows each tool from the server's list, through the client's, back to the server.

Every tool in these fixtures has a description of its own, because the client may rewrite its name.
"""

from collections.abc import Sequence

from mcp_sparring.bench import Bench, Client
from mcp_sparring.driver.wire import Item
from mcp_sparring.findings import ClientError, attempt, expect, refused
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.script.offers import Offer


def exposed(offer: Offer, listed: Sequence[Item]) -> list[str]:
    """What the client calls it."""
    return [item.name for item in listed if str(offer.description) in (item.description or "")]


def both(server: MockServer) -> list[MockServer]:
    return [server, *server.servers.values()]


async def expect_each_reached(bench: Bench, client: Client, servers: Sequence[MockServer]) -> bool:
    """Each tool is reached, or the client says that it cannot be. True if all were reached."""
    listed = await attempt(client.list_tools())
    if isinstance(listed, ClientError):
        return False
    reached = True
    for server in servers:
        for tool in server.script.tools or ():
            names = exposed(tool, listed)
            expect(
                names or bench.warned(tool.name),
                f"The tool {tool.name!r} of the server {server.name} is silently left out.",
                expected="the tool under any name, an error, or a warning on stderr that names it",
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
    )
    return bool(calls)
