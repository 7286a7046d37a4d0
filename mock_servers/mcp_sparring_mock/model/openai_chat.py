"""OpenAI's Chat Completions."""

import json
import time
from collections.abc import Iterator

from mcp_sparring_mock.model.talk import Answer, OfferedTool, StreamEvent, ToolResult, parts_of, since_last
from mcp_sparring_mock.script.base import Json

_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


def tools(body: Json) -> Iterator[OfferedTool]:
    for tool in body.get("tools") or ():
        if function := tool.get("function"):
            yield OfferedTool(
                function["name"], function.get("description"), function.get("parameters"), None, function
            )


def results(body: Json) -> list[ToolResult]:
    found: list[ToolResult] = []
    for message in since_last(body["messages"], lambda message: message["role"] == "assistant"):
        if message["role"] == "tool":
            found.append(ToolResult(message.get("tool_call_id"), parts_of(message.get("content"))))
        elif found and message["role"] == "user":
            # A tool's message can hold only text, so agents send its media in a message of the user's.
            found[-1].parts += parts_of(message.get("content"))
    return found


def whole(answer: Answer) -> Json:
    choice = {"message": _message(answer), "finish_reason": _reason(answer)}
    return _envelope(answer, "chat.completion", choice) | {"usage": _USAGE}


def stream(answer: Answer) -> Iterator[StreamEvent]:
    delta = _message(answer)
    for index, call in enumerate(delta.get("tool_calls", ())):
        call["index"] = index
    yield None, _envelope(answer, "chat.completion.chunk", {"delta": delta, "finish_reason": None})
    last = _envelope(answer, "chat.completion.chunk", {"delta": {}, "finish_reason": _reason(answer)})
    yield None, last | {"usage": _USAGE}
    yield None, "[DONE]"


def error(status: int, message: str) -> Json:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def _message(answer: Answer) -> Json:
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
        }
        for call in answer.calls
    ]
    message: Json = {"role": "assistant", "content": answer.text or (None if calls else "")}
    return message | ({"tool_calls": calls} if calls else {})


def _reason(answer: Answer) -> str:
    return "tool_calls" if answer.calls else "stop"


def _envelope(answer: Answer, kind: str, choice: Json) -> Json:
    return {
        "id": f"chatcmpl-{answer.id}",
        "object": kind,
        "created": int(time.time()),
        "model": answer.model,
        "system_fingerprint": "mock",
        "choices": [{"index": 0, **choice}],
    }
