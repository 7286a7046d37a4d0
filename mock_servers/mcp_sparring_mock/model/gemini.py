"""Google's Gemini API."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic.alias_generators import to_snake

from mcp_sparring_mock.model.talk import (
    Answer,
    OfferedTool,
    StreamEvent,
    ToolResult,
    parts_of,
    since_last,
    text_part,
)
from mcp_sparring_mock.script.base import Json

_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}


def tools(body: Json) -> Iterator[OfferedTool]:
    for tool in body.get("tools") or ():
        for function in _field(tool, "functionDeclarations") or ():
            schema = _field(function, "parametersJsonSchema") or function.get("parameters")
            yield OfferedTool(function["name"], function.get("description"), schema, None, function)


def results(body: Json) -> list[ToolResult]:
    found: list[ToolResult] = []
    for content in since_last(body["contents"], lambda content: content.get("role") == "model"):
        for part in content.get("parts") or ():
            if response := _field(part, "functionResponse"):
                told = response.get("response") or {}
                parts = [text_part(_as_text(told)), *(response.get("parts") or ())]
                found.append(ToolResult(response.get("id"), parts, "error" in told))
            elif found:
                found[-1].parts += parts_of([part])
    return found


def whole(answer: Answer) -> Json:
    parts: list[Json] = [{"text": answer.text}] if answer.text or not answer.calls else []
    parts += [
        {"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}} for call in answer.calls
    ]
    return {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
        "modelVersion": answer.model,
        "responseId": answer.id,
    }


def stream(answer: Answer) -> Iterator[StreamEvent]:
    yield None, whole(answer)


def error(status: int, message: str) -> Json:
    return {"error": {"code": status, "message": message, "status": _STATUSES.get(status, "INTERNAL")}}


def _field(message: Json, name: str) -> Any:
    """The JSON of protocol buffers has two spellings of each name."""
    return message.get(name) or message.get(to_snake(name))


def _as_text(told: Json) -> str:
    """A response is an object. Agents put a tool's text under one key of it."""
    values = list(told.values())
    if all(isinstance(value, str) for value in values) and len(values) <= 1:
        return "".join(values)
    return json.dumps(told, ensure_ascii=False)
