"""The authorization endpoint."""

import re
from typing import Any
from urllib.parse import urlencode

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.oauth.authority import Authority, described
from mcp_sparring_mock.oauth.request import SINGLE, OAuthError, OAuthRequest
from mcp_sparring_mock.oauth.urls import (
    is_local_redirect,
    is_safe_redirect,
    is_same_redirect,
    is_usable_redirect,
)
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.script.auth import Client

_CODE_LIFE = 600
_CHALLENGE = re.compile(r"[\w-]{43}", re.ASCII)
#: Unless these are beyond doubt, there is nowhere to send an error.
_ADDRESSING = {"client_id", "redirect_uri"}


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


def authorize(authority: Authority, request: OAuthRequest, issuer: str) -> Reply:
    """A request with an unknown client or redirect URI gets a page. Any other goes back to the client."""
    request.read_params()
    request.forbid_repeats(_ADDRESSING)
    client = authority.registry.find(request.required("client_id"))
    if client is None:
        raise OAuthError("invalid_client", f"No client has the id {request.params['client_id']}")
    uri = _redirect_uri(request, client)
    try:
        request.forbid_repeats(SINGLE - _ADDRESSING)
        answer = {"code": _code(authority, request, client, uri)}
    except OAuthError as refusal:
        request.note("refused", endpoint="authorize", **refusal.body)
        answer = refusal.body
    if "state" in request.params:
        answer["state"] = request.params["state"]
    return Redirection(uri, answer | ({"iss": issuer} if authority.settings.iss else {}))


def _code(authority: Authority, request: OAuthRequest, client: Client, uri: str) -> str:
    params = request.params
    if params.get("response_type") != "code":
        error = "unsupported_response_type" if "response_type" in params else "invalid_request"
        request.breach("request", error, "response_type must be code")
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
    grant = authority.grant(request, client, authority.resources(request))
    grant.redirect_uri, grant.challenge, grant.challenge_method = uri, challenge, method
    grant.key, grant.nonce = params.get("dpop_jkt") if authority.proofs else None, params.get("nonce")
    if authority.settings.consent == "deny":
        raise OAuthError("access_denied", "The user said no")
    request.note("authorized", **described(client.client_id, grant.scopes, grant.resources))
    return authority.ledger.issue("code", grant, _CODE_LIFE).value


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
