"""`MCPServerStdio` and its siblings, which are built on the Python SDK."""

from collections.abc import Mapping
from typing import Any

from pydantic_ai import mcp

from mcp_sparring.adapters.framework import switches
from mcp_sparring.adapters.pydantic_ai.base import CACHES, TOOLSET, Toolsets, with_meta
from mcp_sparring.adapters.python_sdk.callbacks import ELICITATION_FEATURES, session_callbacks
from mcp_sparring.adapters.python_sdk.login import LOGIN_FEATURES, LOGIN_OPTIONS, login
from mcp_sparring.adapters.python_sdk.release import CANCEL_FEATURES, HANDSHAKE_REVISIONS, HTTPX, accepted
from mcp_sparring.kit import Config, Json, Server

_CLASSES = {"http": "MCPServerStreamableHTTP", "sse": "MCPServerSSE"}


class ServerAdapter(Toolsets):
    revisions = HANDSHAKE_REVISIONS
    features = (
        *Toolsets.features,
        *("timeout", "default-timeout", "headers"),
        *CANCEL_FEATURES,
        *ELICITATION_FEATURES,
        *LOGIN_FEATURES,
    )
    options: Mapping[str, Json] = {**CACHES, **LOGIN_OPTIONS}

    def toolset_of(self, server: Server, config: Config) -> Any:
        settings = accepted(
            TOOLSET,
            id=server.name,
            tool_prefix=server.prefix,
            timeout=config.timeout,
            read_timeout=config.timeout,
            process_tool_call=with_meta,
            elicitation_callback=session_callbacks(self, config).get("elicitation_callback"),
            **switches(config, *CACHES),
        )
        if server.transport == "stdio":
            return TOOLSET(server.command, server.args, env=server.env, **settings)
        if server.oauth:
            # It takes either headers or a client.
            auth = login(self, server, config)
            settings["http_client"] = HTTPX.AsyncClient(
                auth=auth, headers=server.headers, timeout=config.timeout
            )
        else:
            settings["headers"] = server.headers
        return getattr(mcp, _CLASSES[server.transport])(url=server.url, **settings)

    def named(self, toolset: Any, server: Server) -> Any:
        return toolset
