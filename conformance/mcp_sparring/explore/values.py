"""Strategies for text, JSON, schemas, and the values that fit a schema."""

from functools import cache
from operator import itemgetter
from typing import Any

from hypothesis import strategies as st

from mcp_sparring.explore.drafts import HEADER_TYPES
from mcp_sparring_mock.entries import Json

#: Each has tripped up some parser, framing or encoder.
_ODD_PIECES = [
    *' \n\r\t"\\/é世🙂\u2028\u0085\ufeff\0\x7f%+&=:,{[<',
    "e\u0301",
    "\r\n",
    "\n\n",
    "data: ",
    "\\n",
]
_LOOKALIKES = [
    "null",
    "true",
    "0",
    "007",
    "1.0",
    "[]",
    "{}",
    '{"a": 1}',
    '"a"',
    "2026-01-02",
    "=?base64?YQ==?=",
]
_ODD_KEYS = [
    "name",
    "type",
    "self",
    "_meta",
    "required",
    "properties",
    "default",
    "a b",
    "a.b",
    "é",
    "toString",
]
_TYPES = ["string", "integer", "boolean", "number"]
#: JavaScript holds every integer up to here exactly.
_SAFE = 2**53 - 1
_FIRST = itemgetter(0)


@cache
def seldom(one_in: int = 4) -> st.SearchStrategy[bool]:
    return st.sampled_from([False] * (one_in - 1) + [True])


@cache
def texts() -> st.SearchStrategy[str]:
    """Any text but lone surrogates, which are not Unicode, and the placeholders of a script."""
    piece = st.sampled_from(["a", "b", *_ODD_PIECES]) | st.characters(codec="utf-8")
    mixed = st.lists(piece, max_size=6).map("".join).filter(lambda text: "{{" not in text)
    return mixed | st.sampled_from(_LOOKALIKES)


@cache
def keys() -> st.SearchStrategy[str]:
    return st.sampled_from([*"abcdef" * 5, *_ODD_KEYS])


@cache
def _scalars(kind: str) -> st.SearchStrategy[Any]:
    return {
        "string": texts(),
        "integer": st.integers(-9, 9) | st.integers(-_SAFE, _SAFE),
        "boolean": st.booleans(),
        "number": st.floats(-1e15, 1e15, allow_subnormal=False),
        "null": st.none(),
    }[kind]


@cache
def json_values(depth: int = 2) -> st.SearchStrategy[Any]:
    """JSON that every language reads alike."""
    scalar = st.one_of(*map(_scalars, ["null", *_TYPES]))
    if not depth:
        return scalar
    inner = json_values(depth - 1)
    nested = st.lists(inner, max_size=3) | st.dictionaries(keys(), inner, max_size=3)
    return st.booleans().flatmap(lambda nests: nested if nests else scalar)


@st.composite
def _schemas(draw: st.DrawFn, depth: int) -> Json:
    kind = draw(st.sampled_from(["any", *_TYPES, *(["array", "array", "object"] if depth else [])]))
    if kind == "any":
        return {}
    schema: Json = draw(object_schemas(depth - 1)) if kind == "object" else {"type": kind}
    if kind == "array":
        schema["items"] = draw(_schemas(depth - 1))
    if kind == "string" and draw(seldom()):
        schema["enum"] = draw(st.lists(texts(), min_size=1, max_size=2, unique=True))
    if not draw(seldom(3)):
        return schema
    if "enum" in schema or draw(st.booleans()):
        return {"anyOf": [schema, {"type": "null"}]}
    return schema | {"type": [kind, "null"]}


@st.composite
def object_schemas(draw: st.DrawFn, depth: int = 2) -> Json:
    """Schemas of objects: required, optional and nullable keys, with lists and objects `depth` deep."""
    entry = st.tuples(keys(), _schemas(depth), st.booleans())
    entries = draw(st.lists(entry, max_size=depth + 1, unique_by=_FIRST))
    schema: Json = {"type": "object", "properties": {key: part for key, part, _ in entries}}
    if required := [key for key, _, needed in entries if needed]:
        schema["required"] = required
    if draw(seldom()):
        schema["additionalProperties"] = False
    return schema


@st.composite
def input_schemas(draw: st.DrawFn, *, headers: bool = False) -> Json:
    """`object_schemas` whose keys may have a default, a `$ref` or, with `headers`, an `x-mcp-header`."""
    schema = draw(object_schemas())
    for number, (key, part) in enumerate(list(schema["properties"].items()), 1):
        extra = draw(st.sampled_from([None, None, None, "default", "$ref", "header", "header"]))
        if extra == "default":
            part["default"] = draw(values_for(part))
        elif extra == "$ref":
            schema.setdefault("$defs", {})[f"Part{number}"] = part
            schema["properties"][key] = {"$ref": f"#/$defs/Part{number}"}
        elif extra == "header" and headers and part.get("type") in HEADER_TYPES:
            part["x-mcp-header"] = f"Part{number}"
    return schema


@st.composite
def values_for(draw: st.DrawFn, schema: Json, definitions: Json | None = None) -> Any:
    """Values that fit a schema of `input_schemas` or `object_schemas`. It knows no other keywords."""
    definitions = schema.get("$defs", definitions) or {}
    if "$ref" in schema:
        return draw(values_for(definitions[schema["$ref"].rpartition("/")[2]], definitions))
    if "anyOf" in schema:
        return draw(values_for(draw(st.sampled_from(schema["anyOf"])), definitions))
    if "enum" in schema:
        return draw(st.sampled_from(schema["enum"]))
    kind = schema.get("type")
    kind = draw(st.sampled_from(kind)) if isinstance(kind, list) else kind
    if kind == "array":
        return draw(st.lists(values_for(schema.get("items", {}), definitions), max_size=3))
    if kind == "object":
        return {
            key: draw(values_for(part, definitions))
            for key, part in schema.get("properties", {}).items()
            if key in schema.get("required", ()) or draw(st.sampled_from([False, True, True]))
        }
    return draw(_scalars(kind) if kind else json_values())
