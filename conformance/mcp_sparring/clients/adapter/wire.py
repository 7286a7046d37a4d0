"""The lines of the adapter protocol, and what each of its operations takes and gives."""

from typing import Any, Literal, NamedTuple

from pydantic import Field

from mcp_sparring.clients.messages import (
    CallResult,
    Connect,
    Declaration,
    Item,
    Json,
    Management,
    Notice,
    Reply,
    Server,
    Status,
    Wire,
)

PROTOCOL = 1


class Hello(Declaration):
    """What an adapter declares about its client."""

    protocol: Literal[1]


class Request(Wire):
    """A line from the driver."""

    id: int
    op: str
    client: str | None = None
    """Names the client that `connect` makes. Absent in `hello`, `ping`, `cancel` and `answer`."""
    params: Json = {}


class Response(Reply):
    """A line from the adapter that ends a request, with either `result` or `error`."""

    id: int


class Event(Notice):
    """A line from the adapter about something that the client told or asked its caller."""

    client: str


#: A model, or the fields of one as `create_model` takes them.
Shape = type[Wire] | dict[str, Any]


class Operation(NamedTuple):
    params: Shape
    result: Shape
    names_client: bool = True


def _optional(kind: Any, about: str | None = None) -> tuple[Any, Any]:
    return kind | None, Field(None, description=about)


def _listing(key: str, **params: Any) -> Operation:
    paging = "For a client that leaves paging to its caller."
    return Operation(
        {"cursor": _optional(str, paging), **params}, {key: list[Item], "nextCursor": _optional(str, paging)}
    )


_NAMED = {"name": str, "arguments": _optional(Json, "Absent when the caller gives none.")}
OPERATIONS = {
    "hello": Operation({"protocol": Literal[1]}, Hello, names_client=False),
    "connect": Operation(Connect, {}),
    "list_tools": _listing(
        "tools",
        form=_optional(Literal["strict", "pass-through"], "With `schema-forms`."),
        edit=_optional(bool, "With `caller-edits`: afterwards, delete each key `required` in what it got."),
    ),
    "call_tool": Operation(
        _NAMED
        | {
            "arguments": (Any, Field(None, description="An object, save with `any-arguments`. Or absent.")),
            "server": _optional(str, "With `direct-call`."),
            "meta": _optional(Json, "With `call-meta`."),
            "progress": (
                Any,
                Field(None, description="Asks for `progress` events, with this as their `call`."),
            ),
        },
        CallResult,
    ),
    "close": Operation({}, {}),
    "release": Operation({}, {}),
    "ping": Operation({}, {}, names_client=False),
    "cancel": Operation({"id": int}, {}, names_client=False),
    "answer": Operation({"ask": int, "result": (Any, None), "error": _optional(str)}, {}, names_client=False),
    "list_prompts": _listing("prompts"),
    "list_resources": _listing("resources"),
    "list_resource_templates": _listing("resourceTemplates"),
    "get_prompt": Operation(_NAMED, {"messages": list[Json]}),
    "read_resource": Operation({"uri": str}, {"contents": list[Json]}),
    "list_skills": Operation({}, {"skills": list[Item]}),
    "read_skill": Operation(
        {"uri": str, "path": (str, Field(description="A file's place in the skill. `SKILL.md` loads it."))},
        {"text": _optional(str), "blob": _optional(str, "The file's bytes in base64, in place of `text`.")},
    ),
    "validate_arguments": Operation(_NAMED, {"valid": bool, "message": _optional(str)}),
    "subscribe": Operation({"subscription": str, "notifications": Json}, {}),
    "leftovers": Operation({}, {"leftovers": list[str]}),
    "status": Operation({}, Status),
    "manage": Operation({"action": Management, "server": _optional(str), "config": _optional(Server)}, {}),
}
