"""The OpenAPI document of the control API."""

import json
import re

from pydantic.json_schema import models_json_schema

from mcp_sparring_mock.control.documents import ELSEWHERE, Failure
from mcp_sparring_mock.control.operations import OPERATIONS, Operation
from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.script.base import Part
from mcp_sparring_mock.script.described import Described

_COMPONENT = "#/components/schemas/{model}"
_ABOUT = (
    "Starts and steers mock MCP servers. `mcp-sparring control` prints the `url` and the `token`, as a line "
    "of JSON. A refusal has the status 400, 401, 403, 404, 413 or 429, and a wait that runs out has 504."
)


def openapi() -> Json:
    models = {each.model(name) for each in OPERATIONS for name in ("body", "return")} | {Failure}
    named = sorted(filter(None, models), key=lambda model: model.__name__)
    _, schemas = models_json_schema(
        [(model, "validation") for model in named], ref_template=_COMPONENT, schema_generator=Described
    )
    paths: Json = {}
    for each in OPERATIONS:
        paths.setdefault(each.path, {})[each.verb.lower()] = _described(each)
    return {
        "openapi": "3.1.0",
        "info": {"title": "mcp-sparring control", "version": "1", "description": _ABOUT},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": json.loads(json.dumps(schemas["$defs"]).replace(ELSEWHERE, "$ref")),
        },
    }


def _described(operation: Operation) -> Json:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"\{(\w+)\}", operation.path)
    ]
    if query := operation.model("query"):
        fields = query.model_json_schema(schema_generator=Described)["properties"]
        parameters += [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()]
    body = operation.model("body")
    return {
        "operationId": operation.perform.__name__,
        "summary": operation.perform.__doc__,
        "parameters": parameters,
        **({"requestBody": {"required": True, **_content(body)}} if body else {}),
        "responses": {
            str(operation.status): {"description": "Done.", **_content(operation.model("return"))},
            "default": {"description": "What is wrong.", **_content(Failure)},
        },
    }


def _content(model: type[Part] | None) -> Json:
    if model is None:
        return {}
    return {"content": {"application/json": {"schema": {"$ref": _COMPONENT.format(model=model.__name__)}}}}
