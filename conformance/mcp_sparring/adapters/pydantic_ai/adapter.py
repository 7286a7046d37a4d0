"""`MCPToolset`, through the toolset calls that an agent makes in each step of a run."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import asdict
from typing import Any

import pydantic_ai
from pydantic_ai import BinaryContent, ModelRetry, RunContext, ToolReturnPart
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.test import TestModel
from pydantic_ai.toolsets import CombinedToolset
from pydantic_ai.usage import RunUsage

from mcp_sparring.adapters.fastmcp.settings import FASTMCP_FEATURES, handlers, server_entry
from mcp_sparring.adapters.framework import (
    Framework,
    binary_block,
    described,
    failure_for_model,
    only,
    switch,
    switches,
    text_block,
)
from mcp_sparring.adapters.python_sdk.release import REVISIONS, accepted, find
from mcp_sparring.kit import Config, Json, Unsupported

_CACHES = {f"cache_{kind}": kind for kind in ("tools", "prompts", "resources")}
_MCP_NAMES = {"mime_type": "mimeType", "uri_template": "uriTemplate", "metadata": "_meta"}
# A run's context needs a model, which is never asked anything.
_MODEL = TestModel()
_RETRY_IS_A_RETURN = "retried" in (find("pydantic_ai.messages", "ERROR_OUTCOMES") or ())


class PydanticAi(Framework):
    name = "pydantic-ai"
    version = pydantic_ai.__version__
    transports = ("stdio", "http", "sse")
    revisions = REVISIONS
    features = (
        *FASTMCP_FEATURES,
        *("prefix", "direct-call", "rendered", "model-failures", "disconnect", "reconnect"),
    )
    # The documented default of `read_timeout`, which the package does not export.
    default_timeout = 300
    options: Mapping[str, Json] = {
        name: switch(f"Keep the list of {kind} until the server says that it changed", default=True)
        for name, kind in _CACHES.items()
    }

    servers: Sequence[Any] = ()

    async def connect(self, config: Config) -> None:
        self.run = RunContext(deps=None, model=_MODEL, usage=RunUsage())
        self.servers = [
            MCPToolset(
                server_entry(server, config).to_transport(),
                id=server.name,
                **accepted(MCPToolset, init_timeout=config.timeout, read_timeout=config.timeout),
                **switches(config, *_CACHES),
                **handlers(self, config),
            )
            for server in config.servers
        ]
        pairs = zip(config.servers, self.servers, strict=True)
        self.toolset = CombinedToolset(
            [toolset.prefixed(server.prefix) if server.prefix else toolset for server, toolset in pairs]
        )
        await self._open()

    async def _open(self) -> None:
        await self.stack.enter_async_context(self.toolset)

    async def close(self) -> None:
        async with AsyncExitStack() as clients:
            # Leaving a toolset keeps a stdio server alive for the next run, by design.
            for toolset in self.servers:
                clients.push_async_callback(toolset.client.close)
            await super().close()

    async def list_tools(self) -> list[Json]:
        self.shown = tools = await self.toolset.get_tools(self.run)
        definitions = [tool.tool_def for tool in tools.values()]
        return [
            described(
                tool.name,
                tool.description,
                tool.parameters_json_schema,
                metadata=tool.metadata,
                returns=tool.return_schema,
            )
            for tool in definitions
        ]

    async def call_tool(self, name: str, arguments: Json | None, server: str | None) -> Json:
        try:
            if server is None:
                value = await self.toolset.call_tool(name, arguments or {}, self.run, await self.tool(name))
            else:
                toolset = {each.id: each for each in self.servers}[server]
                value = await toolset.direct_call_tool(name, arguments or {})
        except ModelRetry as retry:
            # An agent hands this to its model and goes on. Any other error ends the run.
            return failure_for_model(retry.message, _retry(retry.message), retry.__cause__)
        value = getattr(value, "return_value", value)
        blocks = [_block(part) for part in (value if isinstance(value, list) else [value])]
        return {"content": blocks, "isError": False, "rendered": _rendered(value)}

    async def list_prompts(self) -> list[Json]:
        return [_item(prompt) for prompt in await only(self.servers).list_prompts()]

    async def get_prompt(self, name: str, arguments: Json | None) -> Json:
        prompt = await only(self.servers).get_prompt(name, arguments)
        return {
            "messages": [{"role": sent.role, "content": _block(sent.content)} for sent in prompt.messages]
        }

    async def list_resources(self) -> list[Json]:
        return [_item(resource) for resource in await only(self.servers).list_resources()]

    async def list_resource_templates(self) -> list[Json]:
        return [_item(template) for template in await only(self.servers).list_resource_templates()]

    async def read_resource(self, uri: str) -> Json:
        read = await only(self.servers).read_resource(uri)
        contents = [
            {"text": part} if isinstance(part, str) else {"blob": part.base64, "mimeType": part.media_type}
            for part in (read if isinstance(read, list) else [read])
        ]
        return {"contents": [{"uri": uri, **content} for content in contents]}

    async def manage(self, action: str) -> None:
        if action not in ("disconnect", "reconnect"):
            raise Unsupported(f"MCPToolset has no {action}")
        await self.in_connect_task(self.close if action == "disconnect" else self._open)


def _rendered(value: Any) -> str:
    return str(ToolReturnPart("tool", value).model_response_str())


def _retry(message: str) -> str:
    if _RETRY_IS_A_RETURN:
        return str(ToolReturnPart("tool", message, outcome="retried").model_response_str())
    return str(pydantic_ai.RetryPromptPart(message, tool_name="tool").model_response())


def _block(part: Any) -> Json:
    # A prompt's text and embedded resources come wrapped.
    part = getattr(part, "content", part)
    if isinstance(part, BinaryContent):
        return binary_block(part.media_type, part.base64)
    return text_block(_rendered(part))


def _item(item: Any) -> Json:
    return {_MCP_NAMES.get(key, key): value for key, value in asdict(item).items() if value is not None}
