"""Stands before the MCP endpoint, and answers every other path."""

from mcp_sparring_mock.entries import Exchange
from mcp_sparring_mock.host import Host
from mcp_sparring_mock.reply import Reply


class Guard:
    def __init__(self, host: Host) -> None:
        self._auth = host.script.auth

    def endpoint(self, path: str) -> str | None:
        """The name of the endpoint at this path, for rules and the journal."""
        return None

    async def respond(self, exchange: Exchange) -> Reply:
        """The default reply at a path other than the MCP endpoint."""
        return Reply(status=404, rpc=False)

    def admit(self, exchange: Exchange) -> Reply | None:
        """The challenge for a request to the MCP endpoint, or None if it may go on."""
        auth, headers = self._auth, exchange.headers
        if auth and auth.bearer and headers.get("authorization") != f"Bearer {auth.bearer}":
            return Reply(status=401, headers={"www-authenticate": "Bearer"}, rpc=False)
        if auth and auth.api_key and headers.get(auth.api_key.header) != auth.api_key.value:
            return Reply(status=401, rpc=False)
        return None
