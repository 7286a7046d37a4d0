"""The token endpoint. An entry in `GRANTS` adds a grant type."""

import re
from collections.abc import Callable

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.oauth.authority import Authority, described
from mcp_sparring_mock.oauth.clients import is_claimed
from mcp_sparring_mock.oauth.dpop import INVALID, digest
from mcp_sparring_mock.oauth.federation import JWT_BEARER, TOKEN_EXCHANGE, exchange, vouched_grant
from mcp_sparring_mock.oauth.ledger import Credential, Grant, Kind
from mcp_sparring_mock.oauth.request import SINGLE, OAuthError, OAuthRequest
from mcp_sparring_mock.oauth.urls import covers
from mcp_sparring_mock.script.auth import Client, Issuer

_VERIFIER = re.compile(r"[\w.~-]{43,128}", re.ASCII)
#: An access token, and perhaps a refresh token.
Issued = tuple[Credential, Credential | None]


def token(authority: Authority, request: OAuthRequest) -> Json:
    request.read_params()
    request.forbid_repeats(SINGLE)
    kind, supported = request.required("grant_type"), grant_types(authority.settings)
    if kind not in (*GRANTS, *supported):
        raise OAuthError("unsupported_grant_type", f"grant_type must be one of {', '.join(supported)}")
    # First, since the retry with a nonce may bring the same code or assertion again.
    key = _proven_key(authority, request)
    if kind == JWT_BEARER:
        client = authority.registry.authenticate(request, authority.names) if is_claimed(request) else None
        grant = vouched_grant(authority, request, client)
        return _answer(authority, request, (_access(authority, request, grant, []), None), key)
    client = authority.registry.authenticate(request, authority.names)
    if kind == TOKEN_EXCHANGE:
        return exchange(authority, request, client)
    if kind not in client.grant_types:
        request.breach("grant-type", "unauthorized_client", f"The client has not registered {kind}")
    _check_binding(authority, request, key)
    access, refresh = GRANTS[kind](authority, request, client, authority.resources(request))
    # A client with a secret may change its key: the secret binds its refresh token.
    access.grant.key = key if client.auth_methods == ["none"] else None
    return _answer(authority, request, (access, refresh), key, client.client_id)


def _answer(
    authority: Authority, request: OAuthRequest, issued: Issued, key: str | None, client_id: str | None = None
) -> Json:
    access, refresh = issued
    access.key = key
    request.note(
        "issued",
        grant=request.params["grant_type"],
        **described(client_id or access.grant.client_id, access.scopes, access.resources),
        access_token=access.value,
        refresh_token=refresh and refresh.value,
        **({"key": key} if key else {}),
    )
    signs_on = authority.settings.provides == "identity" and "openid" in access.scopes
    answer = {
        "access_token": access.value,
        "token_type": "DPoP" if key else "Bearer",
        "expires_in": authority.settings.expires_in,
        "refresh_token": refresh and refresh.value,
        # With no `scope` the client would take it that it got all that it asked for.
        "scope": " ".join(access.scopes) if access.scopes or access.grant.scoped else None,
        "id_token": authority.signer.id_token(access.grant) if signs_on else None,
    }
    return {name: value for name, value in answer.items() if value is not None}


def grant_types(settings: Issuer) -> list[str]:
    """Those that a server with these settings advertises."""
    usual = [kind for kind in GRANTS if kind != "refresh_token" or settings.refresh != "never"]
    further = {JWT_BEARER: bool(settings.trusts), TOKEN_EXCHANGE: settings.provides == "identity"}
    return usual + [kind for kind, offered in further.items() if offered]


def _proven_key(authority: Authority, request: OAuthRequest) -> str | None:
    key = authority.proofs.key_of(request) if authority.proofs else None
    if authority.proofs and authority.proofs.settings.required and key is None:
        raise OAuthError(INVALID, "The token request has no DPoP proof")
    return key


def _check_binding(authority: Authority, request: OAuthRequest, key: str | None) -> None:
    presented: dict[Kind, str] = {"code": "code", "refresh": "refresh_token"}
    for kind, parameter in presented.items():
        found = authority.ledger.find(kind, request.params.get(parameter, ""))
        if found and found.grant.key not in (None, key):
            raise OAuthError("invalid_grant", f"The {parameter} is bound to another DPoP key")


def _redeem(authority: Authority, request: OAuthRequest, client: Client, resources: list[str]) -> Issued:
    code = _presented(authority, request, client, "code", "code")
    grant = code.grant
    if request.params.get("redirect_uri", grant.redirect_uri) != grant.redirect_uri:
        request.breach("redirect-uri", "invalid_grant", "The redirect_uri is not that of the authorization")
    # First, so that whoever has only the code cannot end the login by replaying it.
    _verify_pkce(request, grant)
    _check_unspent(authority, code, "code")
    access, code.used = _access(authority, request, grant, resources), True
    wanted = "refresh_token" in client.grant_types and authority.settings.refresh != "never"
    return access, authority.ledger.issue("refresh", grant) if wanted else None


def _refresh(authority: Authority, request: OAuthRequest, client: Client, resources: list[str]) -> Issued:
    old = _presented(authority, request, client, "refresh", "refresh_token")
    _check_unspent(authority, old, "refresh_token")
    asked = authority.scopes(request)
    if beyond := [scope for scope in asked if scope not in old.scopes]:
        raise OAuthError("invalid_scope", f"A refresh cannot add the scope {' '.join(beyond)}")
    access = _access(authority, request, old.grant, resources)
    access.scopes = asked or old.scopes
    if authority.settings.refresh == "rotate":
        old.used = True
        return access, authority.ledger.issue("refresh", old.grant)
    return access, old if authority.settings.refresh == "repeat" else None


def _for_machine(authority: Authority, request: OAuthRequest, client: Client, resources: list[str]) -> Issued:
    if client.auth_methods == ["none"]:
        raise OAuthError("unauthorized_client", "A client with no secret cannot use client_credentials")
    return _access(authority, request, authority.grant(request, client, resources), resources), None


#: Each takes the authenticated client, and the resources that the request names.
GRANTS: dict[str, Callable[[Authority, OAuthRequest, Client, list[str]], Issued]] = {
    "authorization_code": _redeem,
    "refresh_token": _refresh,
    "client_credentials": _for_machine,
}


def _presented(
    authority: Authority, request: OAuthRequest, client: Client, kind: Kind, parameter: str
) -> Credential:
    found = authority.ledger.find(kind, request.required(parameter))
    if found is None or found.grant.client_id not in (None, client.client_id):
        raise OAuthError("invalid_grant", f"This client was given no such {parameter}")
    return found


def _check_unspent(authority: Authority, credential: Credential, parameter: str) -> None:
    if credential.used:
        credential.grant.revoked |= authority.settings.reuse_revokes
        raise OAuthError("invalid_grant", f"The {parameter} was used before")
    if credential.expired or credential.grant.revoked:
        raise OAuthError("invalid_grant", f"The {parameter} has expired or was revoked")


def _access(authority: Authority, request: OAuthRequest, grant: Grant, resources: list[str]) -> Credential:
    """A token for what both the login and this request name."""
    common = []
    for resource in resources:
        if not grant.resources or any(covers(granted, resource) for granted in grant.resources):
            common.append(resource)
        elif within := [granted for granted in grant.resources if covers(resource, granted)]:
            common += within
        else:
            problem = f"The login was for {' and '.join(grant.resources)}, not {resource}"
            request.breach("resource", "invalid_target", problem)
    access = authority.ledger.issue("access", grant, authority.settings.token_life)
    access.resources = common or grant.resources
    return access


def _verify_pkce(request: OAuthRequest, grant: Grant) -> None:
    if grant.challenge is None:
        return
    verifier = request.params.get("code_verifier")
    if verifier is None:
        request.breach("pkce", "invalid_request", "The code_verifier is missing")
        return
    if (digest(verifier) if grant.challenge_method == "S256" else verifier) != grant.challenge:
        request.breach("pkce", "invalid_grant", "The code_verifier does not match the challenge")
    elif not _VERIFIER.fullmatch(verifier):
        request.breach("pkce", "invalid_grant", "The code_verifier is not 43 to 128 unreserved characters")
