"""What the suite and a client tell each other. The schema of the adapter protocol is made from these."""

import re
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr

from mcp_sparring.catalogue.features import Basic, Duty
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.model.talk import DialectName
from mcp_sparring_mock.revisions import Revision, Transport

Json = dict[str, Any]
#: It leads the description of all that a server of the suite offers.
MARKER = re.compile(r"\(ref ([0-9a-f]{10})\) ?")
#: The dummy key that a client gets for its model's API.
MODEL_KEY = "canary-key-of-the-model"
Handler = Literal["elicitation", "elicitation-url", "sampling", "sampling-tools", "roots"]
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

    model_config = ConfigDict(extra="allow", defer_build=True)


class Option(Wire):
    """A setting of the client that a user can choose with `--option`."""

    description: str = ""
    default: str = ""
    values: list[str] | None = None


class Declaration(Wire):
    """What a client is and can do."""

    name: str
    version: str
    transports: list[Transport]
    revisions: list[Revision]
    features: list[str] = []
    features_not_in: dict[Revision, list[str]] = {}
    """Those of `features` that the client does not have in a revision."""
    lacks: list[Basic] = []
    duties: dict[Duty, str] = {}
    """What the client leaves to its caller, each with the `type` of error or the `signal` that tells so."""
    default_timeout: float | None = None
    """With `default-timeout`: the seconds after which a request ends by default. Null if it never does."""
    form: Literal["library", "agent"] = "library"
    """Only for grouping in the matrix."""
    dialect: DialectName | None = None
    """With `model`: the API in which it speaks to its model."""
    options: dict[str, Option] = {}
    policies: dict[str, str] = {}

    def features_in(self, revision: Revision) -> set[str]:
        return set(self.features).difference(self.features_not_in.get(revision, ()))


class ApiKey(Wire):
    """A key under a header. An absent `header` or `prefix` leaves the client's default."""

    key: str
    header: str | None = None
    prefix: str | None = None


class IdentityProvider(Wire):
    """Where the user has signed on, and how the client is registered there."""

    issuer: str
    token_endpoint: str
    client_id: str
    client_secret: str
    id_token: str


class OAuth(Wire):
    """What the client's user would configure for a login."""

    grant: Literal["authorization_code", "client_credentials", "enterprise", "workload"] = (
        "authorization_code"
    )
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
    private_key: str | None = None
    """PKCS #8 in PEM. It signs the client's assertions, with `signing_algorithm`."""
    signing_algorithm: str | None = None
    identity_provider: IdentityProvider | None = None
    dpop: bool | None = None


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
    tools: list[str] | None = None
    """With `tool-filter`: the only tools that the client may offer, by the server's names."""
    inbound_headers: dict[str, str] | None = None
    """With `inbound-request`: those of the request that the client's own program is serving."""
    enabled: bool = True
    start: Literal["strict", "lenient"] | None = None

    @classmethod
    def of(cls, server: MockServer, **fields: Any) -> Self:
        stdio = server.transport == "stdio"
        address = {"command": server.command, "args": server.args} if stdio else {"url": server.url}
        return cls.model_validate({"name": server.name, "transport": server.transport, **address, **fields})


class Timeouts(Wire):
    """Seconds. Each goes to the client's own setting, where it has one."""

    request: float | None = 600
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
    extensions: list[str] = []
    """Switch these on, by their names as features. Leave the others as the client has them by default."""

    def for_the_wire(self) -> Json:
        """What is not set is left out, but a time-out that is left alone is null."""
        return self.model_dump(exclude_none=True) | {"timeouts": self.timeouts.model_dump()}


class Failure(Wire):
    """Why an operation has no result."""

    kind: Literal["client", "cancelled", "unsupported", "adapter"]
    """`client`: the client raised it. `adapter`: the adapter itself broke."""
    message: str
    type: str = ""
    """The class of the client's error."""
    causes: list[str] = []
    """The classes of the errors that caused it, as far as its caller can get at them."""
    code: int | None = None
    """The JSON-RPC code, where the client's error has one."""
    details: str | None = None
    """What else a caller can read of the error and its causes, such as a field with an HTTP status."""


class Item(Wire):
    """A tool, prompt, resource or template, as the client hands it to its caller or a model."""

    name: str = ""
    description: str | None = None
    uri: str | None = None
    input_schema: Any = Field(None, alias="inputSchema")
    _origin: tuple[str, str] | None = PrivateAttr(None)

    @property
    def origin(self) -> tuple[str, str] | None:
        """The server that offers it and its name there. None for one of the client's own."""
        return self._origin

    @property
    def own_name(self) -> str | None:
        """Its name at its server, whatever the client calls it."""
        return self._origin and self._origin[1]

    def trace_to(self, origin: tuple[str, str]) -> None:
        self._origin = origin


class CallResult(Wire):
    """A tool's result. What the client does not tell its caller is absent."""

    content: list[dict[str, Any]] = []
    structured_content: Any = Field(None, alias="structuredContent")
    is_error: bool | None = Field(None, alias="isError")
    meta: dict[str, Any] | None = Field(None, alias="_meta")
    rendered: str | None = None
    typed: Any = None
    """As JSON, the value that the client builds for its caller from the structured content and its schema."""
    causes: list[str] = []
    """For a failure that a framework hands to its model as a result: the errors behind it."""
    _in_words: bool = PrivateAttr(False)

    @property
    def failed(self) -> bool:
        """Whether it tells of a failure, by its flag or, where the client has none, in words."""
        return bool(self.is_error) or self._in_words

    def take_for_failure(self) -> None:
        self._in_words = True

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


class Reply(Wire):
    """How an operation ended: with either `result` or `error`."""

    result: Json | None = None
    error: Failure | None = None


class Notice(Wire):
    """Something that the client told or asked its caller."""

    event: str
    params: Json = {}
    ask: int | None = None
    """Set when the client waits for its caller. The driver sends `answer` with this number."""
