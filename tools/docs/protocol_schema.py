"""The JSON Schema of the adapter protocol: the driver's models, and what each operation takes and gives."""

from pydantic import create_model
from pydantic.json_schema import models_json_schema

from mcp_sparring.catalogue.features import FEATURES
from mcp_sparring.clients.adapter import wire
from mcp_sparring.clients.adapter.wire import OPERATIONS, Shape
from mcp_sparring.clients.messages import Json, Wire
from mcp_sparring_mock.script.described import Described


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
        [(model, "validation") for model in (*lines, *parts.values())], schema_generator=Described
    )
    defined = schema["$defs"] | {name: found[model, "validation"] for name, model in parts.items()}
    defined["Hello"]["properties"]["features"]["items"] = {"enum": list(FEATURES)}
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
        "$schema": Described.schema_dialect,
        "title": f"One line of the adapter protocol of mcp-sparring, version {wire.PROTOCOL}",
        "description": "A response does not name its operation. Its `result` is `#/$defs/OP.result`.",
        "anyOf": [found[model, "validation"] for model in lines],
        "$defs": defined,
    }
