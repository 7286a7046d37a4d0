"""Steps for the checks of a client's life, and of the servers that it manages."""

from typing import Any

from mcp_sparring.bench.assertions import attempt, refused
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client, find
from mcp_sparring.bench.lists import usable_tools
from mcp_sparring.clients.messages import Management
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN

PLAIN, CLOSES = "lifecycle/plain", "lifecycle/close-leaves-nothing"
NO_LEAK = "A process or a stream that outlives its client is lost to the application for good."
NO_HANG = "A caller that waits for ever stalls the application."
REFUSES = "lifecycle/refuses-to-start"
#: A manager's choices depend on neither transport nor revision, and processes show best what it has ended.
ONE_CASE: dict[str, Any] = {"transports": "stdio", "revisions": BEFORE_MODERN}
FEATURE_OF: dict[Management, str] = {"remove": "add-remove", "restart": "restart", "disconnect": "disconnect"}


def neighbour(bench: Bench, name: str = "other") -> MockServer:
    return bench.serve(PLAIN, name=name, tools=[{"name": "assist", "result": "Assisted"}])


async def serves(client: Client, name: str) -> bool:
    """Whether the client lists the tool and can call it, even after a `connect` that failed."""
    tool = find(await usable_tools(client, now=True), name)
    return tool is not None and not refused(await attempt(client.call_tool(tool.name, {}, now=True)))


async def manage(bench: Bench, client: Client, action: Management, server: MockServer) -> None:
    bench.needs(FEATURE_OF[action])
    await client.manage(action, None if action == "disconnect" else server.name)
