"""MCP toolsets of any release, through the toolset calls that an agent makes in each step of a run."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import asdict
from typing import Any

import pydantic_ai
from pydantic_ai import ModelRetry, RunContext, mcp, messages
from pydantic_ai.messages import BinaryContent, ToolReturnPart
from pydantic_ai.models.test import TestModel
from pydantic_ai.toolsets import CombinedToolset
from pydantic_ai.usage import RunUsage

from mcp_sparring.adapters.framework import (
    Framework,
    binary_block,
    described,
    failure_for_model,
    only,
    switch,
    text_block,
)
from mcp_sparring.adapters.python_sdk.release import find, takes
from mcp_sparring.kit import Config, Json, Server, Unsupported

#: Until 2.0 each transport had a class of its own, built on the Python SDK.
IS_V1 = "MCPServerStdio" in vars(mcp)
TOOLSET: Any = getattr(mcp, "MCPServerStdio" if IS_V1 else "MCPToolset")
CACHES: Mapping[str, Json] = {
    f"cache_{kind}": switch(f"Keep the list of {kind} until the server says that it changed", default=True)
    for kind in ("tools", "prompts", "resources")
    if takes(TOOLSET, f"cache_{kind}")
}
_MCP_NAMES = {"mime_type": "mimeType", "uri_template": "uriTemplate", "metadata": "_meta"}
# A run's context needs a model, which is never asked anything.
_MODEL = TestModel()
_RETRY_IS_A_RETURN = "retried" in (find("pydantic_ai.messages", "ERROR_OUTCOMES") or ())
_meta_of_the_call: ContextVar[Json | None] = ContextVar("meta", default=None)


class Toolsets(Framework):
    name = "pydantic-ai"
    version = pydantic_ai.__version__
    transports = ("stdio", "http", "sse")
    options = CACHES
    features: Sequence[str] = (
        *("multi-server", "prefix", "direct-call", "rendered", "model-failures", "call-meta"),
        *("disconnect", "reconnect"),
    )
    # The documented default of `read_timeout`, which the package does not export.
    default_timeout = 300

    servers: Sequence[Any] = ()

    def toolset_of(self, server: Server, config: Config) -> Any:
        raise NotImplementedError

    async def connect(self, config: Config) -> None:
        self.run = RunContext(deps=None, model=_MODEL, usage=RunUsage())
        self.servers = [self.toolset_of(server, config) for server in config.servers]
        pairs = zip(config.servers, self.servers, strict=True)
        self.toolset = CombinedToolset([self.named(toolset, server) for server, toolset in pairs])
        await self._open()

    def named(self, toolset: Any, server: Server) -> Any:
        return toolset.prefixed(server.prefix) if server.prefix else toolset

    async def _open(self) -> None:
        await self.stack.enter_async_context(self.toolset)

    async def list_tools(self) -> list[Json]:
        self.shown = tools = await self.toolset.get_tools(self.run)
        definitions = [tool.tool_def for tool in tools.values()]
        return [
            described(
                tool.name,
                tool.description,
                tool.parameters_json_schema,
                metadata=getattr(tool, "metadata", None),
                returns=getattr(tool, "return_schema", None),
            )
            for tool in definitions
        ]

    async def call_tool(
        self, name: str, arguments: Json | None, server: str | None, meta: Json | None
    ) -> Json:
        _meta_of_the_call.set(meta)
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

    if hasattr(TOOLSET, "list_prompts"):

        async def list_prompts(self) -> list[Json]:
            return [_item(prompt) for prompt in await only(self.servers).list_prompts()]

        async def get_prompt(self, name: str, arguments: Json | None) -> Json:
            prompt = await only(self.servers).get_prompt(name, arguments)
            return {
                "messages": [{"role": sent.role, "content": _block(sent.content)} for sent in prompt.messages]
            }

    if hasattr(TOOLSET, "list_resources"):

        async def list_resources(self) -> list[Json]:
            return [_item(resource) for resource in await only(self.servers).list_resources()]

        async def list_resource_templates(self) -> list[Json]:
            return [_item(template) for template in await only(self.servers).list_resource_templates()]

        async def read_resource(self, uri: str) -> Json:
            read = await only(self.servers).read_resource(uri)
            contents = [
                {"text": part}
                if isinstance(part, str)
                else {"blob": _base64(part), "mimeType": part.media_type}
                for part in (read if isinstance(read, list) else [read])
            ]
            return {"contents": [{"uri": uri, **content} for content in contents]}

    async def manage(self, action: str) -> None:
        if action not in ("disconnect", "reconnect"):
            raise Unsupported(f"a toolset has no {action}")
        await self.in_connect_task(self.close if action == "disconnect" else self._open)


async def with_meta(_: Any, call: Any, name: str, arguments: Json) -> Any:
    return await call(name, arguments, metadata=_meta_of_the_call.get())


def _rendered(value: Any) -> str:
    if IS_V1:
        # An agent takes the files out, and sends them apart.
        parts = value if isinstance(value, list) else [value]
        texts = [part for part in parts if not isinstance(part, BinaryContent)]
        value = value if len(texts) == len(parts) else texts
    return str(ToolReturnPart("tool", value, tool_call_id="1").model_response_str())


def _base64(part: Any) -> str:
    return b64encode(part.data).decode()


def _retry(message: str) -> str:
    if _RETRY_IS_A_RETURN:
        return str(ToolReturnPart("tool", message, outcome="retried").model_response_str())
    return str(messages.RetryPromptPart(message, tool_name="tool").model_response())


def _block(part: Any) -> Json:
    # A prompt's text and embedded resources come wrapped.
    part = getattr(part, "content", part)
    if isinstance(part, BinaryContent):
        return binary_block(part.media_type, _base64(part))
    return text_block(_rendered(part))


def _item(item: Any) -> Json:
    return {_MCP_NAMES.get(key, key): value for key, value in asdict(item).items() if value is not None}
