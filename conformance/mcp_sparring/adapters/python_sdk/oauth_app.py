"""Logins through `mcp.client.oauth`, the newer of the SDK's two OAuth clients. It has its own store."""

import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from mcp.client import oauth as sdk

from mcp_sparring.adapters.python_sdk.extensions import assertion_source, signer
from mcp_sparring.kit import Adapter, Json, Server, Unsupported

APP_FEATURES = [
    *("oauth", "oauth-preregistered", "oauth-metadata-document", "oauth-client-credentials"),
    *("oauth-given-token", "oauth-scopes", "token-cache", "own-token-store"),
    *("oauth-jwt", "oauth-enterprise", "oauth-workload"),
]


def app_auth(adapter: Adapter, server: Server) -> Any:
    """The `auth` for the HTTP client of a server that has a login."""
    oauth = server.oauth or {}
    if oauth.get("access_token"):
        if oauth.get("refresh_token"):
            raise Unsupported("mcp.client.oauth cannot be given a refresh token")
        return sdk.BearerAuth(oauth["access_token"])
    given = {name: oauth.get(name) for name in ("issuer", "client_id", "client_secret")}
    if given["client_id"] and not given["issuer"]:
        raise Unsupported("mcp.client.oauth takes a client id only together with its issuer")
    if oauth.get("grant") == "client_credentials":
        key = {"assertion_provider": signer(oauth)} if oauth.get("private_key") else {}
        return sdk.ClientCredentialsAuth(server.url, **given, **key, scopes=oauth.get("scopes") or [])
    if oauth.get("grant") in ("enterprise", "workload"):
        return _with_assertion(adapter, server.url, given, oauth.get("scopes") or [])

    async def authorize(auth: Any, challenge: Any) -> None:
        session = secrets.token_hex(16)
        request = await auth.start_authorization(challenge, session_id=session)
        answer = await adapter.ask("authorize", {"url": request.url})
        await auth.finish_authorization(answer["redirect"], session_id=session)

    method = oauth.get("token_endpoint_auth_method")
    # A redirect URI that was registered beforehand cannot hold the SDK's hash of the issuer.
    fixed = bool(given["client_id"] or oauth.get("client_metadata_url"))
    settings = sdk.ServerSettings(
        client=sdk.RegisteredClient(**given, token_endpoint_auth_method=method)
        if given["client_id"]
        else None,
        scopes=oauth.get("scopes"),
        redirect_uri=urljoin(oauth["redirect_uri"], "" if fixed else "/{issuer_hash}/callback"),
        allow_fixed_redirect_uri=fixed,
    )
    app = sdk.OAuthApp(
        oauth.get("client_name", "mcp-sparring"),
        store=sdk.FileOAuthStore(Path.home() / ".mcp-oauth", encryption_key=None),
        authorization_handler=authorize,
        client_metadata_url=oauth.get("client_metadata_url"),
        registration_params={"client_uri": oauth.get("client_uri")},
        server_settings={server.url: settings},
    )
    return app.auth(server.url, user_id="local")


def _with_assertion(adapter: Adapter, url: str, given: Json, scopes: list[str]) -> Any:
    get = assertion_source(adapter)
    settings = sdk.ServerSettings(
        client=sdk.RegisteredClient(**given) if given["client_id"] else None,
        issuer=given["issuer"],
        grant=sdk.jwt_bearer(lambda context: get(context.issuer, context.resource)),
        scopes=scopes,
    )
    app = sdk.OAuthApp("mcp-sparring", store=sdk.InMemoryOAuthStore(), server_settings={url: settings})
    return app.auth(url, user_id="local")
