"""The operations that `ClientSession` of 1.x and `Client` of 2.x spell alike."""

from typing import Any

from mcp import ClientSession

from mcp_sparring.adapters.python_sdk.callbacks import CALLBACK_FEATURES, progress_callback
from mcp_sparring.adapters.python_sdk.release import (
    CANCEL_FEATURES,
    DUTIES,
    REVISIONS,
    VERSION,
    accepted,
    default_of,
    takes,
    those,
)
from mcp_sparring.kit import Adapter, Json, Unsupported


class SdkAdapter(Adapter):
    name = "python-sdk"
    version = VERSION
    transports = ("stdio", "http", "sse")
    revisions = REVISIONS
    features = (
        *("timeout", "default-timeout", "stream-timeout", "headers", "progress", "roots-changed"),
        *CANCEL_FEATURES,
        *CALLBACK_FEATURES,
        "whole-objects",
        *those(
            {
                "call-meta": takes(ClientSession.call_tool, "meta"),
                "sampling-tools": takes(ClientSession, "sampling_capabilities"),
            }
        ),
    )
    duties = DUTIES
    default_timeout = default_of(ClientSession, "read_timeout_seconds")
    loggers = ("mcp", "client")

    client: Any

    async def list_tools(self, cursor: str | None) -> Any:
        return await self.client.list_tools(cursor=cursor)

    async def call_tool(self, name: str, arguments: Json | None, progress: Any, meta: Json | None) -> Any:
        call = self.client.call_tool
        return await call(
            name, arguments, progress_callback=progress_callback(self, progress), **accepted(call, meta=meta)
        )

    async def list_prompts(self, cursor: str | None) -> Any:
        return await self.client.list_prompts(cursor=cursor)

    async def get_prompt(self, name: str, arguments: Json | None) -> Any:
        return await self.client.get_prompt(name, arguments)

    async def list_resources(self, cursor: str | None) -> Any:
        return await self.client.list_resources(cursor=cursor)

    async def list_resource_templates(self, cursor: str | None) -> Any:
        return await self.client.list_resource_templates(cursor=cursor)

    async def read_resource(self, uri: str) -> Any:
        return await self.client.read_resource(uri)

    async def manage(self, action: str) -> None:
        if action != "roots-changed":
            raise Unsupported(f"the SDK has no {action}")
        await self.client.send_roots_list_changed()
