"""The grants in which one server vouches for a client at another: token exchange, and a JWT as the grant."""

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.oauth.authority import Authority
from mcp_sparring_mock.oauth.ledger import Grant
from mcp_sparring_mock.oauth.request import OAuthError, OAuthRequest
from mcp_sparring_mock.script.auth import Client

JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer"
TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
ID_JAG, ID_TOKEN = (f"urn:ietf:params:oauth:token-type:{name}" for name in ("id-jag", "id_token"))
ID_JAG_PROFILE = "urn:ietf:params:oauth:grant-profile:id-jag"


def exchange(authority: Authority, request: OAuthRequest, client: Client) -> Json:
    """An identity provider's answer to a client that shows its user's ID token."""
    for name, wanted in (("requested_token_type", ID_JAG), ("subject_token_type", ID_TOKEN)):
        if request.params.get(name) != wanted:
            request.breach("exchange", "invalid_request", f"{name} must be {wanted}")
    shown = authority.ledger.find("id", request.required("subject_token"))
    if shown is None or shown.audience != client.client_id or shown.grant.revoked:
        raise OAuthError("invalid_grant", "The subject_token is no valid ID token of this client")
    audience = request.required("audience")
    if authority.settings.consent == "deny":
        raise OAuthError("invalid_grant", "The organization does not allow this")
    grant = authority.grant(request, client, request.values("resource"))
    answer = {
        "issued_token_type": ID_JAG,
        "access_token": authority.signer.identity_grant(grant, audience),
        "token_type": "N_A",
        "expires_in": authority.settings.expires_in,
        "scope": " ".join(grant.scopes) if grant.scoped else None,
    }
    return {key: value for key, value in answer.items() if value is not None}


def vouched_grant(authority: Authority, request: OAuthRequest, client: Client | None) -> Grant:
    """What the request's `assertion` allows. A workload needs no client."""
    value = request.required("assertion")
    found = next(filter(None, (each.ledger.find("assertion", value) for each in authority.trusted())), None)
    if found is None:
        raise OAuthError("invalid_grant", "The assertion is no grant of an issuer that this server trusts")
    if found.expired or found.grant.revoked:
        raise OAuthError("invalid_grant", "The assertion has expired or was revoked")
    if found.audience not in authority.names:
        raise OAuthError("invalid_grant", f"The assertion is for {found.audience}, not {authority.names[0]}")
    owner, scopes = found.grant.client_id, authority.scopes(request)
    if owner is None:
        return Grant(
            client.client_id if client else None, scopes, authority.resources(request), scoped=bool(scopes)
        )
    if client is None or client.client_id != owner:
        raise OAuthError("invalid_client", f"The assertion is for the client {owner}", 401)
    # An enterprise's grant names the resource and the scopes, so the request need not.
    named = authority.resources(request) if "resource" in request.params else []
    allowed = [scope for scope in scopes if scope in found.scopes] if scopes and found.scopes else None
    granted = (found.scopes or scopes) if allowed is None else allowed
    return Grant(owner, granted, found.resources or named, scoped=bool(scopes))
