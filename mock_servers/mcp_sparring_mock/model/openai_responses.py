"""OpenAI's Responses."""

import json
import time
from collections.abc import Iterator

from mcp_sparring_mock.model import openai_chat
from mcp_sparring_mock.model.talk import Answer, OfferedTool, StreamEvent, ToolResult, parts_of, since_last
from mcp_sparring_mock.script.base import Json

error = openai_chat.error
_USAGE = {
    "input_tokens": 1,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 1,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 2,
}


def tools(body: Json) -> Iterator[OfferedTool]:
    for entry in body.get("tools") or ():
        grouped = entry.get("type") == "namespace"
        for tool in entry["tools"] if grouped else [entry]:
            if tool.get("type") == "function":
                namespace = entry["name"] if grouped else None
                yield OfferedTool(
                    tool["name"], tool.get("description"), tool.get("parameters"), namespace, tool
                )


def results(body: Json) -> list[ToolResult]:
    found: list[ToolResult] = []
    for item in since_last(body["input"] if isinstance(body.get("input"), list) else [], _is_models):
        if item.get("type") == "function_call_output":
            found.append(ToolResult(item.get("call_id"), parts_of(item.get("output"))))
        elif found and item.get("role") == "user":
            found[-1].parts += parts_of(item.get("content"))
    return found


def whole(answer: Answer) -> Json:
    return {
        "id": f"resp_{answer.id}",
        "object": "response",
        "created_at": int(time.time()),
        "model": answer.model,
        "status": "completed",
        "output": _items(answer),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _USAGE,
    }


def stream(answer: Answer) -> Iterator[StreamEvent]:
    for number, (name, data) in enumerate(_events(whole(answer))):
        yield f"response.{name}", {"type": f"response.{name}", "sequence_number": number, **data}


def _is_models(item: Json) -> bool:
    return item.get("type") == "function_call" or item.get("role") == "assistant"


def _items(answer: Answer) -> list[Json]:
    content = [{"type": "output_text", "text": answer.text, "annotations": []}]
    message: Json = {"type": "message", "id": f"msg_{answer.id}", "role": "assistant", "content": content}
    calls: list[Json] = [
        {
            "type": "function_call",
            "id": f"fc_{call.id}",
            "call_id": call.id,
            "name": call.name,
            "arguments": json.dumps(call.arguments),
            **({"namespace": call.namespace} if call.namespace else {}),
        }
        for call in answer.calls
    ]
    items = [message, *calls] if answer.text or not calls else calls
    return [item | {"status": "completed"} for item in items]


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    yield "created", {"response": response | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        where: Json = {"output_index": index, "item_id": item["id"]}
        empty: Json = {"content": []} if item["type"] == "message" else {"arguments": ""}
        yield "output_item.added", {"output_index": index, "item": item | empty | {"status": "in_progress"}}
        if item["type"] == "message":
            [part], where = item["content"], where | {"content_index": 0}
            yield "content_part.added", where | {"part": part | {"text": ""}}
            yield "output_text.delta", where | {"delta": part["text"], "logprobs": []}
            yield "output_text.done", where | {"text": part["text"], "logprobs": []}
            yield "content_part.done", where | {"part": part}
        else:
            yield "function_call_arguments.delta", where | {"delta": item["arguments"]}
            yield "function_call_arguments.done", where | {key: item[key] for key in ("name", "arguments")}
        yield "output_item.done", {"output_index": index, "item": item}
    yield "completed", {"response": response}
