"""The login that the installed release recommends: `mcp.client.oauth`, or before it the provider."""

from typing import Any

from mcp_sparring.adapters.python_sdk.provider import PROVIDER_FEATURES, oauth_provider
from mcp_sparring.adapters.python_sdk.release import find
from mcp_sparring.kit import Adapter, Config, Json, Server, choice

_HAS_APP = bool(find("mcp.client.oauth", "OAuthApp"))
LOGIN_FEATURES = PROVIDER_FEATURES
LOGIN_OPTIONS: dict[str, Json] = {}
if _HAS_APP:
    from mcp_sparring.adapters.python_sdk.oauth_app import APP_FEATURES, app_auth

    LOGIN_FEATURES = APP_FEATURES
    LOGIN_OPTIONS["oauth-api"] = choice(
        "`app` is OAuthApp of mcp.client.oauth; `provider` is the deprecated OAuthClientProvider",
        "app",
        "provider",
    )


def login(adapter: Adapter, server: Server, config: Config) -> Any:
    """The `auth` for the server's HTTP client, or None if it has no login."""
    if server.oauth and config.options.get("oauth-api") == "app":
        return app_auth(adapter, server)
    return oauth_provider(adapter, server, config)
