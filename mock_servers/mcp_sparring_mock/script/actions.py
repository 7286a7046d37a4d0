"""Actions. A field of `Action` declares one: the value that it takes, and how it is played."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import ByteSize, Field, NonNegativeFloat, PositiveInt, model_validator
from pydantic.json_schema import SkipJsonSchema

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
)
from mcp_sparring_mock.script.offers import Offers

Status = Annotated[int, Field(ge=200, le=599)]
HeaderName = Annotated[str, Field(pattern=r"^[!#-'*+.^-`|~0-9A-Za-z-]+$")]


@dataclass(frozen=True, eq=False)
class Played:
    #: A `step` runs in its turn and an `edit` when the reply goes out, each as the method of `Play` that
    #: is named after it. A `setting` goes to the field of `Reply` of its name. A `handler` gives actions.
    how: Literal["step", "edit", "setting", "handler"]
    #: The reply arrives `intact`, or it is `altered` or withheld, or the server may now be `unsound`.
    effect: Literal["intact", "altered", "unsound"] = "altered"
    #: Where `MockServer.do` plays it. `every-connection` also reaches HTTP connections with no stream.
    unasked: Literal["once", "every-session", "every-connection"] = "every-session"
    http_only: bool = False
    #: On any other transport a client misses what the action was to do to it.
    needs: Literal["http", "stdio"] | None = None
    #: The request is not carried out.
    refuses: bool = False
    #: The request is carried out, but the reply does not wait for its result.
    supplies_result: bool = False
    #: The value that its name alone stands for. None if it needs one.
    bare: Any = None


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
    aside: bool = False
    """Apart from any reply: on the session's GET stream, or from 2026-07-28 on to the subscriptions."""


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

    result: Annotated[Any, Played("edit", effect="unsound", supplies_result=True)] = None
    """Reply with this result. At an OAuth endpoint it is the whole JSON body."""
    merge: Annotated[Json | None, Played("edit", effect="unsound")] = None
    """Set these keys of the result."""
    omit: Annotated[Annotated[list[str], ONE_OR_MORE] | None, Played("edit", effect="unsound")] = None
    """Take these keys out of the result."""
    error: Annotated[
        Annotated[Error, short_for("code", int), short_for("message", str)] | None,
        Played("edit", refuses=True, bare={}),
    ] = None
    wrong_id: Annotated[Any, Played("edit", effect="unsound", bare=True)] = None
    """Reply under this id. `true` makes one up."""
    pad: Annotated[ByteSize | None, Played("setting")] = None
    """Grow the message to this size, with `x` before the first text or else in `_meta`."""
    twice: Annotated[Literal[True] | None, Played("setting", effect="unsound", bare=True)] = None
    batch: Annotated[Literal[True] | None, Played("setting", effect="unsound", bare=True)] = None
    """Wrap the reply in an array."""
    raw: Annotated[Blob | None, Played("edit", effect="unsound", supplies_result=True)] = None
    """These bytes in place of the line, event or body, with nothing added."""
    spell: Annotated[Spelling | None, Played("setting")] = None
    """For the GET of HTTP+SSE, it is the `endpoint` event that is spelled so."""
    truncate: Annotated[int | None, Played("setting", effect="unsound")] = None
    """Send only this many bytes. A negative number counts from the end."""
    split: Annotated[Annotated[list[int], ONE_OR_MORE] | None, Played("setting", effect="intact")] = None
    """Pause at these byte offsets, so that the parts arrive apart."""
    drip: Annotated[
        Annotated[Drip, short_for("bytes", int)] | None, Played("setting", effect="intact", bare={})
    ] = None
    reply_as: Annotated[Literal["json", "sse"] | None, Played("setting", effect="intact", http_only=True)] = (
        None
    )
    status: Annotated[Status | None, Played("setting", http_only=True, needs="http")] = None
    """From 300 on, and for 202 and 204, the request is not carried out and the body is empty."""
    headers: Annotated[
        dict[HeaderName, HeaderText | None] | None, Played("edit", http_only=True, needs="http")
    ] = None
    """Null removes a header."""
    raw_http: Annotated[
        Blob | None, Played("edit", effect="unsound", http_only=True, needs="http", refuses=True)
    ] = None
    """These bytes on the socket in place of a response. The connection then closes."""
    redirect: Annotated[
        Annotated[Redirect, short_for("to", str)] | None,
        Played("edit", http_only=True, needs="http", refuses=True),
    ] = None

    delay: Annotated[NonNegativeFloat | None, Played("step", effect="intact", unasked="once")] = None
    """Seconds."""
    gate: Annotated[str | None, Played("step", effect="intact", unasked="once")] = None
    """Wait until the test opens the gate of this name."""
    overtaken: Annotated[PositiveInt | None, Played("step", effect="intact", bare=1)] = None
    """Wait until this many other requests have had their replies."""
    notify: Annotated[
        Annotated[Notification, short_for("method", str)] | None, Played("step", effect="intact")
    ] = None
    progress: Annotated[
        Annotated[Progress, short_for("progress", int, float)] | None, Played("step", effect="intact")
    ] = None
    """Sent only if the request has a progress token."""
    log: Annotated[str | None, Played("step", effect="intact")] = None
    """A log message at level `info`, where the protocol allows one."""
    request: Annotated[
        Annotated[Request, short_for("method", str)] | None, Played("step", effect="intact")
    ] = None
    change: Annotated[Change | None, Played("step", effect="intact", unasked="once")] = None
    write: Annotated[Blob | None, Played("step", effect="unsound")] = None
    """These bytes now, on stdout or in the event stream."""
    stderr: Annotated[Blob | None, Played("step", effect="intact", needs="stdio")] = None
    reading: Annotated[bool | None, Played("step", needs="stdio")] = None
    """False stops reading stdin, so that the client's writes block. True goes on."""
    open: Annotated[Literal[True] | None, Played("step", effect="intact", bare=True)] = None
    """Start the response now, as an event stream."""
    interrupt: Annotated[Literal[True] | None, Played("step", needs="http", bare=True)] = None
    """End the response. A resumable stream keeps the rest for the client's GET."""
    end_session: Annotated[Literal[True] | None, Played("step", bare=True)] = None
    """From now on the session's id gets 404. Every `subscriptions/listen` gets its final result."""
    oauth: Annotated[OAuthControl | None, Played("step", effect="intact", unasked="once", needs="http")] = (
        None
    )
    """Expire or revoke the tokens, forget the clients, renew the DPoP nonces, or swap the issuer."""
    reply: Annotated[Literal[True] | None, Played("step", effect="intact", bare=True)] = None
    """Send the reply now, and go on with the other actions."""
    silence: Annotated[Literal[True] | None, Played("step", bare=True)] = None
    """Never reply. An HTTP request stays open."""
    ignore: Annotated[Literal[True] | None, Played("step", bare=True)] = None
    """Take no notice of the notification, EOF or signal."""
    close: Annotated[
        Literal["connection", "reset", "stream", "stdin"] | None, Played("step", bare="connection")
    ] = None
    """Over stdio, all but `stdin` close stdout. A reply that an earlier action changed goes out first."""
    exit: Annotated[
        Annotated[int, Field(ge=0, le=255)] | None, Played("step", unasked="every-connection", bare=0)
    ] = None
    """End the process with this status, or drop every HTTP connection. A changed reply goes out first."""
    call: Annotated[SkipJsonSchema[Handler | None], Played("handler", unasked="once")] = Field(
        None, exclude=True
    )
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

    @property
    def played(self) -> Played:
        return PLAYED[self.kind]

    @property
    def refuses(self) -> bool:
        """Whether the request is not carried out."""
        by_status = self.status is not None and (self.status >= 300 or self.status in (202, 204))
        return by_status or self.played.refuses


PLAYED = {
    name: next(note for note in field.metadata if isinstance(note, Played))
    for name, field in Action.model_fields.items()
}
BARE_WORDS: Json = {name: played.bare for name, played in PLAYED.items() if played.bare is not None}
#: After one of these the server may have broken the protocol.
MAY_BREAK_PROTOCOL = frozenset(name for name, played in PLAYED.items() if played.effect == "unsound")
#: With only these, the client gets the reply that it would have had without them.
LEAVES_REPLY_INTACT = frozenset(name for name, played in PLAYED.items() if played.effect == "intact")
