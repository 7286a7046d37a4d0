"""The clients of an authorization server: who they are, and how they prove it."""

import base64
import json
import secrets
import time
from typing import Any, get_args
from urllib.parse import unquote_plus

from pydantic import BaseModel, ValidationError

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.oauth.ledger import keep, new_secret
from mcp_sparring_mock.oauth.request import OAuthError, OAuthRequest
from mcp_sparring_mock.oauth.urls import is_safe_redirect, is_usable_redirect
from mcp_sparring_mock.protocol.state import ServerState
from mcp_sparring_mock.script.auth import Client, GrantType, Issuer

_ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
SIGNING_ALGORITHMS = ["ES256", "RS256", "PS256"]
#: What a registration keeps as it was sent: the rest of RFC 7591, and `application_type` of OpenID Connect.
_KEPT_AS_SENT = {"client_name", "client_uri", "logo_uri", "tos_uri", "policy_uri", "contacts", "scope"}
_KEPT_AS_SENT |= {"jwks_uri", "software_id", "software_version", "application_type"}


class _Registration(BaseModel):
    """The fields of RFC 7591 that matter here, with its defaults."""

    redirect_uris: list[str] = []
    grant_types: list[str] = ["authorization_code"]
    response_types: list[str] = ["code"]
    token_endpoint_auth_method: str = "client_secret_basic"
    jwks: Json | None = None


class Registry:
    def __init__(self, state: ServerState, settings: Issuer) -> None:
        self._state, self._settings = state, settings
        self._registered: dict[str, Client] = {}
        self._assertions: dict[str, None] = {}
        self._known = [*settings.clients, *settings.client_documents]

    def find(self, client_id: str | None) -> Client | None:
        for client in self._known:
            if self._state.expand(client.client_id) == client_id:
                return client.model_copy(update={"client_id": client_id})
        return self._registered.get(client_id or "")

    def add(self, client: Client) -> None:
        self._known = [client, *self._known]

    def forget_registered(self) -> None:
        self._registered = {}

    def documents(self) -> dict[str, Json]:
        """The client-id metadata documents, by URL."""
        written = (
            self._state.expand(client.model_dump(exclude_none=True, exclude={"client_secret"}))
            | {"token_endpoint_auth_method": "private_key_jwt" if client.jwks else "none"}
            for client in self._settings.client_documents
        )
        return {doc["client_id"]: {"redirect_uris": ["http://127.0.0.1/callback"]} | doc for doc in written}

    def register(self, request: OAuthRequest) -> Json:
        sent, asked = _read_registration(request)
        method = asked.token_endpoint_auth_method
        if method not in self._settings.auth_methods:
            method = self._settings.auth_methods[0]
        if method == "private_key_jwt" and not asked.jwks:
            raise OAuthError(
                "invalid_client_metadata", "private_key_jwt needs jwks: this server fetches nothing"
            )
        client = Client.model_construct(
            client_id=f"client-{secrets.token_hex(6)}{self._settings.suffix}",
            client_secret=new_secret("secret") if method.startswith("client_secret") else None,
            jwks=asked.jwks if method == "private_key_jwt" else None,
            token_endpoint_auth_method=method,
            redirect_uris=asked.redirect_uris,
            grant_types=[kind for kind in get_args(GrantType) if kind in asked.grant_types],
        )
        keep(self._registered, client.client_id, client)
        request.note("registered", client_id=client.client_id, method=method, secret=client.client_secret)
        secret = {"client_secret": client.client_secret, "client_secret_expires_at": 0}
        return {
            **sent,
            **asked.model_dump(exclude_none=True),
            "grant_types": client.grant_types,
            "response_types": ["code"] if "authorization_code" in client.grant_types else [],
            "token_endpoint_auth_method": method,
            "client_id": client.client_id,
            "client_id_issued_at": int(time.time()),
            **(secret if client.client_secret else {}),
        }

    def authenticate(self, request: OAuthRequest, audiences: list[str]) -> Client:
        """The client that sent a token request."""
        params, basic = request.params, _basic(request)
        offered = {
            "client_secret_basic": basic is not None,
            "client_secret_post": "client_secret" in params,
            "private_key_jwt": "client_assertion" in params,
        }
        used = [method for method, present in offered.items() if present] or ["none"]
        client_id = basic[0] if basic else params.get("client_id") or _claimed_subject(params)
        client = self.find(client_id)
        if client is None:
            raise _unknown(f"No client has the id {client_id}" if client_id else "client_id is missing")
        if params.get("client_id", client_id) != client_id:
            raise _unknown("The header and the body name different clients")
        if len(used) > 1 or len(request.exchange.headers.getlist("authorization")) > 1:
            problem = f"The client authenticates more than once, with {' and '.join(used)}"
            request.breach("client-auth", "invalid_request", problem)
        elif used[0] not in client.auth_methods:
            problem = f"The client used {used[0]}, but registered {client.auth_methods[0]}"
            request.breach("client-auth", "invalid_client", problem, 401)
        secret = basic[1] if basic else params.get("client_secret")
        if secret is not None and client.client_secret and secret != client.client_secret:
            raise _unknown("The client secret is wrong")
        if client.jwks and "client_assertion" in params:
            self._verify_assertion(params, client, audiences)
        return client

    def _verify_assertion(self, params: dict[str, str], client: Client, audiences: list[str]) -> None:
        from joserfc import jwk, jwt
        from joserfc.errors import JoseError

        if params.get("client_assertion_type") != _ASSERTION_TYPE:
            raise _unknown(f"client_assertion_type must be {_ASSERTION_TYPE}")
        own: Any = {"essential": True, "value": client.client_id}
        jwks: Any = client.jwks
        try:
            keys = jwk.KeySet.import_key_set(jwks)
            claims = jwt.decode(params["client_assertion"], keys, SIGNING_ALGORITHMS).claims
            jwt.JWTClaimsRegistry(iss=own, sub=own, exp={"essential": True}).validate(claims)
        except (JoseError, ValueError, KeyError, TypeError) as error:
            raise _unknown(f"The client assertion is not valid: {error}") from None
        named = claims.get("aud")
        if not any(each in audiences for each in (named if isinstance(named, list) else [named])):
            raise _unknown(f"The client assertion has the aud {named}, not {' or '.join(audiences)}")
        if "jti" in claims:
            if (number := f"{client.client_id} {claims['jti']}") in self._assertions:
                raise _unknown("The client assertion was used before")
            keep(self._assertions, number, None)


def is_claimed(request: OAuthRequest) -> bool:
    """Whether a token request says which client it is from."""
    return bool(request.params.keys() & {"client_id", "client_assertion"} or _basic(request))


def _unknown(problem: str) -> OAuthError:
    return OAuthError("invalid_client", problem, 401)


def _read_registration(request: OAuthRequest) -> tuple[Json, _Registration]:
    if request.exchange.media_type != "application/json":
        request.breach("request", "invalid_client_metadata", "A registration must be application/json")
    try:
        sent = {key: value for key, value in json.loads(request.exchange.body).items() if value is not None}
        asked = _Registration.model_validate(sent)
    except ValidationError as error:
        first = error.errors()[0]
        raise OAuthError("invalid_client_metadata", f"{first['loc'][0]}: {first['msg']}") from None
    except (ValueError, AttributeError, RecursionError):
        raise OAuthError("invalid_client_metadata", "The body is not a JSON object") from None
    if "authorization_code" in asked.grant_types and not asked.redirect_uris:
        request.breach("redirect-uri", "invalid_redirect_uri", "The registration has no redirect_uris")
    for uri in asked.redirect_uris:
        if not (is_usable_redirect(uri) and is_safe_redirect(uri)):
            problem = f"The redirect URI {uri} is neither on localhost nor HTTPS, or has a fragment"
            request.breach("redirect-safety", "invalid_redirect_uri", problem)
    if "jwks" in sent and "jwks_uri" in sent:
        request.breach(
            "client-auth", "invalid_client_metadata", "The registration has both jwks and jwks_uri"
        )
        del sent["jwks_uri"]
    # A language may follow a name, as in `client_name#fr`.
    return {key: value for key, value in sent.items() if key.partition("#")[0] in _KEPT_AS_SENT}, asked


def _basic(request: OAuthRequest) -> tuple[str, str] | None:
    """The id and the secret, each of which is form-encoded before the two are joined."""
    scheme, _, encoded = request.exchange.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return None
    try:
        client_id, secret = base64.b64decode(encoded, validate=True).decode().split(":", 1)
    except ValueError:
        raise _unknown("The Basic credentials are malformed") from None
    return unquote_plus(client_id), unquote_plus(secret)


def _claimed_subject(params: dict[str, str]) -> str | None:
    """Whose keys to verify an assertion with."""
    if "client_assertion" not in params:
        return None
    from joserfc import jws
    from joserfc.errors import JoseError

    try:
        return str(json.loads(jws.extract_compact(params["client_assertion"].encode()).payload)["sub"])
    except (JoseError, LookupError, ValueError, TypeError, RecursionError):
        return None
