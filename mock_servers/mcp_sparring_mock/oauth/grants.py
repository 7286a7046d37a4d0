"""The authorization endpoint and the token endpoint."""

import base64
import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.oauth.clients import Registry
from mcp_sparring_mock.oauth.ledger import Credential, Grant, Kind, Ledger
from mcp_sparring_mock.oauth.request import OAuthError, OAuthRequest
from mcp_sparring_mock.oauth.urls import (
    covers,
    is_local_redirect,
    is_safe_redirect,
    is_same_redirect,
    is_usable_redirect,
)
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.script.auth import Client, Issuer

_CODE_LIFE = 600
_VERIFIER = re.compile(r"[\w.~-]{43,128}", re.ASCII)
_CHALLENGE = re.compile(r"[\w-]{43}", re.ASCII)


@dataclass
class Audience:
    """The MCP endpoints that an authorization server issues tokens for."""

    urls: list[str]
    #: Before 2025-06-18 a client had no `resource` to send.
    must_be_named: bool


class Redirection(Reply):
    """Its body is also the query of its `Location`, so that a rule's `merge` and `omit` change both."""

    def __init__(self, uri: str, answer: Json) -> None:
        super().__init__(status=302, rpc=False)
        self._uri = uri
        self.body = answer

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "body" and isinstance(value, dict):
            self.headers["location"] = self._uri + ("&" if "?" in self._uri else "?") + urlencode(value)


class Grants:
    def __init__(
        self, settings: Issuer, registry: Registry, ledger: Ledger, audience: Callable[[], Audience]
    ) -> None:
        self._settings, self._registry, self._ledger, self._audience = settings, registry, ledger, audience

    def authorize(self, request: OAuthRequest, issuer: str) -> Reply:
        """A request with an unknown client or redirect URI gets a page. Any other goes back to the client."""
        request.read_params()
        client = self._registry.find(request.params.get("client_id"))
        if client is None:
            raise OAuthError("invalid_client", f"No client has the id {request.params.get('client_id')}")
        uri = _redirect_uri(request, client)
        try:
            answer = {"code": self._code(request, client, uri)}
        except OAuthError as refusal:
            request.note("refused", endpoint="authorize", **refusal.body)
            answer = refusal.body
        if "state" in request.params:
            answer["state"] = request.params["state"]
        return Redirection(uri, answer | ({"iss": issuer} if self._settings.iss else {}))

    def token(self, request: OAuthRequest, audiences: list[str]) -> Json:
        request.read_params()
        kind = request.params.get("grant_type", "")
        ways = {
            "authorization_code": self._redeem,
            "refresh_token": self._refresh,
            "client_credentials": self._for_machine,
        }
        if kind not in ways:
            raise OAuthError("unsupported_grant_type", f"grant_type must be one of {', '.join(ways)}")
        client = self._registry.authenticate(request, audiences)
        if kind not in client.grant_types:
            request.breach("grant-type", "unauthorized_client", f"The client has not registered {kind}")
        access, refresh = ways[kind](request, client, self._resource(request))
        request.note(
            "issued",
            grant=kind,
            client_id=client.client_id,
            scopes=access.scopes,
            resource=access.resource,
            access_token=access.value,
            refresh_token=refresh and refresh.value,
        )
        answer = {
            "access_token": access.value,
            "token_type": "Bearer",
            "expires_in": self._settings.expires_in,
            "refresh_token": refresh and refresh.value,
            "scope": " ".join(access.scopes) or None,
        }
        return {key: value for key, value in answer.items() if value is not None}

    def _code(self, request: OAuthRequest, client: Client, uri: str) -> str:
        params = request.params
        if params.get("response_type") != "code":
            request.breach("request", "unsupported_response_type", "response_type must be code")
        if "authorization_code" not in client.grant_types:
            request.breach(
                "grant-type", "unauthorized_client", "The client has not registered authorization_code"
            )
        challenge, method = params.get("code_challenge"), params.get("code_challenge_method", "plain")
        if challenge is None:
            request.breach("pkce", "invalid_request", "The authorization request has no code_challenge")
        elif method != "S256":
            request.breach("pkce", "invalid_request", f"The code_challenge_method is {method}, not S256")
        elif not _CHALLENGE.fullmatch(challenge):
            request.breach("pkce", "invalid_request", "The code_challenge is not 43 characters of base64url")
        grant = Grant(
            client.client_id, self._scopes(request), self._resource(request), uri, challenge, method
        )
        if self._settings.consent == "deny":
            raise OAuthError("access_denied", "The user said no")
        request.note("authorized", client_id=client.client_id, scopes=grant.scopes, resource=grant.resource)
        return self._ledger.issue("code", grant, _CODE_LIFE).value

    def _scopes(self, request: OAuthRequest) -> list[str]:
        asked, offered = request.params.get("scope", "").split(), self._settings.scopes_supported
        if offered is not None and (unknown := [scope for scope in asked if scope not in offered]):
            request.breach("scope", "invalid_scope", f"The server has no scope {' '.join(unknown)}")
        return [scope for scope in dict.fromkeys(asked) if scope not in self._settings.withheld_scopes]

    def _resource(self, request: OAuthRequest) -> str | None:
        """None gives a token for every endpoint of the audience."""
        resource, audience = request.params.get("resource"), self._audience()
        if resource is None:
            if audience.must_be_named:
                request.breach("resource", "invalid_target", "The request has no resource")
        elif not any(covers(resource, url) for url in audience.urls):
            problem = f"The resource {resource} is not {' or '.join(audience.urls) or 'known here'}"
            request.breach("resource", "invalid_target", problem)
            return None
        return resource

    def _presented(self, request: OAuthRequest, client: Client, kind: Kind, parameter: str) -> Credential:
        found = self._ledger.find(kind, request.params.get(parameter, ""))
        if found is None or found.grant.client_id not in (None, client.client_id):
            raise OAuthError("invalid_grant", f"This client was given no such {parameter}")
        if found.used:
            found.grant.revoked |= self._settings.reuse_revokes
            raise OAuthError("invalid_grant", f"The {parameter} was used before")
        if found.expired or found.grant.revoked:
            raise OAuthError("invalid_grant", f"The {parameter} has expired or was revoked")
        return found

    def _access(self, request: OAuthRequest, grant: Grant, resource: str | None) -> Credential:
        if (
            resource
            and grant.resource
            and not (covers(grant.resource, resource) or covers(resource, grant.resource))
        ):
            request.breach(
                "resource", "invalid_target", f"The login was for {grant.resource}, not {resource}"
            )
        access = self._ledger.issue("access", grant, self._settings.token_life)
        access.resource = grant.resource or resource
        return access

    def _redeem(
        self, request: OAuthRequest, client: Client, resource: str | None
    ) -> tuple[Credential, Credential | None]:
        code = self._presented(request, client, "code", "code")
        code.used, grant = True, code.grant
        if request.params.get("redirect_uri", grant.redirect_uri) != grant.redirect_uri:
            request.breach(
                "redirect-uri", "invalid_grant", "The redirect_uri is not that of the authorization"
            )
        _verify_pkce(request, grant)
        wanted = "refresh_token" in client.grant_types and self._settings.refresh != "never"
        return self._access(request, grant, resource), self._ledger.issue(
            "refresh", grant
        ) if wanted else None

    def _refresh(
        self, request: OAuthRequest, client: Client, resource: str | None
    ) -> tuple[Credential, Credential | None]:
        old = self._presented(request, client, "refresh", "refresh_token")
        asked = self._scopes(request)
        if beyond := [scope for scope in asked if scope not in old.scopes]:
            raise OAuthError("invalid_scope", f"A refresh cannot add the scope {' '.join(beyond)}")
        access = self._access(request, old.grant, resource)
        access.scopes = asked or old.scopes
        if self._settings.refresh == "rotate":
            old.used = True
            return access, self._ledger.issue("refresh", old.grant)
        return access, old if self._settings.refresh == "repeat" else None

    def _for_machine(
        self, request: OAuthRequest, client: Client, resource: str | None
    ) -> tuple[Credential, None]:
        if client.auth_methods == ["none"]:
            raise OAuthError("unauthorized_client", "A client with no secret cannot use client_credentials")
        return self._access(request, Grant(client.client_id, self._scopes(request), resource), resource), None


def _redirect_uri(request: OAuthRequest, client: Client) -> str:
    registered = client.redirect_uris
    uri = request.params.get("redirect_uri") or (registered[0] if registered and len(registered) == 1 else "")
    if not is_usable_redirect(uri):
        raise OAuthError("invalid_request", "The redirect_uri is missing, relative or has a fragment")
    if not is_safe_redirect(uri):
        request.breach(
            "redirect-safety", "invalid_request", f"The redirect URI {uri} is neither on localhost nor HTTPS"
        )
    known = (
        is_local_redirect(uri) if registered is None else any(is_same_redirect(r, uri) for r in registered)
    )
    if not known:
        request.breach("redirect-uri", "invalid_request", f"The redirect URI {uri} is not registered")
    return uri


def _verify_pkce(request: OAuthRequest, grant: Grant) -> None:
    if grant.challenge is None:
        return
    verifier = request.params.get("code_verifier", "")
    digest = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    if (digest if grant.challenge_method == "S256" else verifier) != grant.challenge:
        request.breach(
            "pkce", "invalid_grant", "The code_verifier is missing or does not match the challenge"
        )
    elif not _VERIFIER.fullmatch(verifier):
        request.breach("pkce", "invalid_grant", "The code_verifier is not 43 to 128 unreserved characters")
