"""`MCPManager`, which opens a new connection for each operation and so has nothing to close."""

import json
import logging
import math
from collections.abc import Mapping
from importlib import import_module
from importlib.metadata import version
from typing import Any

from loguru import logger
from mcp import types
from pydantic import TypeAdapter
from swarms.schemas.mcp_schemas import MCPConnection, MCPOAuthConfig
from swarms.tools.mcp_manager import MCPManager

from mcp_sparring.adapters.framework import described, text_block
from mcp_sparring.adapters.python_sdk.release import CANCEL_FEATURES, HANDSHAKE_REVISIONS
from mcp_sparring.kit import Adapter, Config, Json, Server, Unsupported, choice

_OAUTH_NAMES = {
    "grant": "grant_type",
    "authorization_endpoint": "authorization_url",
    "token_endpoint": "token_url",
    "cache": "use_token_cache",
    "cache_path": "token_storage_path",
}
# The manager dumps blocks under the SDK's Python field names.
_BLOCK: TypeAdapter[Any] = TypeAdapter(types.ContentBlock)

for _lazy in ("httpx", "mcp.client.auth", "mcp.client.sse", "mcp.client.streamable_http", "webbrowser"):
    import_module(_lazy)


def _log(line: Any) -> None:
    # Loguru's levels have the numbers of `logging`, but for SUCCESS, which lies between two of them.
    logging.getLogger("swarms").log(line.record["level"].no // 10 * 10, "%s", line)


logger.add(_log, level="DEBUG", format="{message}")


class FailedCall(Exception):
    """The manager returned an `error` in place of a `result`."""


class Swarms(Adapter):
    name = "swarms"
    version = version("swarms")
    transports = ("stdio", "http", "sse")
    revisions = HANDSHAKE_REVISIONS
    features = (
        *CANCEL_FEATURES,
        *("timeout", "call-timeout", "stream-timeout", "multi-server", "refresh", "rendered"),
        *("headers", "bearer", "api-key", "auto-transport"),
        *("oauth", "oauth-preregistered", "oauth-client-credentials", "oauth-scopes", "oauth-login-timeout"),
        *("oauth-given-token", "oauth-given-endpoints"),
        *("token-cache", "own-token-store", "token-cache-path", "token-cache-off"),
    )
    options: Mapping[str, Json] = {
        "retry_attempts": choice("How often a server is asked for its tools before it fails", "3", "2", "1")
    }
    loggers = ("swarms",)

    async def connect(self, config: Config) -> None:
        self.manager = MCPManager(
            mcp_configs=[_connection(server, config) for server in config.servers],
            retry_attempts=int(config.options["retry_attempts"]),
        )

    async def list_tools(self) -> list[Json]:
        functions = [tool["function"] for tool in await self.manager.aget_tools()]
        return [described(tool["name"], tool["description"], tool["parameters"]) for tool in functions]

    async def call_tool(self, name: str, arguments: Json | None) -> Json:
        outcome = await self.manager.acall_tool(name, arguments)
        if "error" in outcome:
            raise FailedCall(outcome["error"])
        result = outcome["result"]
        rendered = result if isinstance(result, str) else json.dumps(result)
        return {**_content(result), "isError": outcome["is_error"], "rendered": rendered}

    async def manage(self, action: str) -> None:
        if action != "refresh":
            raise Unsupported(f"MCPManager has no {action}")
        await self.manager.aget_tools(force_refresh=True)


def _content(result: Any) -> Json:
    """The manager gives the text, or the text beside the other blocks, or else the structured content."""
    if isinstance(result, str):
        return {"content": [text_block(result)]}
    if isinstance(result, dict) and result.keys() == {"text", "content"}:
        texts = [text_block(result["text"])] if result["text"] else []
        return {"content": [*texts, *map(_BLOCK.validate_python, result["content"])]}
    if isinstance(result, dict) and result.get("content") == []:
        return {"content": []}
    return {"content": [], "structuredContent": result}


def _connection(server: Server, config: Config) -> Any:
    seconds = {name: math.ceil(value) for name, value in config.timeouts.items()}
    key = server.api_key or {}
    optional = {"api_key_header": key.get("header"), "api_key_prefix": key.get("prefix")}
    return MCPConnection(
        name=server.name,
        transport="streamable_http" if server.transport == "http" else server.transport,
        url=server.url or None,
        command=server.command or None,
        args=server.args,
        env=server.env,
        headers=server.headers or None,
        authorization_token=server.bearer,
        api_key=key.get("key"),
        **{name: value for name, value in optional.items() if value is not None},
        oauth=_oauth(server.oauth, seconds["login"]) if server.oauth else None,
        timeout=seconds["request"],
        sse_read_timeout=seconds["stream"],
        tool_timeout=seconds["call"],
    )


def _oauth(oauth: Json, timeout: int) -> Any:
    given = {_OAUTH_NAMES.get(name, name): value for name, value in oauth.items() if value is not None}
    known = {name: value for name, value in given.items() if name in MCPOAuthConfig.model_fields}
    return MCPOAuthConfig(**known, callback_timeout=timeout)
