"""What the control API takes and gives."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, WithJsonSchema

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.revisions import Transport
from mcp_sparring_mock.script.base import Part

#: Beside the OpenAPI document, in the manual and at the API.
SCRIPT_SCHEMA = "script.schema.json"
#: Becomes `$ref`, which pydantic would look for among its own schemas.
ELSEWHERE = "x-elsewhere"
_RULE = f"{SCRIPT_SCHEMA}#/$defs/Rule"
Seconds = Annotated[float, Field(ge=0, le=600)]


class Start(Part):
    transport: Transport = "http"
    script: Annotated[
        str | Json, WithJsonSchema({"anyOf": [{"type": "string"}, {ELSEWHERE: SCRIPT_SCHEMA}]})
    ] = {}
    """A script, a pasted list result, a fixture's name, or the path of a file."""
    upstream: str | list[str] | None = None
    """A real server's URL or command. It answers what the rules let through."""


class NewRule(Part):
    when: Annotated[Any, WithJsonSchema({ELSEWHERE: f"{_RULE}/properties/when"})] = {}
    do: Annotated[Any, WithJsonSchema({ELSEWHERE: f"{_RULE}/properties/do"})]
    optional: bool = False


class Actions(Part):
    do: Annotated[Any, WithJsonSchema({ELSEWHERE: f"{_RULE}/properties/do"})]
    wait: bool = True
    """Answer only once they are done."""


class Which(Part):
    server: str = "main"
    """One of the script's `servers`."""


class AwaitedRequests(Which):
    method: str = "*"
    """A method, or a pattern such as `*/list`."""
    count: NonNegativeInt = 1
    """How many to wait for. With 0 it answers at once."""
    timeout: Seconds = 10


class AwaitedArrivals(Part):
    count: NonNegativeInt = 1
    """How many requests to wait for. With 0 it answers at once."""
    timeout: Seconds = 10


class Since(Part):
    start: NonNegativeInt = 0
    """The first `index` that is wanted."""


class Address(Part):
    transport: Transport
    url: str | None = None
    """Over HTTP, for the client."""
    command: str | None = None
    """Over stdio, for the client to launch with `args`."""
    args: list[str] | None = None


class Server(Address):
    id: str
    servers: dict[str, Address]
    """The script's further `servers`."""
    unplayed: list[str]
    """The rules that have not fired yet, and the actions that the transport cannot play."""
    browser: str
    """A value for the variable `BROWSER`: a headless browser that completes a login."""
    ca_file: str | None = None
    """With `tls`, the certificate that the client must trust."""


class Gate(Part):
    is_open: bool
    arrivals: int
    holding: int
    """How many requests wait there now."""


class Entry(BaseModel):
    """A message has `sender`, `session` and `body`. An exchange has `verb`, `url`, `headers`, `status` and
    `response_headers`. An event has `kind` and `detail`."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    index: int
    time: float
    server: str
    type: Literal["message", "exchange", "event"]


class Received(Part):
    """A request or a notification of the client."""

    index: int
    method: str
    params: Json
    accepted: bool
    """False if it met an HTTP error, a login challenge or a redirect."""
    headers: dict[str, str] | None = None
    reply: Any = None
    """The server's response, once there is one."""


class Requests(Part):
    requests: list[Received]


class Journal(Part):
    entries: list[Entry]
    dropped: int
    """How many entries were dropped from the middle to bound the memory."""


class Failure(Part):
    error: str
