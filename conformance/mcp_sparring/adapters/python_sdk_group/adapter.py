"""`ClientSessionGroup`, which reads each server's lists once, as it connects."""

from collections.abc import Mapping
from typing import Any

from mcp import StdioServerParameters
from mcp.client import session_group as sdk

from mcp_sparring.adapters.framework import only, switch
from mcp_sparring.adapters.python_sdk.callbacks import CALLBACK_FEATURES, progress_callback, session_callbacks
from mcp_sparring.adapters.python_sdk.release import (
    CANCEL_FEATURES,
    DUTIES,
    HANDSHAKE_REVISIONS,
    VERSION,
    accepted,
    duration,
    takes,
    those,
)
from mcp_sparring.kit import Adapter, Config, Json, Server, Unsupported

_SessionParameters = getattr(sdk, "ClientSessionParameters", None)


class PythonSdkGroup(Adapter):
    name = "python-sdk-group"
    version = VERSION
    transports = ("stdio", "http", "sse")
    revisions = HANDSHAKE_REVISIONS
    features = (
        *CANCEL_FEATURES,
        *("default-timeout", "stream-timeout", "headers", "multi-server", "add-remove"),
        *(("timeout", *CALLBACK_FEATURES) if _SessionParameters else ()),
        *those({"progress": takes(sdk.ClientSessionGroup.call_tool, "progress_callback")}),
    )
    duties = DUTIES
    options: Mapping[str, Json] = {
        "component_name_hook": switch("Name each item <serverInfo.name>_<name>, as the SDK's example does")
    }
    loggers = ("mcp", "client")

    async def connect(self, config: Config) -> None:
        self.config = config
        self.sessions: dict[str, Any] = {}
        hook = _qualified if config.options["component_name_hook"] == "true" else None
        self.group = await self.stack.enter_async_context(sdk.ClientSessionGroup(component_name_hook=hook))
        for server in config.servers:
            await self._add(server)

    async def list_tools(self) -> list[Any]:
        return _under_their_keys(self.group.tools)

    async def call_tool(self, name: str, arguments: Json | None, progress: Any) -> Any:
        call = self.group.call_tool
        return await call(
            name, arguments, **accepted(call, progress_callback=progress_callback(self, progress))
        )

    async def list_prompts(self) -> list[Any]:
        return _under_their_keys(self.group.prompts)

    async def get_prompt(self, name: str, arguments: Json | None) -> Any:
        prompt = self.group.prompts.get(name)
        return await only(self.group.sessions).get_prompt(prompt.name if prompt else name, arguments)

    async def list_resources(self) -> list[Any]:
        return _under_their_keys(self.group.resources)

    async def read_resource(self, uri: str) -> Any:
        return await only(self.group.sessions).read_resource(uri)

    async def manage(self, action: str, server: str, config: Server) -> None:
        if action == "add":
            await self.in_connect_task(lambda: self._add(config))
        elif action == "remove":
            await self.in_connect_task(lambda: self.group.disconnect_from_server(self.sessions[server]))
        else:
            raise Unsupported(f"ClientSessionGroup has no {action}")

    async def _add(self, server: Server) -> None:
        config = self.config
        if server.transport == "stdio":
            parameters = [StdioServerParameters(command=server.command, args=server.args, env=server.env)]
        else:
            kind = sdk.SseServerParameters if server.transport == "sse" else sdk.StreamableHttpParameters
            waits = {"timeout": config.timeout, "sse_read_timeout": config.timeouts["stream"]}
            parameters = [kind(url=server.url, headers=server.headers, **accepted(kind, **waits))]
        if _SessionParameters:
            parameters.append(_SessionParameters(duration(config.timeout), **session_callbacks(self, config)))
        self.sessions[server.name] = await self.group.connect_to_server(*parameters)


def _qualified(name: str, server_info: Any) -> str:
    return f"{server_info.name}_{name}"


def _under_their_keys(items: Mapping[str, Any]) -> list[Any]:
    return [item.model_copy(update={"name": key}) for key, item in items.items()]
