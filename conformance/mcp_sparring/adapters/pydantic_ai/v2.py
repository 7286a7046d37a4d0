"""`MCPToolset`, which is built on FastMCP's client."""

from contextlib import AsyncExitStack
from typing import Any

from mcp_sparring.adapters.fastmcp.settings import FASTMCP_FEATURES, handlers, server_entry
from mcp_sparring.adapters.framework import switches
from mcp_sparring.adapters.pydantic_ai.base import CACHES, TOOLSET, Toolsets, with_meta
from mcp_sparring.adapters.python_sdk.release import REVISIONS, accepted
from mcp_sparring.kit import Config, Server


class ToolsetAdapter(Toolsets):
    revisions = REVISIONS
    features = (*dict.fromkeys((*FASTMCP_FEATURES, *Toolsets.features)),)

    def toolset_of(self, server: Server, config: Config) -> Any:
        return TOOLSET(
            server_entry(server, config).to_transport(),
            id=server.name,
            process_tool_call=with_meta,
            **accepted(TOOLSET, init_timeout=config.timeout, read_timeout=config.timeout),
            **switches(config, *CACHES),
            **handlers(self, config),
        )

    async def close(self) -> None:
        async with AsyncExitStack() as clients:
            # Leaving a toolset keeps a stdio server alive for the next run, by design.
            for toolset in self.servers:
                clients.push_async_callback(toolset.client.close)
            await super().close()
