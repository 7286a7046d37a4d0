"""Rules: when something happens, do these actions."""

from collections.abc import Mapping
from difflib import get_close_matches
from fnmatch import filter as glob
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ByteSize,
    Field,
    NonNegativeFloat,
    PositiveInt,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from mcp_sparring_mock.revisions import CLIENT_METHODS, Revision, Transport
from mcp_sparring_mock.script.auth import OAuthControl
from mcp_sparring_mock.script.base import (
    ONE_OR_MORE,
    Handler,
    HeaderText,
    Json,
    Part,
    Shorthand,
    number_as_text,
    or_a,
    short_for,
    texts_at,
)
from mcp_sparring_mock.script.offers import Offers

Endpoint = Literal[
    "mcp",
    "resource-metadata",
    "issuer-metadata",
    "client-metadata",
    "register",
    "authorize",
    "token",
    "jwks",
    "other",
]
Status = Annotated[int, Field(ge=200, le=599)]
HeaderName = Annotated[str, Field(pattern=r"^[!#-'*+.^-`|~0-9A-Za-z-]+$")]


def _known_method(pattern: str) -> str:
    if not glob(CLIENT_METHODS, pattern):
        nearest = get_close_matches(pattern, CLIENT_METHODS, n=1, cutoff=0)[0]
        raise ValueError(
            f"a client sends no method {pattern!r}. Did you mean {nearest!r}? "
            "For a method of an extension, write `custom_method`"
        )
    return pattern


class When(Part):
    """Everything that is given must hold."""

    method: Annotated[str, AfterValidator(_known_method)] | None = None
    """A method of MCP, or a pattern such as `*/list`. A request that the auth guard turns away has none."""
    custom_method: str | None = None
    params: Annotated[Json, texts_at("name", "cursor")] | None = None
    """Part of the request's parameters, or of an HTTP request's query or form."""
    verb: Literal["GET", "POST", "DELETE", "HEAD", "OPTIONS", "PUT"] | None = None
    path: str | None = None
    """An HTTP path, in which `*` matches anything."""
    endpoint: Endpoint | None = None
    """What the path is for."""
    event: Literal["launch", "eof", "signal", "stream"] | None = None
    """A stdio server starts, meets the end of stdin or gets a signal, or a GET stream has opened."""
    nth: Annotated[list[PositiveInt], ONE_OR_MORE] | None = None
    """Which of the matches, counted from 1 across all sessions and launches."""
    after: PositiveInt | None = None
    """Every match after this many."""
    revision: Annotated[list[Revision], ONE_OR_MORE] | None = None
    transport: Annotated[list[Transport], ONE_OR_MORE] | None = None
    where: SkipJsonSchema[Handler | None] = Field(None, exclude=True)
    """In Python: takes the journal's entry, and says whether it matches."""


class Bytes(Part):
    """Text in UTF-8 followed by bytes in hexadecimal, repeated to `size` if that is given."""

    text: str = ""
    hex: Annotated[str, Field(pattern=r"^(\s*[0-9a-fA-F]{2})*\s*$")] = ""
    size: ByteSize | None = None


def _bytes(value: Any) -> Any:
    if isinstance(value, bytes):
        return {"hex": value.hex()}
    return {"text": value} if isinstance(number_as_text(value), str) else value


Blob = Annotated[list[Annotated[Bytes, Shorthand(_bytes, or_a(str, float))]], ONE_OR_MORE]


class Error(Part):
    code: int = -32603
    message: str = "Scripted error"
    data: Any = None


class Redirect(Part):
    to: HeaderText
    status: Status = 307


class Drip(Part):
    bytes: PositiveInt = 1
    every: NonNegativeFloat = 0.01
    """Seconds."""


class Spelling(Part):
    """Legal ways to write one message. Those after `newline` apply to event streams."""

    ascii: bool = False
    """Escape everything beyond ASCII."""
    spaces: bool = False
    """Put spaces around the JSON and between its tokens."""
    newline: Literal["lf", "crlf", "cr"] = "lf"
    bom: bool = False
    comments: bool = False
    """Put comment lines before, within and after the event."""
    tight: bool = False
    """No space after a field's colon."""
    multiline: bool = False
    """Spread the JSON over several `data` lines."""
    event: str | None = "message"
    """Null leaves the field out."""
    fields: dict[str, str] = {}
    """Further fields after the data, such as `id`, `retry` or unknown ones."""


class Notification(Part):
    method: str
    params: Json | None = None


class Request(Notification):
    id: int | str | None = None
    wait: bool = True
    """Go on only once the client has answered."""


class Progress(Part):
    progress: int | float
    total: int | float | None = None
    message: str | None = None


class Change(Offers):
    """The lists that are given replace the server's."""

    updated: str | None = None
    """The URI of a resource whose content has changed."""
    announce: bool = True


class Action(Part):
    """One key. Those up to `redirect` change the reply; the others are steps that run in order."""

    result: Any = None
    """Reply with this result. At an OAuth endpoint it is the whole JSON body."""
    merge: Json | None = None
    """Set these keys of the result."""
    omit: Annotated[list[str], ONE_OR_MORE] | None = None
    """Take these keys out of the result."""
    error: Annotated[Error, short_for("code", int), short_for("message", str)] | None = None
    wrong_id: Any = None
    """Reply under this id. `true` makes one up."""
    pad: ByteSize | None = None
    """Grow the message to this size, with `x` before the first text or else in `_meta`."""
    twice: Literal[True] | None = None
    batch: Literal[True] | None = None
    """Wrap the reply in an array."""
    raw: Blob | None = None
    """These bytes in place of the line, event or body, with nothing added."""
    spell: Spelling | None = None
    truncate: int | None = None
    """Send only this many bytes. A negative number counts from the end."""
    split: Annotated[list[int], ONE_OR_MORE] | None = None
    """Pause at these byte offsets, so that the parts arrive apart."""
    drip: Annotated[Drip, short_for("bytes", int)] | None = None
    reply_as: Literal["json", "sse"] | None = None
    status: Status | None = None
    """From 300 on, and for 202 and 204, the request is not carried out and the body is empty."""
    headers: dict[HeaderName, HeaderText | None] | None = None
    """Null removes a header."""
    raw_http: Blob | None = None
    """These bytes on the socket in place of a response. The connection then closes."""
    redirect: Annotated[Redirect, short_for("to", str)] | None = None

    delay: NonNegativeFloat | None = None
    """Seconds."""
    gate: str | None = None
    """Wait until the test opens the gate of this name."""
    overtaken: PositiveInt | None = None
    """Wait until this many other requests have had their replies."""
    notify: Annotated[Notification, short_for("method", str)] | None = None
    progress: Annotated[Progress, short_for("progress", int, float)] | None = None
    """Sent only if the request has a progress token."""
    log: str | None = None
    """A log message at level `info`, where the protocol allows one."""
    request: Annotated[Request, short_for("method", str)] | None = None
    change: Change | None = None
    write: Blob | None = None
    """These bytes now, on stdout or in the event stream."""
    stderr: Blob | None = None
    reading: bool | None = None
    """False stops reading stdin, so that the client's writes block. True goes on."""
    open: Literal[True] | None = None
    """Start the response now, as an event stream."""
    interrupt: Literal[True] | None = None
    """End the response. A resumable stream keeps the rest for the client's GET."""
    end_session: Literal[True] | None = None
    """From now on the session's id gets 404. Every `subscriptions/listen` gets its final result."""
    oauth: OAuthControl | None = None
    """Expire or revoke the tokens, forget the registered clients, or swap the issuer."""
    reply: Literal[True] | None = None
    """Send the reply now, and go on with the other actions."""
    silence: Literal[True] | None = None
    """Never reply. An HTTP request stays open."""
    ignore: Literal[True] | None = None
    """Take no notice of the notification, EOF or signal."""
    close: Literal["connection", "reset", "stream", "stdin"] | None = None
    """Over stdio, all but `stdin` close stdout. A reply that an earlier action changed goes out first."""
    exit: Annotated[int, Field(ge=0, le=255)] | None = None
    """End the process with this status, or drop every HTTP connection. A changed reply goes out first."""
    call: SkipJsonSchema[Handler | None] = Field(None, exclude=True)
    """In Python: takes the journal's entry, and may return further actions. It may be async."""

    @model_validator(mode="after")
    def _has_one_value(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("an action has exactly one key")
        if self.value is None and self.kind not in ("result", "wrong_id"):
            raise ValueError(f"`{self.kind}` needs a value")
        return self

    @property
    def kind(self) -> str:
        return next(iter(self.model_fields_set))

    @property
    def value(self) -> Any:
        return getattr(self, self.kind)


_FLAGS = ("wrong_id", "twice", "batch", "open", "interrupt", "end_session", "reply", "silence", "ignore")
_BARE: Json = {**dict.fromkeys(_FLAGS, True), "close": "connection", "exit": 0, "overtaken": 1}
_BARE |= {"error": {}, "drip": {}}


def _actions(written: Any) -> list[Any]:
    actions: list[Any] = []
    for entry in written if isinstance(written, list | tuple) else [written]:
        if isinstance(entry, str):
            actions.append({entry: _BARE.get(entry)})
        elif isinstance(entry, Mapping) and entry:
            actions += [{key: value} for key, value in entry.items()]
        else:
            actions.append({"call": entry} if callable(entry) else entry)
    return actions


def _with_words(schema: Json) -> Json:
    one = {"anyOf": [schema["items"], {"enum": list(_BARE)}]}
    return {"anyOf": [schema | {"items": one}, one]}


class Rule(Part):
    """The first rule that matches wins."""

    when: Annotated[When, short_for("method", str)] = When.model_construct()
    do: Annotated[list[Action], Shorthand(_actions, _with_words)]
    """A word stands for an action that needs no value, and a mapping for its keys in order."""
    optional: bool = False
    """It is no fault if this rule never fires."""


def as_actions(written: Any) -> list[Action]:
    """Actions from anything that `do` takes."""
    return Rule.model_validate({"do": written}).do
