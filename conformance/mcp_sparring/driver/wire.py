"""The messages of the adapter protocol. Its JSON Schema is generated from these models."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from mcp_sparring_mock.revisions import Revision, Transport

PROTOCOL = 1

FEATURES = {
    "caller-pages": "A list operation returns one page and its `nextCursor`; the driver passes `cursor`.",
    "prompts": "`list_prompts` and `get_prompt`.",
    "resources": "`list_resources` and `read_resource`.",
    "resource-templates": "`list_resource_templates`.",
    "cancel": "`cancel` gives up a running operation in the client's own way.",
    "timeout": "`timeouts.request` reaches a setting of the client that bounds every request.",
    "call-timeout": "`timeouts.call` reaches a separate setting for tool calls.",
    "stream-timeout": "`timeouts.stream` reaches a separate setting for silence on an event stream.",
    "concurrent-close": "The client's close may be called while it connects.",
    "reconnect": "`manage` with `reconnect`: the same client object connects again after `disconnect`.",
    "headers": "A server's `headers` are handed to the client.",
    "bearer": "A server's `bearer` token reaches a setting of the client made for it.",
    "api-key": "A server's `api_key` reaches settings of the client made for it.",
    "auto-transport": "The transport `auto`: the client finds out which HTTP transport a URL speaks.",
    "oauth": "The authorization code flow.",
    "oauth-preregistered": "`oauth.client_id` and `oauth.client_secret` in the authorization code flow.",
    "oauth-metadata-document": "`oauth.client_metadata_url`.",
    "oauth-client-credentials": "`oauth.grant` may be `client_credentials`.",
    "oauth-given-token": "`oauth.access_token` and `oauth.refresh_token`.",
    "oauth-given-endpoints": "`oauth.authorization_endpoint` and `oauth.token_endpoint`.",
    "oauth-scopes": "`oauth.scopes`.",
    "oauth-login-timeout": "`timeouts.login` reaches a setting of the client.",
    "token-cache": "Tokens outlive the adapter's process, somewhere under HOME.",
    "own-token-store": "The client itself writes that cache, not a store that the adapter supplies.",
    "token-cache-path": "`oauth.cache_path`.",
    "token-cache-off": "`oauth.cache` may be false.",
    "multi-server": "One client holds all the `servers` of `connect`.",
    "prefix": "A server's `prefix` for its tool names.",
    "direct-call": "`call_tool` with `server` takes the server's own tool name.",
    "add-remove": "`manage` with `add` and `remove`.",
    "restart": "`manage` with `restart`.",
    "disconnect": "`manage` with `disconnect`: every connection closes and the client object stays.",
    "configure": "`manage` with `configure`, `start` and `forget`; a server's `enabled`.",
    "start-mode": "A server's `start` may be `strict` or `lenient`.",
    "refresh": "`manage` with `refresh`: the client reads its lists again.",
    "status": "`status`.",
    "validate": "`validate_arguments`.",
    "rendered": "A call's result has `rendered`, the text that a model would get.",
    "schema-forms": "`list_tools` takes `form`: `strict` or `pass-through`.",
    "progress": "`call_tool` takes `progress` and sends `progress` events.",
    "notifications": "The server's notifications come as `notification` events.",
    "subscriptions": "`subscribe`.",
    "elicitation": "The `elicitation` handler, in form mode.",
    "elicitation-url": "The `elicitation-url` handler: elicitation in URL mode too.",
    "sampling": "The `sampling` handler.",
    "roots": "The `roots` handler.",
    "roots-changed": "`manage` with `roots-changed`.",
    "logs": "What the client's own logger writes comes as `log` events, at its most verbose level.",
}

Handler = Literal["elicitation", "elicitation-url", "sampling", "roots"]
Management = Literal[
    "add",
    "remove",
    "restart",
    "disconnect",
    "reconnect",
    "configure",
    "start",
    "forget",
    "refresh",
    "roots-changed",
]


class Wire(BaseModel):
    """Unknown keys are kept, so that either side can be newer than the other."""

    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


class Option(Wire):
    """A setting of the client that a user can choose with `--option`."""

    description: str = ""
    default: str = ""
    values: list[str] | None = None


class Hello(Wire):
    """What an adapter declares about its client."""

    protocol: Literal[1]
    name: str
    version: str
    transports: list[Transport]
    revisions: list[Revision]
    features: list[str] = []
    options: dict[str, Option] = {}
    policies: dict[str, str] = {}


class ApiKey(Wire):
    """A key under a header. An absent `header` or `prefix` leaves the client's default."""

    key: str
    header: str | None = None
    prefix: str | None = None


class OAuth(Wire):
    """What the client's user would configure for a login."""

    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"
    redirect_uri: str
    """On a free loopback port, for clients that let their user choose it."""
    client_name: str = "mcp-sparring"
    client_uri: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    token_endpoint_auth_method: str | None = None
    """How `client_id` was registered."""
    issuer: str | None = None
    """Where `client_id` was registered, for clients that can be told."""
    client_metadata_url: str | None = None
    scopes: list[str] | None = None
    access_token: str | None = None
    refresh_token: str | None = None
    authorization_endpoint: str | None = None
    token_endpoint: str | None = None
    cache: bool = True
    cache_path: str | None = None


class Server(Wire):
    """One server, as the client's user would configure it."""

    name: str
    transport: Transport | Literal["auto"]
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    bearer: str | None = None
    api_key: ApiKey | None = None
    oauth: OAuth | None = None
    prefix: str | None = None
    enabled: bool = True
    start: Literal["strict", "lenient"] | None = None


class Timeouts(Wire):
    """Seconds. Each goes to the client's own setting, where it has one."""

    request: float = 600
    call: float = 600
    stream: float = 600
    login: float = 600


class Connect(Wire):
    """The parameters of `connect`."""

    servers: list[Server]
    revision: Revision
    timeouts: Timeouts = Timeouts()
    options: dict[str, str] = {}
    handlers: list[Handler] = []
    """Give the client these callbacks and no others. Each asks the driver for its answer."""


class Request(Wire):
    """A line from the driver."""

    id: int
    op: str
    client: str | None = None
    """Names the client that `connect` makes. Absent in `hello`, `ping`, `cancel` and `answer`."""
    params: dict[str, Any] = {}


class Failure(Wire):
    """Why an operation has no result."""

    kind: Literal["client", "cancelled", "unsupported", "adapter"]
    """`client`: the client raised it. `adapter`: the adapter itself broke."""
    message: str
    type: str = ""
    """The class of the client's error."""
    code: int | None = None
    """The JSON-RPC code, where the client's error has one."""


class Response(Wire):
    """A line from the adapter that ends a request, with either `result` or `error`."""

    id: int
    result: dict[str, Any] | None = None
    error: Failure | None = None


class Event(Wire):
    """A line from the adapter about something that the client told or asked its caller."""

    event: str
    client: str
    params: dict[str, Any] = {}
    ask: int | None = None
    """Set when the client waits for its caller. The driver sends `answer` with this number."""


class Item(Wire):
    """A tool, prompt, resource or template, as the client hands it to its caller or a model."""

    name: str = ""
    description: str | None = None
    uri: str | None = None
    input_schema: Any = Field(None, alias="inputSchema")


class CallResult(Wire):
    """A tool's result. What the client does not tell its caller is absent."""

    content: list[dict[str, Any]] = []
    structured_content: Any = Field(None, alias="structuredContent")
    is_error: bool | None = Field(None, alias="isError")
    meta: dict[str, Any] | None = Field(None, alias="_meta")
    rendered: str | None = None

    @property
    def text(self) -> str:
        """The text blocks, or the rendering if the client gives no blocks."""
        blocks = [str(block["text"]) for block in self.content if "text" in block]
        return "\n".join(blocks) if blocks else self.rendered or ""


class ServerStatus(Wire):
    """What the client says of one server. Further keys hold the rest of its public status."""

    state: str
    """`configured`, `disabled`, `connecting`, `connected` or `failed`, where the client's word fits."""
    error: str | None = None
    code: str | int | None = None


class Status(Wire):
    """The result of `status`."""

    servers: dict[str, ServerStatus]
