"""What the authorization endpoint and the token endpoint both go by."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.oauth.clients import Registry
from mcp_sparring_mock.oauth.dpop import Proofs
from mcp_sparring_mock.oauth.ledger import Grant, Ledger
from mcp_sparring_mock.oauth.request import OAuthRequest
from mcp_sparring_mock.oauth.signer import Signer
from mcp_sparring_mock.oauth.urls import covers
from mcp_sparring_mock.script.auth import SCOPE, Client, Issuer


@dataclass
class Audience:
    """The MCP endpoints that an authorization server issues tokens for."""

    urls: list[str]
    #: Before 2025-06-18 a client had no `resource` to send.
    must_be_named: bool


@dataclass
class Authority:
    settings: Issuer
    registry: Registry
    ledger: Ledger
    audience: Callable[[], Audience]
    #: Its identifier and its token endpoint, by either of which an assertion may address it.
    names: list[str]
    signer: Signer
    trusted: Callable[[], list[Signer]]
    proofs: Proofs | None

    def scopes(self, request: OAuthRequest) -> list[str]:
        """Those that the request asks for and the user grants."""
        asked, offered = request.params.get("scope", "").split(), self.settings.scopes_supported
        unknown = [
            s for s in asked if not re.fullmatch(SCOPE, s) or (offered is not None and s not in offered)
        ]
        if unknown:
            request.breach("scope", "invalid_scope", f"The server has no scope {' '.join(unknown)}")
        return [scope for scope in dict.fromkeys(asked) if scope not in self.settings.withheld_scopes]

    def resources(self, request: OAuthRequest) -> list[str]:
        """Those that the request names and this server issues tokens for."""
        named, audience = list(dict.fromkeys(request.values("resource"))), self.audience()
        if not named and audience.must_be_named and not self.settings.provides:
            request.breach("resource", "invalid_target", "The request has no resource")
        known = [resource for resource in named if any(covers(resource, url) for url in audience.urls)]
        if foreign := [resource for resource in named if resource not in known]:
            own = " or ".join(url for url in audience.urls if "?" not in url) or "known here"
            request.breach("resource", "invalid_target", f"The resource {foreign[0]} is not {own}")
        return known

    def grant(self, request: OAuthRequest, client: Client, resources: list[str]) -> Grant:
        return Grant(client.client_id, self.scopes(request), resources, scoped="scope" in request.params)


def described(client_id: str | None, scopes: list[str], resources: list[str]) -> Json:
    """What the journal says of a login or a token."""
    first = resources[0] if resources else None
    return {"client_id": client_id, "scopes": scopes, "resource": first, "resources": resources}
