"""The entries of the journal."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal
from urllib.parse import parse_qsl

from starlette.datastructures import Headers

from mcp_sparring_mock.revisions import Revision, Transport

Json = dict[str, Any]
#: How much of a message's or a body's bytes an entry keeps.
KEPT_BYTES = 64 * 1024
FORM = "application/x-www-form-urlencoded"
_SHOWN = 300


def _shown(data: bytes, size: int) -> str:
    text = data[:_SHOWN].decode(errors="backslashreplace").rstrip("\n")
    return text if size <= _SHOWN else f"{text}… ({size:,} bytes)"


@dataclass(eq=False, kw_only=True, repr=False)
class Entry:
    server: str
    #: Its place in the journal, which all the servers of a mock share.
    index: int = 0
    #: Seconds since the mock began.
    time: float = 0

    def __repr__(self) -> str:
        return f"<{self.index} {self.server}: {self}>"

    def __str__(self) -> str:
        return type(self).__name__


@dataclass(eq=False, kw_only=True, repr=False)
class Exchange(Entry):
    """An HTTP request, and its response as far as it has come."""

    verb: str
    url: str
    path: str
    query: dict[str, str]
    headers: Headers
    body: bytes
    #: `mcp`, `preflight`, `other`, or an endpoint of the OAuth server.
    endpoint: str
    #: The number of its TCP connection.
    connection: int = 0
    messages: "list[Message]" = field(default_factory=list)
    status: int | None = None
    response_headers: Headers = field(default_factory=Headers)
    response_body: bytes = b""
    #: When it ended, and who ended it. The client ends it by closing the connection.
    ended: float | None = None
    ended_by: Literal["client", "server"] | None = None
    #: A real server has answered it.
    relayed: bool = False

    @property
    def media_type(self) -> str:
        """Of the request's body, in lower case and without parameters."""
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @cached_property
    def form(self) -> dict[str, str]:
        if self.media_type != FORM:
            return {}
        return dict(parse_qsl(self.body.decode(errors="replace"), keep_blank_values=True))

    def __str__(self) -> str:
        target = self.path + "".join(self.url.partition("?")[1:])
        body = "" if self.messages or not self.body else f" {_shown(self.body, len(self.body))}"
        location = self.response_headers.get("location")
        return f"{self.verb} {target}{body} => {self.status or 'no response'}" + (
            f" to {location}" if location else ""
        )


@dataclass(eq=False, kw_only=True, repr=False)
class Message(Entry):
    """What was sent as one JSON-RPC message, well-formed or not."""

    sender: Literal["client", "server"]
    transport: Transport
    #: The JSON. None if the bytes are not JSON or were scripted as they are.
    body: Any
    raw: bytes
    size: int
    #: Tells sessions and launches apart. Empty over HTTP from 2026-07-28 on.
    session: str = ""
    revision: Revision | None = None
    exchange: Exchange | None = None
    #: It came in an array.
    batched: bool = False
    #: It belongs to an era that the server does not speak: a dual-era client is finding out which.
    probe: bool = False
    #: The server took it: it is no probe, and met no HTTP error, login challenge or redirect.
    accepted: bool = False
    #: For a request, the other side's first response.
    reply: "Message | None" = None
    #: For the server's message, how many bytes have gone out so far.
    written: int = 0
    #: A real server wrote it.
    relayed: bool = False

    def _field(self, key: str) -> Any:
        return self.body.get(key) if isinstance(self.body, dict) else None

    def _object(self, key: str) -> Json:
        return value if isinstance(value := self._field(key), dict) else {}

    @property
    def kind(self) -> Literal["request", "notification", "response", "malformed"]:
        if self.method is not None:
            return "request" if "id" in self.body else "notification"
        answers = isinstance(self.body, dict) and ("result" in self.body or "error" in self.body)
        return "response" if answers else "malformed"

    @property
    def method(self) -> str | None:
        return method if isinstance(method := self._field("method"), str) else None

    @property
    def id(self) -> Any:
        return self._field("id")

    @property
    def params(self) -> Json:
        return self._object("params")

    @property
    def meta(self) -> Json:
        return meta if isinstance(meta := self.params.get("_meta"), dict) else {}

    @property
    def result(self) -> Json:
        return self._object("result")

    @property
    def error(self) -> Json:
        return self._object("error")

    def __str__(self) -> str:
        if "_meta" not in self.params or self.size > KEPT_BYTES:
            return _shown(self.raw, self.size)
        # The long `_meta` of every 2026-07-28 request would push all else out of sight.
        params = {key: value for key, value in self.params.items() if key != "_meta"} | {"_meta": self.meta}
        text = json.dumps({**self.body, "params": params}, ensure_ascii=False, separators=(",", ":"))
        data = text.encode(errors="backslashreplace")
        return _shown(data, len(data))


@dataclass(eq=False, kw_only=True, repr=False)
class Event(Entry):
    """Something that is neither a message nor an HTTP exchange.

    | Kind | Detail |
    |---|---|
    | `launch` | `pid`, `session`, `cwd`, `environment` (names), `canaries` (values that hold "canary") |
    | `eof`, `stdout-closed` | `pid` |
    | `signal` | `pid`, `name`, `stdin_closed` |
    | `exit` | `pid`, `role`, `status` (None unless the server chose to exit) |
    | `stream` | `session` |
    | `call` | `name`, `arguments`: a tool ran |
    | `task` | `id`, `name`: a call of that tool became a task |
    | `rule` | `number`, `actions` |
    | `gate` | `name` |
    | `breach` | `problem`: the client broke the protocol |
    | `oauth` | `step`, and what docs/oauth.md lists for it |
    | `upstream` | `how` (`down`, `slow`, `endless`, `dropped`, `exited`), `problem`: a real server's |
    | `login` | `done`, and else `problem`: the mock's own login at a real server |
    | `cors` | `problem`: a browser asked, and CORS is off |
    | `hang-up` | `request`: the client closed the connection of a pending response |
    """

    kind: str
    detail: Json
    #: For a rule or a real server's failure, the message or request that it is about.
    cause: Entry | None = None

    def __str__(self) -> str:
        facts = (f"{key}={value}" for key, value in self.detail.items() if key not in ("environment", "cwd"))
        text = " ".join([self.kind, *facts])
        return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}…"
