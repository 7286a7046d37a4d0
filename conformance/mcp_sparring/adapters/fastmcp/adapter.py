"""`fastmcp.Client`. Several servers go through its `MCPConfig`, which prefixes their names."""

import base64
from collections.abc import Mapping
from typing import Any

import fastmcp
from fastmcp import Client
from fastmcp.mcp_config import MCPConfig
from fastmcp.server.http import set_http_request
from pydantic_core import to_jsonable_python
from starlette.requests import Request

from mcp_sparring.adapters.fastmcp.settings import FASTMCP_FEATURES, handlers, server_entry
from mcp_sparring.adapters.framework import switch, switches
from mcp_sparring.adapters.python_sdk.callbacks import listen, progress_callback
from mcp_sparring.adapters.python_sdk.release import REVISIONS, accepted, default_of, find, takes, those
from mcp_sparring.kit import Adapter, Config, Json, Unsupported, choice

_OPTIONS = {
    "mode": choice("`legacy` skips server/discover and sends initialize", "auto", "legacy"),
    "cache": switch("Keep responses for as long as the server allows"),
}

_SkillsExtension = find("fastmcp.skills.client", "SkillsClientExtension")

# Imported on first use by a client of several servers.
find("fastmcp.server.providers.proxy", "StatefulProxyClient")


class FastMcp(Adapter):
    name = "fastmcp"
    version = fastmcp.__version__
    transports = ("stdio", "http", "sse")
    revisions = REVISIONS
    features = (
        *FASTMCP_FEATURES,
        *those({"skills": _SkillsExtension}),
        *("progress", "roots-changed", "disconnect", "reconnect", "whole-objects", "call-meta"),
        "inbound-request",
    )
    default_timeout = default_of(Client, "timeout")
    options: Mapping[str, Json] = {
        **{name: option for name, option in _OPTIONS.items() if takes(Client, name)},
        "raise_on_error": switch("Raise ToolError for a result with isError", default=True),
    }
    loggers = ("fastmcp",)

    client: Any = None

    async def connect(self, config: Config) -> None:
        if inbound := config.server.inbound_headers:
            headers = [(name.lower().encode(), value.encode()) for name, value in inbound.items()]
            self.stack.enter_context(set_http_request(Request({"type": "http", "headers": headers})))
        entries = {server.name: server_entry(server, config) for server in config.servers}
        self.raises = config.options["raise_on_error"] == "true"
        several = len(config.servers) > 1
        self.client = Client(
            MCPConfig(mcpServers=entries) if several else entries[config.server.name].to_transport(),
            timeout=config.timeout,
            init_timeout=config.timeout,
            **accepted(Client, mode=config.options.get("mode")),
            **({"extensions": [_SkillsExtension()]} if "skills" in config.extensions else {}),
            **switches(config, "cache"),
            **handlers(self, config),
        )
        await self._open()

    async def _open(self) -> None:
        await self.stack.enter_async_context(self.client)

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            # Leaving the context keeps a stdio server alive for the next one, by design.
            if self.client is not None:
                await self.client.close()

    async def list_tools(self) -> Any:
        return await self.client.list_tools()

    async def call_tool(self, name: str, arguments: Json | None, progress: Any, meta: Json | None) -> Json:
        result = await self.client.call_tool(
            name,
            arguments,
            progress_handler=progress_callback(self, progress),
            raise_on_error=self.raises,
            meta=meta,
        )
        told = {"structuredContent": result.structured_content, "_meta": result.meta}
        present = {key: value for key, value in told.items() if value is not None}
        if result.structured_content is not None and not result.is_error:
            present["typed"] = to_jsonable_python(result.data, fallback=str)
        return {"content": result.content, "isError": result.is_error, **present}

    async def list_prompts(self) -> Any:
        return await self.client.list_prompts()

    async def get_prompt(self, name: str, arguments: Json | None) -> Any:
        return await self.client.get_prompt(name, arguments)

    async def list_resources(self) -> Any:
        return await self.client.list_resources()

    async def list_resource_templates(self) -> Any:
        return await self.client.list_resource_templates()

    async def read_resource(self, uri: str) -> Json:
        return {"contents": await self.client.read_resource(uri)}

    async def list_skills(self) -> Any:
        return await self.client.list_skills()

    async def read_skill(self, uri: str, path: str) -> Json:
        # Its one method that verifies a skill reads the whole of it.
        files = (await self.client.read_skill(uri)).files
        if path not in files:
            raise LookupError(f"the skill has no file {path}")
        return {"blob": base64.b64encode(files[path]).decode()}

    async def manage(self, action: str) -> None:
        if action == "roots-changed":
            await self.client.send_roots_list_changed()
        elif action in ("disconnect", "reconnect"):
            await self.in_connect_task(self.close if action == "disconnect" else self._open)
        else:
            raise Unsupported(f"fastmcp has no {action}")

    if hasattr(Client, "listen"):

        async def subscribe(self, subscription: str, notifications: Json) -> None:
            await listen(self, self.client, subscription, notifications)
