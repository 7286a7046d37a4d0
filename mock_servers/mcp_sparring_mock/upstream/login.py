"""Logs in to a real server, with the official SDK's OAuth client and the user's browser.

The client's own login cannot pass through: its token would be for the mock's address.
"""

import asyncio
from contextlib import aclosing
from importlib import import_module
from typing import Any

from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.upstream.target import Upstream

_ADVICE = "Give a token with --header 'Authorization: Bearer ...'"


class Login:
    """Its tokens are held in memory only."""

    def __init__(self, state: ServerState, upstream: Upstream) -> None:
        self._state, self._upstream = state, upstream
        self._auth: Any = None
        self._given_up = False
        #: The value for `Authorization`.
        self.header: str | None = None

    async def renew(self, rejected: str | None, status: int, challenge: str) -> bool:
        """Whether there now is another token to try. A client that stops waiting does not end the login."""
        if not self._given_up:
            await asyncio.shield(self._state.shared.spawn(self._renew(rejected, status, challenge)))
        return self.header != rejected

    async def _renew(self, rejected: str | None, status: int, challenge: str) -> None:
        try:
            # Neither is there beside an older SDK, and together they take half a second to import.
            sdk, web = await asyncio.to_thread(lambda: [*map(import_module, ("mcp.client.oauth", "httpx2"))])
        except ImportError:
            return self._give_up("that needs a newer release of the package mcp")
        try:
            self._auth = self._auth or sdk.BrowserAuth("mcp-sparring").for_server(self._upstream.url)
            async with aclosing(self._auth.async_auth_flow(web.Request("POST", self._upstream.url))) as flow:
                attempt = await anext(flow)
                if attempt.headers.get("authorization") == rejected:
                    refusal = web.Response(status, headers={"www-authenticate": challenge}, request=attempt)
                    attempt = await flow.asend(refusal)
        except StopAsyncIteration:
            return None  # a 403 that asks for no further scope
        except sdk.OAuthError as error:
            self._give_up(str(error))
            self._given_up = not isinstance(error, sdk.OAuthUnavailableError)
            return None
        self.header = attempt.headers.get("authorization")
        if self.header:
            self._upstream.credentials.append(("token", self.header.partition(" ")[2]))
            self._state.log.note("login", done=True)
        return None

    def _give_up(self, why: str) -> None:
        self._given_up = True
        problem = f"The upstream server wants a login, which failed: {why.rstrip('.')}. {_ADVICE}"
        self._state.log.note("login", done=False, problem=problem)
