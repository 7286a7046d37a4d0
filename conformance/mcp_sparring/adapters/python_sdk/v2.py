"""`Client` of mcp 2.x."""

from typing import Any

from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client

from mcp_sparring.adapters.python_sdk.base import SdkAdapter
from mcp_sparring.adapters.python_sdk.callbacks import listen, session_callbacks
from mcp_sparring.adapters.python_sdk.extensions import Skills, SkillsExtension
from mcp_sparring.adapters.python_sdk.login import LOGIN_FEATURES, LOGIN_OPTIONS, login
from mcp_sparring.adapters.python_sdk.release import HTTPX, accepted, find, takes, those
from mcp_sparring.kit import Config, Json, choice

_BearerAuth = find("mcp.client.oauth", "BearerAuth")

_OPTIONS = {"mode": choice("`legacy` skips server/discover and sends initialize", "auto", "legacy")}
_OPTIONS |= LOGIN_OPTIONS
if takes(streamable_http_client, "keep_open_on_network_error"):
    _OPTIONS["keep-open"] = choice("keep_open_on_network_error of the HTTP transport", "false", "true")


class ClientAdapter(SdkAdapter):
    features = (
        *SdkAdapter.features,
        *LOGIN_FEATURES,
        *those({"bearer": _BearerAuth, "skills": SkillsExtension}),
    )
    options = _OPTIONS

    async def connect(self, config: Config) -> None:
        form_only = "elicitation" in config.handlers and "elicitation-url" not in config.handlers
        modes = types.ElicitationCapability(form=types.FormElicitationCapability()) if form_only else None
        skills = "skills" in config.extensions
        self.client = Client(
            await self._transport(config),
            mode=config.options["mode"],
            read_timeout_seconds=config.timeout,
            **accepted(
                Client, elicitation_capabilities=modes, extensions=[SkillsExtension()] if skills else None
            ),
            **session_callbacks(self, config),
        )
        await self.stack.enter_async_context(self.client)
        if skills:
            self._skills = Skills(self.client)

    async def list_skills(self) -> Any:
        return await self._skills.list()

    async def read_skill(self, uri: str, path: str) -> Json:
        return await self._skills.read(uri, path)

    async def subscribe(self, subscription: str, notifications: Json) -> None:
        await listen(self, self.client, subscription, notifications)

    async def _transport(self, config: Config) -> Any:
        server, request, stream = config.server, config.timeout, config.timeouts["stream"]
        if server.transport == "stdio":
            return stdio_client(
                StdioServerParameters(command=server.command, args=server.args, env=server.env)
            )
        if server.transport == "sse":
            waits = accepted(sse_client, timeout=request, sse_read_timeout=stream)
            return sse_client(server.url, server.headers, **waits, auth=self._auth(config))
        timeout = None if request is None else HTTPX.Timeout(request, read=stream)
        http = create_mcp_http_client(server.headers, timeout, self._auth(config))
        await self.stack.enter_async_context(http)
        keep_open = {"keep_open_on_network_error": True} if config.options.get("keep-open") == "true" else {}
        return streamable_http_client(server.url, http_client=http, **keep_open)

    def _auth(self, config: Config) -> Any:
        server = config.server
        return _BearerAuth(server.bearer) if server.bearer else login(self, server, config)
