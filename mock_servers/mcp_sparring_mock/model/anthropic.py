"""Anthropic's Messages."""

import json
from collections.abc import Iterator

from mcp_sparring_mock.model.talk import Answer, OfferedTool, StreamEvent, ToolResult, parts_of, since_last
from mcp_sparring_mock.script.base import Json

_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def tools(body: Json) -> Iterator[OfferedTool]:
    for tool in body.get("tools") or ():
        if tool.get("type") in (None, "custom"):
            yield OfferedTool(tool["name"], tool.get("description"), tool.get("input_schema"), None, tool)


def results(body: Json) -> list[ToolResult]:
    found: list[ToolResult] = []
    for message in since_last(body["messages"], lambda message: message["role"] == "assistant"):
        for part in parts_of(message["content"]):
            if part.get("type") == "tool_result":
                failed = bool(part.get("is_error"))
                found.append(ToolResult(part.get("tool_use_id"), parts_of(part.get("content")), failed))
            elif found:
                found[-1].parts.append(part)
    return found


def whole(answer: Answer) -> Json:
    blocks: list[Json] = [{"type": "text", "text": answer.text}] if answer.text or not answer.calls else []
    blocks += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in answer.calls
    ]
    return {
        "id": f"msg_{answer.id}",
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": blocks,
        "stop_reason": "tool_use" if answer.calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def stream(answer: Answer) -> Iterator[StreamEvent]:
    for name, data in _events(whole(answer)):
        yield name, {"type": name, **data}


def error(status: int, message: str) -> Json:
    return {"type": "error", "error": {"type": _ERRORS.get(status, "api_error"), "message": message}}


def _events(message: Json) -> Iterator[tuple[str, Json]]:
    yield "message_start", {"message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield "content_block_start", {"index": index, "content_block": empty}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    ending = {key: message[key] for key in ("stop_reason", "stop_sequence")}
    yield "message_delta", {"delta": ending, "usage": {"output_tokens": 1}}
    yield "message_stop", {}
