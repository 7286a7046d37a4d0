"""Rules: when something happens, do these actions."""

from collections.abc import Mapping
from difflib import get_close_matches
from fnmatch import filter as glob
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    PositiveInt,
)
from pydantic.json_schema import SkipJsonSchema

from mcp_sparring_mock.revisions import CLIENT_METHODS, Revision, Transport
from mcp_sparring_mock.script.actions import BARE_WORDS, Action, HeaderName
from mcp_sparring_mock.script.base import (
    ONE_OR_MORE,
    Handler,
    HeaderText,
    Json,
    Part,
    Shorthand,
    short_for,
    texts_at,
)

Endpoint = Literal[
    "mcp",
    "resource-metadata",
    "issuer-metadata",
    "client-metadata",
    "register",
    "authorize",
    "token",
    "jwks",
    "workload",
    "preflight",
    "other",
]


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
    exact: bool = False
    """`params` are all the parameters but `_meta`. In them, `[redacted]` stands for any text."""
    verb: Literal["GET", "POST", "DELETE", "HEAD", "OPTIONS", "PUT"] | None = None
    path: str | None = None
    """An HTTP path, in which `*` matches anything."""
    headers: dict[HeaderName, HeaderText | None] | None = None
    """Headers of the HTTP request, in whose values `*` matches anything. Null matches one that is absent, so
    `{authorization: null}` picks the requests that have no token."""
    endpoint: Endpoint | None = None
    """What the path is for. A browser's `preflight` matches only a rule that names it, or `OPTIONS`."""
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


def _actions(written: Any) -> list[Any]:
    actions: list[Any] = []
    for entry in written if isinstance(written, list | tuple) else [written]:
        if isinstance(entry, str):
            actions.append({entry: BARE_WORDS.get(entry)})
        elif isinstance(entry, Mapping) and entry:
            actions += [{key: value} for key, value in entry.items()]
        else:
            actions.append({"call": entry} if callable(entry) else entry)
    return actions


def _with_words(schema: Json) -> Json:
    one = {"anyOf": [schema["items"], {"enum": list(BARE_WORDS)}]}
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
