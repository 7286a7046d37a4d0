"""`ClientSession` of mcp 1.x."""

from typing import Any

from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamablehttp_client

from mcp_sparring.adapters.python_sdk.base import SdkAdapter
from mcp_sparring.adapters.python_sdk.callbacks import session_callbacks
from mcp_sparring.adapters.python_sdk.provider import PROVIDER_FEATURES, oauth_provider
from mcp_sparring.adapters.python_sdk.release import accepted, duration
from mcp_sparring.kit import Config


class SessionAdapter(SdkAdapter):
    features = (*SdkAdapter.features, *PROVIDER_FEATURES)

    async def connect(self, config: Config) -> None:
        read, write, *_ = await self.stack.enter_async_context(self._transport(config))
        session = ClientSession(read, write, duration(config.timeout), **session_callbacks(self, config))
        self.client = await self.stack.enter_async_context(session)
        await self.client.initialize()

    def _transport(self, config: Config) -> Any:
        server, request, stream = config.server, config.timeout, config.timeouts["stream"]
        if server.transport == "stdio":
            return stdio_client(
                StdioServerParameters(command=server.command, args=server.args, env=server.env)
            )
        auth = {"auth": oauth_provider(self, server, config)} if server.oauth else {}
        if server.transport == "sse":
            return sse_client(
                server.url,
                server.headers,
                **accepted(sse_client, timeout=request, sse_read_timeout=stream),
                **auth,
            )
        waits = accepted(streamablehttp_client, timeout=duration(request), sse_read_timeout=duration(stream))
        return streamablehttp_client(server.url, server.headers, **waits, **auth)
