"""An mcp-sparring adapter. It drives the official SDK: put your own client in its place."""

from typing import Any

from mcp import ClientSession, StdioServerParameters, stdio_client, types

from mcp_sparring.kit import Adapter, Config, Json


class MyClient(Adapter):
    name = "my-client"
    version = "0.1"
    transports = ("stdio",)
    revisions = ("2025-11-25",)

    async def connect(self, config: Config) -> None:
        server = config.server
        command = StdioServerParameters(command=server.command, args=server.args, env=server.env)
        streams = await self.stack.enter_async_context(stdio_client(command))
        self.session = await self.stack.enter_async_context(ClientSession(*streams))
        await self.session.initialize()

    # Leave out `cursor` if your client reads every page itself.
    async def list_tools(self, cursor: str | None) -> Any:
        return await self.session.list_tools(params=types.PaginatedRequestParams(cursor=cursor))

    async def call_tool(self, name: str, arguments: Json | None) -> Any:
        return await self.session.call_tool(name, arguments)

    async def close(self) -> None:
        await self.stack.aclose()
