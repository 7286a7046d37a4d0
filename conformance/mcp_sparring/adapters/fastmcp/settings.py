"""A server's transport, login and handlers, as FastMCP takes them."""

from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fastmcp.client import auth
from fastmcp.client.elicitation import ElicitResult
from fastmcp.mcp_config import RemoteMCPServer, StdioMCPServer
from mcp import types
from pydantic import TypeAdapter, ValidationError

from mcp_sparring.adapters.python_sdk.callbacks import CALLBACK_FEATURES, session_callbacks
from mcp_sparring.adapters.python_sdk.extensions import signer
from mcp_sparring.adapters.python_sdk.release import CANCEL_FEATURES, accepted, find, takes, those
from mcp_sparring.kit import Adapter, Config, Json, Server

_MachineAuth = getattr(auth, "ClientCredentialsOAuthProvider", None)
_KeyAuth = getattr(auth, "PrivateKeyJWTOAuthProvider", None)
# FastMCP brings the dependencies of one store on disk, and changed which in 3.0.
_HAS_FILE_TREE = bool(find_spec("aiofile"))
_stores: Any = import_module(f"key_value.aio.stores.{'filetree' if _HAS_FILE_TREE else 'disk'}")

FASTMCP_FEATURES = (
    *("timeout", "default-timeout", "headers", "bearer", "multi-server"),
    *("oauth", "oauth-scopes", "token-cache"),
    *CANCEL_FEATURES,
    *CALLBACK_FEATURES,
    *those(
        {
            "oauth-preregistered": takes(auth.OAuth, "client_id"),
            "oauth-metadata-document": takes(auth.OAuth, "client_metadata_url"),
            "oauth-login-timeout": takes(auth.OAuth, "callback_timeout"),
            "oauth-client-credentials": _MachineAuth,
            "oauth-jwt": _KeyAuth,
            # A package of its own, whose import turns tasks on in every client.
            "tasks": find("fastmcp_tasks", "call_tool_task"),
        }
    ),
)


def server_entry(server: Server, config: Config) -> Any:
    """The server's entry in an `MCPConfig`."""
    if server.transport == "stdio":
        return StdioMCPServer(command=server.command, args=server.args, env=server.env or {})
    return RemoteMCPServer(
        url=server.url,
        transport=server.transport,
        headers=server.headers,
        auth=credentials(server, config),
        sse_read_timeout=config.timeouts["stream"] if server.transport == "sse" else None,
    )


def credentials(server: Server, config: Config) -> Any:
    """The server's `auth`: a login, a bearer token or None."""
    if not (oauth := server.oauth):
        return server.bearer
    names = ("scopes", "client_id", "client_secret", "issuer", "client_name", "client_metadata_url")
    given = {name: oauth.get(name) for name in names} | {"token_storage": _token_store()}
    method = oauth.get("token_endpoint_auth_method")
    if _KeyAuth and oauth.get("private_key"):
        return _KeyAuth(server.url, **accepted(_KeyAuth, **given), assertion_provider=signer(oauth))
    if _MachineAuth and oauth.get("grant") == "client_credentials":
        return _MachineAuth(server.url, **accepted(_MachineAuth, **given, token_endpoint_auth_method=method))
    callback = urlsplit(oauth["redirect_uri"])
    metadata = {"client_uri": oauth.get("client_uri"), "token_endpoint_auth_method": method}
    settings = accepted(
        auth.OAuth,
        **given,
        callback_host=callback.hostname,
        callback_port=callback.port,
        callback_timeout=config.timeouts.get("login"),
        additional_client_metadata={name: value for name, value in metadata.items() if value},
    )
    return auth.OAuth(server.url, **settings)


def _token_store() -> Any:
    folder = Path.home() / ".fastmcp-tokens"
    folder.mkdir(mode=0o700, exist_ok=True)
    if not _HAS_FILE_TREE:
        return _stores.DiskStore(directory=folder)
    return _stores.FileTreeStore(
        data_directory=folder,
        key_sanitization_strategy=_stores.FileTreeV1KeySanitizationStrategy(folder),
        collection_sanitization_strategy=_stores.FileTreeV1CollectionSanitizationStrategy(folder),
    )


def handlers(adapter: Adapter, config: Config) -> Json:
    """Keyword arguments of `Client`, with only the handlers that the driver asked for."""

    async def sample(messages: Any, params: Any, context: Any) -> Any:
        return types.CreateMessageResult.model_validate(await adapter.ask("sampling", params))

    async def elicit(message: str, response_type: Any, params: Any, context: Any) -> Any:
        answer = await adapter.ask("elicitation", params)
        if response_type is not None and answer.get("action") == "accept":
            # A handler is meant to answer with this type. What does not fit is for the client to judge.
            with suppress(ValidationError):
                answer["content"] = TypeAdapter(response_type).validate_python(answer.get("content") or {})
        return ElicitResult(**answer)

    async def roots(context: Any) -> Any:
        return types.ListRootsResult.model_validate(await adapter.ask("roots", {})).roots

    wanted = session_callbacks(adapter, config)
    return {
        "message_handler": wanted["message_handler"],
        "sampling_handler": sample if "sampling_callback" in wanted else None,
        "elicitation_handler": elicit if "elicitation_callback" in wanted else None,
        "roots": roots if "list_roots_callback" in wanted else None,
    }
