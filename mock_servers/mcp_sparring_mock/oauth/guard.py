"""Stands before the MCP endpoint, and answers every other path."""

from mcp_sparring_mock.entries import Exchange
from mcp_sparring_mock.oauth.authority import Audience
from mcp_sparring_mock.oauth.controls import OAuthControls
from mcp_sparring_mock.oauth.headers import READING, bearer_token, challenged, wrong_verb
from mcp_sparring_mock.oauth.issuer import AuthorizationServer
from mcp_sparring_mock.oauth.resource import ProtectedResource
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.reply import Reply


class Guard:
    def __init__(self, state: ServerState, guards: "dict[str, Guard]") -> None:
        """It adds itself to `guards`, which the servers of one script share."""
        self._state, self._guards = state, guards
        self._auth = auth = state.script.auth
        if len(state.group) == 1:
            state.script.check_issuers()
        issuing = auth and auth.issuing
        self.resource = ProtectedResource(state, auth.oauth, self._issuers) if auth and auth.oauth else None
        self.issuer = AuthorizationServer(state, issuing, self._audience, self._issuers) if issuing else None
        self.controls = OAuthControls(state, self.resource, self.issuer, self._issuers)
        state.control_oauth = self.controls.perform
        guards[state.key] = self

    def endpoint(self, path: str) -> str | None:
        """The name of the endpoint at this path, for rules and the journal."""
        if self.resource and path in self.resource.described:
            return "resource-metadata"
        return self.issuer.endpoint(path) if self.issuer else None

    async def respond(self, exchange: Exchange) -> Reply:
        """The default reply at a path other than the MCP endpoint."""
        if self.resource and exchange.endpoint == "resource-metadata":
            return wrong_verb(exchange, READING) or Reply(self.resource.metadata(exchange.path), rpc=False)
        if self.issuer and exchange.endpoint != "other":
            return self.issuer.respond(exchange)
        return Reply(status=404, rpc=False)

    def admit(self, exchange: Exchange) -> Reply | None:
        """The challenge for a request to the MCP endpoint, or None if it may go on."""
        auth = self._auth
        if auth is None:
            return None
        if auth.api_key and exchange.headers.get(auth.api_key.header) != auth.api_key.value:
            return challenged(401, "ApiKey")
        if not (auth.bearer or self.resource):
            return None
        if len(exchange.headers.getlist("authorization")) + ("access_token" in exchange.query) > 1:
            problem = "The request has more than one access token"
            self._state.log.note("breach", problem=problem, topic="bearer", exchange=exchange.index)
            if self._state.script.strict:
                return challenged(400, "Bearer", error="invalid_request", error_description=problem)
        token = bearer_token(exchange)
        if auth.bearer and token == auth.bearer:
            return None
        if self.resource:
            return self.resource.admit(exchange)
        return challenged(401, "Bearer", error=None if token is None else "invalid_token")

    def _issuers(self) -> dict[str, AuthorizationServer]:
        return {key: guard.issuer for key, guard in list(self._guards.items()) if guard.issuer}

    def _audience(self) -> Audience:
        resources = [guard.resource for guard in list(self._guards.values()) if guard.resource]
        served = [resource for resource in resources if resource.urls_served_by(self.issuer)]
        urls = [url for resource in served for url in resource.urls_served_by(self.issuer)]
        return Audience(urls, all(resource.needs_resource for resource in served))
