"""What each model API refuses in a tool. It then refuses the whole request, so no tool can be used.

Only limits that the vendor's own client states, or that the API's error messages are known to, are here.
"""

import re
from collections.abc import Iterator
from typing import Any

from mcp_sparring.clients.messages import Item, Json
from mcp_sparring_mock.model.talk import DialectName

_NAMES: dict[DialectName, str] = {
    "openai-chat": r"[A-Za-z0-9_-]{1,64}",
    "openai-responses": r"[A-Za-z0-9_-]{1,128}",
    "gemini": r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}",
    "anthropic": r"[A-Za-z0-9_-]{1,128}",
}
_COMPOSED = ("oneOf", "anyOf", "allOf")
#: Gemini's `parameters` has fixed fields. Its `parametersJsonSchema` takes any keyword.
_NO_FIELD_OF_GEMINI = ("$schema", "$defs", "$ref", "const", "exclusiveMinimum", "prefixItems")


def name_problem(dialect: DialectName, tool: Item) -> str | None:
    name = _as_sent(tool).get("name", tool.name)
    return None if re.fullmatch(_NAMES[dialect], name) else f"its name does not match {_NAMES[dialect]}"


def schema_problem(dialect: DialectName, tool: Item) -> str | None:
    schema = tool.input_schema
    if not isinstance(schema, dict):
        return None
    if dialect == "gemini":
        fixed = _within(schema) if "parameters" in _as_sent(tool) else ()
        unknown = [key for each in fixed for key in _NO_FIELD_OF_GEMINI if key in each]
        return f"`parameters` has no field `{unknown[0]}`" if unknown else None
    if schema.get("type") != "object":
        return "the root of its schema is not of the type `object`"
    if composed := [key for key in _COMPOSED if key in schema]:
        return f"the root of its schema has `{composed[0]}`"
    arrays = (each for each in _within(schema) if each.get("type") == "array")
    if dialect != "anthropic" and any("items" not in array for array in arrays):
        return "an array in its schema has no `items`"
    return None


def _as_sent(tool: Item) -> Json:
    """The definition in the dialect's own form, if the client reports it."""
    return dict((tool.model_extra or {}).get("sent", {}))


def _within(schema: Any) -> Iterator[Json]:
    if isinstance(schema, dict):
        yield schema
        named = [each for key in ("properties", "$defs") for each in dict(schema.get(key) or {}).values()]
        for inner in [
            *named,
            schema.get("items"),
            *(each for key in _COMPOSED for each in schema.get(key, ())),
        ]:
            yield from _within(inner)
