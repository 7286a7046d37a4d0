"""The JSON Schema of the adapter protocol: the driver's models, and what each operation takes and gives."""

from typing import Any, Literal, NamedTuple

from pydantic import Field, create_model
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from mcp_sparring.driver import wire
from mcp_sparring.driver.wire import Item, Wire

Json = dict[str, Any]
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
    "hello": Operation({"protocol": Literal[1]}, wire.Hello, names_client=False),
    "connect": Operation(wire.Connect, {}),
    "list_tools": _listing(
        "tools", form=_optional(Literal["strict", "pass-through"], "With `schema-forms`.")
    ),
    "call_tool": Operation(
        _NAMED
        | {
            "server": _optional(str, "With `direct-call`."),
            "progress": (
                Any,
                Field(None, description="Asks for `progress` events, with this as their `call`."),
            ),
        },
        wire.CallResult,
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
    "validate_arguments": Operation(_NAMED, {"valid": bool, "message": _optional(str)}),
    "subscribe": Operation({"subscription": str, "notifications": Json}, {}),
    "status": Operation({}, wire.Status),
    "manage": Operation(
        {"action": wire.Management, "server": _optional(str), "config": _optional(wire.Server)}, {}
    ),
}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _model(op: str, part: str, shape: Shape) -> type[Wire]:
    if not isinstance(shape, dict):
        return shape
    return create_model(f"{op}_{part}".title().replace("_", ""), __base__=Wire, **shape) if shape else Wire


def protocol_schema() -> Json:
    parts = {
        f"{op}.{part}": _model(op, part, shape)
        for op, operation in OPERATIONS.items()
        for part, shape in (("params", operation.params), ("result", operation.result))
    }
    lines: list[type[Wire]] = [wire.Request, wire.Response, wire.Event]
    found, schema = models_json_schema(
        [(model, "validation") for model in (*lines, *parts.values())], schema_generator=_Generator
    )
    defined = schema["$defs"] | {name: found[model, "validation"] for name, model in parts.items()}
    defined["Hello"]["properties"]["features"]["items"] = {"enum": list(wire.FEATURES)}
    defined["Response"]["anyOf"] = [{"required": ["result"]}, {"required": ["error"]}]
    defined["Request"]["allOf"] = [
        {
            "if": {"properties": {"op": {"const": op}}},
            "then": {"properties": {"params": {"$ref": f"#/$defs/{op}.params"}}}
            | ({"required": ["client"]} if operation.names_client else {}),
        }
        for op, operation in OPERATIONS.items()
    ]
    return {
        "$schema": _Generator.schema_dialect,
        "title": f"One line of the adapter protocol of mcp-sparring, version {wire.PROTOCOL}",
        "description": "A response does not name its operation. Its `result` is `#/$defs/OP.result`.",
        "anyOf": [found[model, "validation"] for model in lines],
        "$defs": defined,
    }
