"""Logins through `mcp.client.auth`, whose caller supplies the token store and the browser."""

import hashlib
import json
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pydantic import ValidationError

from mcp_sparring.adapters.python_sdk.extensions import assertion_source, signer
from mcp_sparring.adapters.python_sdk.release import accepted, find, takes, those
from mcp_sparring.kit import Adapter, Config, Json, Server, Unsupported

_models: Any = import_module("mcp.shared.auth")
_Provider = find("mcp.client.auth", "OAuthClientProvider")
_MachineProvider = find("mcp.client.auth.extensions.client_credentials", "ClientCredentialsOAuthProvider")
_KeyProvider = find("mcp.client.auth.extensions.client_credentials", "PrivateKeyJWTOAuthProvider")
_EnterpriseProvider = find("mcp.client.auth.extensions.identity_assertion", "IdentityAssertionOAuthProvider")

PROVIDER_FEATURES = those(
    {
        "oauth": _Provider,
        "oauth-preregistered": _Provider,
        "oauth-given-token": _Provider,
        "token-cache": _Provider,
        "oauth-client-credentials": _MachineProvider,
        "oauth-jwt": _KeyProvider,
        "oauth-enterprise": _EnterpriseProvider,
        "oauth-metadata-document": takes(_Provider, "client_metadata_url"),
        "oauth-scopes": takes(_Provider, "select_scopes"),
        "oauth-login-timeout": takes(_Provider, "timeout"),
    }
)


class FileStorage:
    """The SDK's `TokenStorage`. It writes and reads what it is handed, in one file for a server."""

    def __init__(self, url: str) -> None:
        self._file = Path.home() / ".mcp-tokens" / f"{hashlib.sha256(url.encode()).hexdigest()}.json"

    def _read(self) -> Json:
        return dict(json.loads(self._file.read_text())) if self._file.exists() else {}

    def require_intact(self) -> None:
        """The file is this adapter's, so what becomes of a damaged one says nothing about the client."""
        try:
            self._read()
        except (ValueError, TypeError) as error:
            raise Unsupported("OAuthClientProvider leaves the token store to its caller") from error

    def _get(self, key: str, model: Any) -> Any:
        record = self._read().get(key)
        return record and model.model_validate(record)

    def put(self, key: str, value: Any, *, replace: bool = True) -> None:
        records = self._read()
        if replace or key not in records:
            records[key] = value and value.model_dump(mode="json", exclude_none=True)
            self._file.parent.mkdir(mode=0o700, exist_ok=True)
            self._file.touch(mode=0o600)
            self._file.write_text(json.dumps(records))

    async def get_tokens(self) -> Any:
        return self._get("tokens", _models.OAuthToken)

    async def set_tokens(self, tokens: Any) -> None:
        self.put("tokens", tokens)

    async def get_client_info(self) -> Any:
        return self._get("client", _models.OAuthClientInformationFull)

    async def set_client_info(self, client_info: Any) -> None:
        self.put("client", client_info)


def oauth_provider(adapter: Adapter, server: Server, config: Config) -> Any:
    """The `auth` for the server's HTTP client, or None if it has no login."""
    if not (oauth := server.oauth):
        return None
    storage = FileStorage(server.url)
    storage.require_intact()
    scope = " ".join(oauth.get("scopes") or ()) or None

    async def select_scopes(suggested: list[str]) -> list[str]:
        return list(oauth["scopes"])

    chooser = select_scopes if scope else None
    if oauth.get("grant") == "workload":
        raise Unsupported("mcp.client.auth has no provider for a workload")
    if oauth.get("grant") == "enterprise":
        registered = (oauth[name] for name in ("client_id", "client_secret", "issuer"))
        return _EnterpriseProvider(server.url, storage, *registered, assertion_source(adapter), scope)
    if oauth.get("private_key"):
        bound = accepted(_KeyProvider, issuer=oauth.get("issuer"))
        return _KeyProvider(server.url, storage, oauth["client_id"], signer(oauth), **bound)
    if oauth.get("grant") == "client_credentials":
        names = ("client_id", "client_secret", "token_endpoint_auth_method", "issuer")
        given = {name: oauth.get(name) for name in names}
        settings = accepted(_MachineProvider, **given, scope=scope, scopes=scope, select_scopes=chooser)
        return _MachineProvider(server.url, storage, **settings)

    metadata = _models.OAuthClientMetadata(
        client_name=oauth.get("client_name"),
        client_uri=oauth.get("client_uri"),
        redirect_uris=[oauth["redirect_uri"]],
        scope=scope,
    )
    _store_given(storage, oauth, metadata)
    answer: dict[str, str] = {}

    async def open_browser(url: str) -> None:
        redirect = (await adapter.ask("authorize", {"url": url}))["redirect"]
        answer.clear()
        answer.update(parse_qsl(urlsplit(redirect).query))

    async def receive_callback() -> Any:
        if "error" in answer:
            # The provider takes only a code, so reading the error is its caller's part.
            adapter.emit("signal", {"name": "callback_handler"})
        code, state = answer.get("code", ""), answer.get("state")
        if hasattr(_models, "AuthorizationCodeResult"):
            return _models.AuthorizationCodeResult(code=code, state=state, iss=answer.get("iss"))
        return code, state

    optional = accepted(
        _Provider,
        client_metadata_url=oauth.get("client_metadata_url"),
        select_scopes=chooser,
        timeout=config.timeouts.get("login"),
    )
    return _Provider(server.url, metadata, storage, open_browser, receive_callback, **optional)


def _store_given(storage: FileStorage, oauth: Json, metadata: Any) -> None:
    """The provider takes a registration or a token that its user already has only through its storage."""
    if oauth.get("client_id"):
        method = "client_secret_post" if oauth.get("client_secret") else "none"
        record = {
            **metadata.model_dump(mode="json", exclude_none=True),
            **{name: oauth.get(name) for name in ("client_id", "client_secret", "issuer")},
            "token_endpoint_auth_method": oauth.get("token_endpoint_auth_method") or method,
        }
        try:
            client = _models.OAuthClientInformationFull.model_validate(record)
        except ValidationError as error:
            raise Unsupported(f"this release cannot hold such a registration: {error}") from error
        storage.put("client", client, replace=False)
    if oauth.get("access_token"):
        token = _models.OAuthToken(
            access_token=oauth["access_token"], refresh_token=oauth.get("refresh_token")
        )
        storage.put("tokens", token, replace=False)
