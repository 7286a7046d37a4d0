"""MCP servers on an `Agent`, through the function tools that it makes of them for a model."""

import json
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from importlib.metadata import version
from typing import Any

from agents.agent import MCPConfig
from agents.tool import default_tool_error_function

from agents import Agent, RunContextWrapper, mcp
from mcp_sparring.adapters.framework import (
    Framework,
    binary_block,
    described,
    failure_for_model,
    model_result,
    only,
    switch,
    switches,
    text_block,
)
from mcp_sparring.adapters.python_sdk.callbacks import session_callbacks
from mcp_sparring.adapters.python_sdk.login import LOGIN_FEATURES, LOGIN_OPTIONS, login
from mcp_sparring.adapters.python_sdk.release import (
    CANCEL_FEATURES,
    REVISIONS,
    accepted,
    default_of,
    find,
    takes,
    those,
)
from mcp_sparring.kit import Config, Json, Server, Unsupported

_CLASSES = {"stdio": "MCPServerStdio", "http": "MCPServerStreamableHttp", "sse": "MCPServerSse"}
_SERVERS = {transport: getattr(mcp, name) for transport, name in _CLASSES.items() if hasattr(mcp, name)}
_ToolContext = find("agents.tool_context", "ToolContext") or RunContextWrapper
_Manager: Any = getattr(mcp, "MCPServerManager", None)
_TAKES_AUTH = "auth" in mcp.MCPServerSseParams.__annotations__
_HAS_TIMEOUT = takes(mcp.MCPServerStdio, "client_session_timeout_seconds")
# Made at the start: it fails on an `openai` that is too new, which is no fault of the MCP client.
_RUN = RunContextWrapper(None)
_meta_of_the_call: ContextVar[Json | None] = ContextVar("meta", default=None)

_AGENT_OPTIONS = {
    "include_server_in_tool_names": switch("Put the server's name into the name of each tool"),
    "convert_schemas_to_strict": switch("Rewrite input schemas into OpenAI's strict form"),
}
_SERVER_OPTIONS = {
    "cache_tools_list": switch("List a server's tools once"),
    "use_structured_content": switch("Give the model structuredContent in place of the content"),
    "renew_expired_session": switch("Start a new HTTP session when the server has dropped the old one"),
}


class OpenAiAgents(Framework):
    name = "openai-agents"
    version = version("openai-agents")
    transports = tuple(_SERVERS)
    revisions = REVISIONS
    features = (
        *CANCEL_FEATURES,
        *("default-timeout", "stream-timeout", "headers", "multi-server", "rendered", "schema-forms"),
        *("direct-call", "refresh", "disconnect", "reconnect", "model-failures", "any-arguments"),
        *(LOGIN_FEATURES if _TAKES_AUTH else ()),
        *those(
            {
                "timeout": _HAS_TIMEOUT,
                "notifications": takes(mcp.MCPServerStdio, "message_handler"),
                "start-mode": _Manager,
                "tool-filter": takes(mcp.MCPServerStdio, "tool_filter"),
                "call-meta": takes(mcp.MCPServerStdio, "tool_meta_resolver"),
            }
        ),
    )
    default_timeout = (
        default_of(mcp.MCPServerStdio, "client_session_timeout_seconds") if _HAS_TIMEOUT else None
    )
    options: Mapping[str, Json] = {
        **(LOGIN_OPTIONS if _TAKES_AUTH else {}),
        **({"connect_in_parallel": switch("Let an MCPServerManager own the servers")} if _Manager else {}),
        **{name: option for name, option in _AGENT_OPTIONS.items() if name in MCPConfig.__annotations__},
        **{
            name: option
            for name, option in _SERVER_OPTIONS.items()
            if any(takes(server, name) for server in _SERVERS.values())
        },
    }
    loggers = ("openai.agents",)

    async def connect(self, config: Config) -> None:
        self.config, self.parallel = config, config.options.get("connect_in_parallel") == "true"
        self.servers = [self._server(server, config) for server in config.servers]
        settings = {"failure_error_function": _note_failure, **switches(config, *_AGENT_OPTIONS)}
        self.agent = Agent("sparring", mcp_servers=self.servers, mcp_config=settings)
        await self._open()

    async def _open(self) -> None:
        modes = {server.start for server in self.config.servers if server.start}
        if len(modes) > 1:
            raise Unsupported("MCPServerManager is strict or lenient for all of its servers")
        if modes or self.parallel:
            wait = accepted(_Manager, connect_timeout_seconds=self.config.timeout)
            self.manager = _Manager(
                self.servers, strict="lenient" not in modes, connect_in_parallel=self.parallel, **wait
            )
            self.agent.mcp_servers = (await self.stack.enter_async_context(self.manager)).active_servers
        else:
            for server in self.servers:
                await self.stack.enter_async_context(server)

    async def list_tools(self, form: str | None = None) -> list[Json]:
        agent = self.agent
        if form:
            agent = agent.clone(
                mcp_config={**agent.mcp_config, "convert_schemas_to_strict": form == "strict"}
            )
        tools = await agent.get_all_tools(**accepted(agent.get_all_tools, run_context=_RUN))
        self.shown = {tool.name: tool for tool in tools}
        return [
            described(tool.name, tool.description, tool.params_json_schema, strict=tool.strict_json_schema)
            for tool in tools
        ]

    async def call_tool(self, name: str, server: str | None, meta: Json | None, arguments: Any = ...) -> Any:
        _meta_of_the_call.set(meta)
        if server is not None:
            names = [each.name for each in self.config.servers]
            return await self.servers[names.index(server)].call_tool(
                name, None if arguments is ... else arguments
            )
        tool, written = await self.tool(name), "" if arguments is ... else json.dumps(arguments)
        call = accepted(_ToolContext, tool_name=name, tool_call_id="1", tool_arguments=written)
        errors: list[Exception] = []
        output = await tool.on_invoke_tool(_ToolContext(errors, **call), written)
        if errors:
            return failure_for_model(output, output, errors[0])
        if isinstance(output, str):
            return {"content": _blocks_in(output), "rendered": output}
        return model_result([_block(part) for part in (output if isinstance(output, list) else [output])])

    async def manage(self, action: str) -> None:
        if action == "refresh":
            for server in self.servers:
                server.invalidate_tools_cache()
        elif self.parallel and action == "disconnect":
            await self.manager.cleanup_all()
        elif self.parallel and action == "reconnect":
            self.agent.mcp_servers = await self.manager.reconnect(failed_only=False)
        elif action in ("disconnect", "reconnect"):
            await self.in_connect_task(self.close if action == "disconnect" else self._open)
        else:
            raise Unsupported(f"the Agents SDK has no {action}")

    if hasattr(mcp.MCPServer, "list_prompts"):

        async def list_prompts(self) -> Any:
            return await only(self.servers).list_prompts()

        async def get_prompt(self, name: str, arguments: Json | None) -> Any:
            return await only(self.servers).get_prompt(name, arguments)

    if hasattr(mcp.MCPServer, "list_resources"):

        async def list_resources(self, cursor: str | None) -> Any:
            return await only(self.servers).list_resources(cursor)

        async def list_resource_templates(self, cursor: str | None) -> Any:
            return await only(self.servers).list_resource_templates(cursor)

        async def read_resource(self, uri: str) -> Any:
            return await only(self.servers).read_resource(uri)

    def _server(self, server: Server, config: Config) -> Any:
        if server.transport == "stdio":
            params: Json = {"command": server.command, "args": server.args, "env": server.env}
        else:
            params = {"url": server.url, "headers": server.headers}
            params["sse_read_timeout"] = config.timeouts["stream"]
            if config.timeout is not None:
                params["timeout"] = config.timeout
            if server.oauth:
                params["auth"] = login(self, server, config)
        kind = _SERVERS[server.transport]
        settings = accepted(
            kind,
            client_session_timeout_seconds=config.timeout,
            message_handler=session_callbacks(self, config)["message_handler"],
            tool_filter=server.tools and {"allowed_tool_names": server.tools},
            tool_meta_resolver=lambda _: _meta_of_the_call.get(),
            # A name is optional, and without one the client makes one of the URL or the command.
            name=server.name if len(config.servers) > 1 else None,
            **switches(config, *_SERVER_OPTIONS),
        )
        return kind(params, **settings)


def _note_failure(run: Any, error: Exception) -> Any:
    """The default, and a note: nobody could tell its sentence for the model from a result."""
    run.context.append(error)
    return default_tool_error_function(run, error)


def _block(part: Json) -> Json:
    if part["type"] != "image":
        return text_block(part["text"])
    mime_type, _, data = part["image_url"].removeprefix("data:").partition(";base64,")
    return binary_block(mime_type, data)


def _blocks_in(output: str) -> list[Json]:
    """Older releases give the model the JSON of the blocks."""
    with suppress(ValueError):
        decoded = json.loads(output)
        blocks = decoded if isinstance(decoded, list) else [decoded]
        if all(isinstance(block, dict) and "type" in block for block in blocks):
            return blocks
    return [text_block(output)]
