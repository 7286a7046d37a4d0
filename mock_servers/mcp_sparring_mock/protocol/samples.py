"""A plain value for a JSON Schema, for a tool whose script gives no result."""

import math
from functools import reduce
from typing import Any
from urllib.parse import unquote

from mcp_sparring_mock.entries import Json

_MOST_VALUES = 10_000
_FORMATS = {
    "date-time": "2000-01-01T00:00:00Z",
    "date": "2000-01-01",
    "time": "00:00:00Z",
    "duration": "PT1S",
    "email": "someone@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


class NoSample(Exception):
    pass


def sample_of(schema: Json) -> Any:
    """It follows the usual keywords and no others, such as `pattern`, so validate what it gives."""
    try:
        return _Sampler(schema).value(schema)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise NoSample from None


class _Sampler:
    def __init__(self, root: Json) -> None:
        self._root, self._left = root, _MOST_VALUES

    def value(self, written: Any, number: int = 0) -> Any:
        """`number` makes the items of a list differ."""
        schema = self._flat(written)
        if "const" in schema:
            return schema["const"]
        if choices := schema.get("enum") or schema.get("examples"):
            return choices[number % len(choices)]
        if schema.get("default") is not None:
            return schema["default"]
        kinds = schema.get("type", "object")
        match "null" if "null" in kinds else kinds if isinstance(kinds, str) else kinds[0]:
            case "object":
                parts, other = schema.get("properties", {}), schema.get("additionalProperties")
                return {key: self.value(parts.get(key, other), number) for key in schema.get("required", ())}
            case "array":
                items = schema.get("items")
                first = items if isinstance(items, list) else schema.get("prefixItems", [])
                places = range(max(len(first), schema.get("minItems", 0)))
                return [self.value(first[at] if at < len(first) else items, at) for at in places]
            case "string":
                text = f"{number or ''}text".ljust(min(schema.get("minLength", 0), _MOST_VALUES), "x")
                return _FORMATS.get(schema.get("format", "")) or text[: schema.get("maxLength")]
            case "integer" | "number":
                return _number(schema, number)
            case kind:
                return False if kind == "boolean" else None

    def _flat(self, schema: Any) -> Json:
        """With what it refers to, all its parts and one of its alternatives merged in."""
        self._left -= 1
        if self._left < 0:
            raise NoSample
        if not isinstance(schema, dict):
            return {}
        # Null, where it is allowed, ends a schema that refers to itself.
        alternatives = schema.get("anyOf") or schema.get("oneOf") or []
        parts = [*schema.get("allOf", ()), *sorted(alternatives, key=lambda it: it != {"type": "null"})[:1]]
        if "$ref" in schema:
            steps = unquote(schema["$ref"]).split("/")[1:]
            parts.append(
                reduce(lambda at, key: at[key.replace("~1", "/").replace("~0", "~")], steps, self._root)
            )
        flat: Json = {}
        for part in [*map(self._flat, parts), schema]:
            properties = flat.get("properties", {}) | part.get("properties", {})
            flat |= part | {
                "properties": properties,
                "required": [*flat.get("required", ()), *part.get("required", ())],
            }
        return flat


def _number(schema: Json, near: int) -> int | float:
    step = schema.get("multipleOf", 1)
    low: Any = schema.get("exclusiveMinimum", schema.get("minimum", -math.inf))
    high: Any = schema.get("exclusiveMaximum", schema.get("maximum", math.inf))
    start = math.floor(min(max(0, low), high) / step) + near
    tried: list[int | float] = [(start + offset) * step for offset in (0, 1, -1)]
    excluded = schema.get("exclusiveMinimum"), schema.get("exclusiveMaximum")
    middle: float = (low + high) / 2
    return next((each for each in tried if low <= each <= high and each not in excluded), middle)
