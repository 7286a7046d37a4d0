"""What a test, or a script's `oauth` action, can do to a server's logins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mcp_sparring_mock.oauth.issuer import AuthorizationServer, Issuers
from mcp_sparring_mock.oauth.ledger import Grant
from mcp_sparring_mock.oauth.resource import ProtectedResource
from mcp_sparring_mock.oauth.signer import Signer
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.script.auth import Client, OAuthControl, SwapIssuer


@dataclass(frozen=True)
class Tokens:
    access_token: str
    refresh_token: str


class OAuthControls:
    """They act on the authorization servers that this server uses now, or else on the one that it is."""

    def __init__(
        self,
        state: ServerState,
        resource: ProtectedResource | None,
        own: AuthorizationServer | None,
        issuers: Issuers,
    ) -> None:
        self._state, self._resource, self._own = state, resource, own
        self._all_issuers = issuers

    @property
    def issuer(self) -> str:
        """The identifier of the first authorization server."""
        return self._issuers[0].identifier

    @property
    def authorization_endpoint(self) -> str:
        return self._issuers[0].url_of("authorize")

    @property
    def token_endpoint(self) -> str:
        return self._issuers[0].url_of("token")

    def expire_tokens(self) -> None:
        """Every access token so far gets 401, and every signed grant is over. Refresh tokens still work."""
        for issuer in self._issuers:
            issuer.ledger.expire_access()
        self._state.log.note("oauth", step="expired")

    def revoke_tokens(self) -> None:
        """No access token, refresh token or code so far works any more."""
        for issuer in self._issuers:
            issuer.ledger.revoke_all()
        self._state.log.note("oauth", step="revoked")

    def forget_clients(self) -> None:
        """The clients that registered themselves are unknown from now on, and all tokens are revoked."""
        for issuer in self._issuers:
            issuer.registry.forget_registered()
            issuer.ledger.revoke_all()
        self._state.log.note("oauth", step="forgot")

    def swap_issuer(self, name: str) -> None:
        """Name another of the script's servers in the resource metadata, and take its tokens only."""
        able = list(self._all_issuers())
        if self._resource is None:
            raise ValueError(
                f"The server {self._state.name} has no `auth.oauth`, so it has no issuer to swap"
            )
        if name not in able:
            raise ValueError(f"No server {name!r} has `auth.issuer`. These have: {', '.join(able)}")
        self._resource.swap_issuer(name)
        self._state.log.note("oauth", step="swapped", issuer=self.issuer)

    def add_client(self, client_id: str, **fields: Any) -> None:
        """Register a client beforehand, with the fields of a script's `clients`."""
        self._issuers[0].registry.add(client := Client(client_id=client_id, **fields))
        self._issuers[0].state.changed_by(client)

    def issue_tokens(self, scopes: Sequence[str] = (), client_id: str | None = None) -> Tokens:
        """Tokens with no login. Without `client_id`, any client that the issuer knows may refresh them."""
        issuer = self._issuers[0]
        grant = Grant(client_id, list(scopes), [self._state.address.url] if self._resource else [])
        access = issuer.ledger.issue("access", grant, issuer.settings.token_life).value
        refresh = issuer.ledger.issue("refresh", grant).value
        issuer.state.log.note("oauth", step="given", access_token=access, refresh_token=refresh)
        return Tokens(access, refresh)

    def renew_nonces(self) -> None:
        """DPoP proofs need another nonce from now on, at the MCP endpoint and at its issuers."""
        for proofs in (self._resource and self._resource.proofs, *(each.proofs for each in self._issuers)):
            if proofs:
                proofs.renew_nonce()
        self._state.log.note("oauth", step="renewed")

    def id_token(self, client_id: str) -> str:
        """What a user's sign-on at this identity provider would have given that client."""
        return self._signer("identity").id_token(Grant(client_id, ["openid"], []))

    def identity_grant(self, client_id: str, audience: str, resource: str | None = None) -> str:
        """What this identity provider would give that client for its user's ID token."""
        grant = Grant(client_id, [], [resource] if resource else [])
        return self._signer("identity").identity_grant(grant, audience)

    def workload_token(self, audience: str) -> str:
        """This platform's JWT for a workload. `audience` is the token endpoint that is to take it."""
        return self._signer("workload").workload_token(audience)

    def _signer(self, role: str) -> Signer:
        if not (self._own and self._own.settings.provides == role):
            raise ValueError(
                f"The server {self._state.name} signs no such JWT. "
                f"Give its script `auth: {{issuer: {{provides: {role}}}}}`"
            )
        return self._own.signer

    def perform(self, control: OAuthControl) -> None:
        if isinstance(control, SwapIssuer):
            self.swap_issuer(control.swap_issuer)
        else:
            getattr(self, control)()

    @property
    def _issuers(self) -> list[AuthorizationServer]:
        issuers = self._resource.issuers() if self._resource else [self._own] if self._own else []
        if not issuers:
            raise ValueError(
                f"The server {self._state.name} has no OAuth. Give its script `auth: {{oauth: true}}`"
            )
        return issuers
