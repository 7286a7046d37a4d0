"""`MultiServerMCPClient`, whose tools are invoked with a model's tool call."""

from base64 import b64encode
from collections.abc import Mapping
from contextlib import AsyncExitStack
from contextvars import ContextVar
from importlib.metadata import version
from typing import Any

from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.prompts import load_mcp_prompt
from langchain_mcp_adapters.resources import load_mcp_resources
from langchain_mcp_adapters.sessions import StreamableHttpConnection
from langchain_mcp_adapters.tools import load_mcp_tools

from mcp_sparring.adapters.framework import (
    Framework,
    binary_block,
    described,
    model_result,
    only,
    switch,
    switches,
    text_block,
)
from mcp_sparring.adapters.python_sdk.callbacks import CALLBACK_FEATURES, progress_callback, session_callbacks
from mcp_sparring.adapters.python_sdk.login import LOGIN_FEATURES, LOGIN_OPTIONS, login
from mcp_sparring.adapters.python_sdk.release import (
    CANCEL_FEATURES,
    HANDSHAKE_REVISIONS,
    accepted,
    duration,
    find,
    takes,
    those,
)
from mcp_sparring.kit import Config, Json, Server, choice

_Callbacks = find("langchain_mcp_adapters.callbacks", "Callbacks")
_RELAYS_FORMS = takes(_Callbacks, "on_elicitation")
_OPTIONS = {"sessions": choice("A new session for each operation, or one from session()", "per-call", "kept")}
if takes(MultiServerMCPClient, "tool_name_prefix"):
    _OPTIONS["tool_name_prefix"] = switch("Name each tool <server>_<tool>")
_ROLES = {"human": "user", "ai": "assistant"}
_on_progress: ContextVar[Any] = ContextVar("on_progress", default=None)

# Imported by the first call of a tool.
find("langchain_core.tracers.context", "tracing_v2_enabled")


class _CallbacksOfTheCall:
    """The client has one progress callback for all calls, and the driver asks for one in single calls."""

    def __init__(self, elicit: Any) -> None:
        self._others = {"on_elicitation": lambda mcp, params, _: elicit(mcp, params)} if elicit else {}

    def to_mcp_format(self, *, context: Any) -> Any:
        report = _on_progress.get()
        on_progress = report and (lambda progress, total, message, _: report(progress, total, message))
        return _Callbacks(on_progress=on_progress, **self._others).to_mcp_format(context=context)


class LangChain(Framework):
    name = "langchain"
    version = version("langchain-mcp-adapters")
    transports = ("stdio", "http", "sse")
    revisions = HANDSHAKE_REVISIONS
    features = (
        *CANCEL_FEATURES,
        *("timeout", "default-timeout", "stream-timeout", "headers", "multi-server", "rendered"),
        "model-failures",
        *CALLBACK_FEATURES,
        *(LOGIN_FEATURES if "auth" in StreamableHttpConnection.__annotations__ else ()),
        *those({"progress": _Callbacks}),
    )
    options: Mapping[str, Json] = _OPTIONS | LOGIN_OPTIONS

    async def connect(self, config: Config) -> None:
        self.callbacks = session_callbacks(self, config)
        elicit = self.callbacks.pop("elicitation_callback", None) if _RELAYS_FORMS else None
        self.settings = {
            **accepted(MultiServerMCPClient, callbacks=_CallbacksOfTheCall(elicit)),
            **switches(config, "tool_name_prefix"),
        }
        connections = {server.name: self._connection(server, config) for server in config.servers}
        self.client = MultiServerMCPClient(connections, **self.settings)
        self.sessions = {
            name: await self.stack.enter_async_context(self.client.session(name))
            for name in connections
            if config.options["sessions"] == "kept"
        }

    async def list_tools(self) -> list[Json]:
        tools = [] if self.sessions else await self.client.get_tools()
        for name, session in self.sessions.items():
            tools += await load_mcp_tools(
                session, **accepted(load_mcp_tools, server_name=name), **self.settings
            )
        # As in LangGraph's ToolNode, the last tool of a name gets its calls.
        self.shown = {tool.name: tool for tool in tools}
        return [
            described(tool.name, tool.description, tool.args_schema, metadata=tool.metadata) for tool in tools
        ]

    async def call_tool(self, name: str, arguments: Json | None, progress: Any) -> Json:
        tool = await self.tool(name)
        _on_progress.set(progress_callback(self, progress))
        message = await tool.ainvoke({"type": "tool_call", "id": "1", "name": name, "args": arguments or {}})
        result = model_result([_block(part) for part in _parts(message)], isError=message.status == "error")
        if isinstance(message.artifact, dict):
            result["structuredContent"] = message.artifact["structured_content"]
        elif message.artifact:
            result["artifact"] = message.artifact
        return result

    async def list_prompts(self, cursor: str | None) -> Any:
        """The client has no list of its own, and gives its caller the session for that."""
        server = only(list(self.client.connections))
        async with AsyncExitStack() as stack:
            session = self.sessions.get(server) or await stack.enter_async_context(
                self.client.session(server)
            )
            return await session.list_prompts(cursor)

    async def get_prompt(self, name: str, arguments: Json | None) -> Json:
        server = only(list(self.client.connections))
        if self.sessions:
            messages = await load_mcp_prompt(self.sessions[server], name, arguments=arguments)
        else:
            messages = await self.client.get_prompt(server, name, arguments=arguments)
        return {
            "messages": [
                {"role": _ROLES[message.type], "content": _block(part)}
                for message in messages
                for part in _parts(message)
            ]
        }

    async def list_resources(self) -> list[Json]:
        """The client has no list but that of the contents which it loads when given no URI."""
        uris = dict.fromkeys(str(blob.metadata["uri"]) for blob in await self._resources(None))
        return [{"uri": uri} for uri in uris]

    async def read_resource(self, uri: str) -> Json:
        return {"contents": [_contents(blob) for blob in await self._resources(uri)]}

    async def _resources(self, uri: str | None) -> Any:
        server = only(list(self.client.connections))
        if self.sessions:
            return await load_mcp_resources(self.sessions[server], uris=uri)
        return await self.client.get_resources(server, uris=uri)

    def _connection(self, server: Server, config: Config) -> Json:
        session = {"read_timeout_seconds": duration(config.timeout), **self.callbacks}
        if server.transport == "stdio":
            place: Json = {"command": server.command, "args": server.args, "env": server.env}
            return {"transport": "stdio", **place, "session_kwargs": session}
        wait = float if server.transport == "sse" else duration
        return {
            "transport": "sse" if server.transport == "sse" else "streamable_http",
            "url": server.url,
            "headers": server.headers,
            **({} if config.timeout is None else {"timeout": wait(config.timeout)}),
            "sse_read_timeout": wait(config.timeouts["stream"]),
            "session_kwargs": session,
            **({"auth": login(self, server, config)} if server.oauth else {}),
        }


def _parts(message: Any) -> list[Any]:
    return message.content if isinstance(message.content, list) else [message.content]


def _block(part: str | Json) -> Json:
    if isinstance(part, str):
        return text_block(part)
    if "base64" in part:
        return binary_block(part.get("mime_type"), part["base64"])
    if "url" in part:
        return {"type": "resource_link", "uri": part["url"], "mimeType": part.get("mime_type")}
    return text_block(part["text"])


def _contents(blob: Any) -> Json:
    data = {"text": blob.data} if isinstance(blob.data, str) else {"blob": b64encode(blob.data).decode()}
    return {"uri": str(blob.metadata["uri"]), "mimeType": blob.mimetype, **data}
