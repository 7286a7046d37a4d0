"""The HTTP headers that repeat parts of a request, from 2026-07-28 on."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any

from mcp_sparring_mock.entries import Message
from mcp_sparring_mock.revisions import META

#: For each method that has `Mcp-Name`, the parameter that it repeats.
NAMED = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_ROUTED_BY = NAMED | dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId")
_WRAPPED = re.compile(r"=\?base64\?(.*)\?=")


def decoded(value: str | None) -> str | None:
    """The text that a header's value stands for. None if it is absent or malformed."""
    if value is None or not value.isascii():
        return None
    if not (wrapped := _WRAPPED.fullmatch(value)):
        return value
    try:
        return base64.b64decode(wrapped[1], validate=True).decode()
    except ValueError:
        return None


def mismatches(request: Message, input_schema: Any) -> Iterator[str]:
    assert request.exchange
    headers = request.exchange.headers
    for name, value in _plain(request).items():
        if headers.get(name) != value:
            yield f"{name} is {headers.get(name)!r}, and the body has {value!r}"
    for name, value in _repeated(request, input_schema).items():
        if not _agrees(headers.get(name), value):
            yield f"{name} is {headers.get(name)!r}, and the body has {value!r}"


def expected_headers(request: Message, input_schema: Any) -> dict[str, str]:
    """What a client sends with the request."""
    values = _plain(request) | _repeated(request, input_schema)
    return {name: _encoded(value) for name, value in values.items() if value is not None}


def _encoded(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    fits = text.isascii() and text.isprintable() and text == text.strip() and not _WRAPPED.fullmatch(text)
    return text if fits else f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def _plain(request: Message) -> dict[str, Any]:
    return {"MCP-Protocol-Version": request.meta.get(f"{META}protocolVersion"), "Mcp-Method": request.method}


def _repeated(request: Message, input_schema: Any) -> dict[str, Any]:
    repeated = dict(_mirrored(input_schema, request.params.get("arguments")))
    if request.method in _ROUTED_BY:
        repeated["Mcp-Name"] = request.params.get(_ROUTED_BY[request.method])
    return repeated


def _mirrored(schema: Any, arguments: Any) -> Iterator[tuple[str, Any]]:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    for key, part in properties.items() if isinstance(properties, dict) else ():
        value = arguments.get(key) if isinstance(arguments, dict) else None
        if isinstance(part, dict) and isinstance(name := part.get("x-mcp-header"), str) and name.isascii():
            yield f"Mcp-Param-{name}", value
        yield from _mirrored(part, value)


def _agrees(header: str | None, value: Any) -> bool:
    if value is None:
        return header is None
    text = decoded(header)
    if isinstance(value, bool):
        return text == str(value).lower()
    if isinstance(value, int | float):
        return text is not None and re.fullmatch(r"-?\d+(\.\d+)?", text) is not None and float(text) == value
    return bool(text == value)
