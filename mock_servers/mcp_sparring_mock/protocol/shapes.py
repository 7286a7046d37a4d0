"""The shapes that the specification's schemas give to a client's messages.

A shape is a type, a tuple of alternatives, a set of words, a list of one shape for its items, or a
dict of keys. A key that ends in `!` is required, and `*` stands for every key. Other keys are free.

A strict server refuses what does not fit, and the suite judges by the same shapes. They are not JSON Schema
because importing jsonschema takes a tenth of a second, which every `serve --stdio` would spend before its
first reply.
"""

import json
from typing import Any

from mcp_sparring_mock.entries import Message
from mcp_sparring_mock.revisions import LISTS, META, REVISIONS, is_modern

Shape = Any

_LONGEST_SHOWN = 600

ID = (str, int)
_NUMBER = (int, float)
_LEVEL = {"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
_IMPLEMENTATION = {"name!": str, "version!": str}
_CAPABILITIES = {"roots": dict, "sampling": dict, "elicitation": dict, "experimental": {"*": dict}}
_URI = {"uri!": str}

ENVELOPE = {"jsonrpc!": {"2.0"}, "params": dict}
REQUEST = {"id!": ID}
#: What the `params` of every request hold from 2026-07-28 on.
STANDS_ALONE = {"_meta!": {f"{META}protocolVersion!": str, f"{META}clientCapabilities!": dict}}
INITIALIZE = {"protocolVersion!": str, "capabilities!": _CAPABILITIES, "clientInfo!": _IMPLEMENTATION}
ERROR = {"code!": int, "message!": str}

_PARAMS: dict[str, dict[str, Shape]] = {
    **{method: {"cursor": str} for method in LISTS},
    "tools/call": {"name!": str, "arguments": dict},
    "prompts/get": {"name!": str, "arguments": {"*": str}},
    "resources/read": _URI,
    "resources/subscribe": _URI,
    "resources/unsubscribe": _URI,
    **{f"tasks/{verb}": {"taskId!": str} for verb in ("get", "result", "update", "cancel")},
    "skills/get": _URI,
    "logging/setLevel": {"level!": _LEVEL},
    "completion/complete": {"ref!": {"type!": str}, "argument!": {"name!": str, "value!": str}},
    "subscriptions/listen": {
        "notifications!": {
            **{f"{group}ListChanged": bool for group in ("tools", "prompts", "resources")},
            "resourceSubscriptions": [str],
        }
    },
    "notifications/cancelled": {"requestId": ID, "reason": str},
    "notifications/progress": {"progressToken!": ID, "progress!": _NUMBER, "total": _NUMBER},
}
_LEGACY_EXTRAS = {"_meta": {"progressToken": ID}}
_MODERN_EXTRAS = {
    "_meta": {
        "progressToken": ID,
        f"{META}protocolVersion": str,
        f"{META}clientCapabilities": _CAPABILITIES | {"extensions": {"*": dict}},
        f"{META}clientInfo": _IMPLEMENTATION,
        f"{META}logLevel": _LEVEL,
    },
    "inputResponses": {"*": dict},
    "requestState": str,
}
#: The result of each request that a server may make. The values of a form are the caller's own.
RESULTS: dict[str, Shape] = {
    "elicitation/create": {"action!": {"accept", "decline", "cancel"}, "content": dict},
    "roots/list": {"roots!": [{"uri!": str, "name": str}]},
    "sampling/createMessage": {"role!": {"user", "assistant"}, "model!": str, "content!": (dict, list)},
}
_PAGE = {"nextCursor": str}
#: What a server's result must have, as far as a client acts on it or sends it back.
_SERVER_RESULTS: dict[str, dict[str, Shape]] = {
    "initialize": {"protocolVersion!": set(REVISIONS), "capabilities!": dict, "serverInfo!": dict},
    "server/discover": {"supportedVersions!": [str], "capabilities!": dict},
    "tools/list": {"tools!": [{"name!": str, "inputSchema!": dict}], **_PAGE},
    "prompts/list": {"prompts!": [{"name!": str}], **_PAGE},
    "resources/list": {"resources!": [_URI], **_PAGE},
    "resources/templates/list": {"resourceTemplates!": [{"uriTemplate!": str}], **_PAGE},
    "tools/call": {"content!": [{"type!": str}], "isError": bool},
    "prompts/get": {"messages!": [dict]},
    "resources/read": {"contents!": [_URI]},
    "completion/complete": {"completion!": {"values!": [str]}},
}
_INPUT_REQUIRED = {"inputRequests": {"*": {"method!": set(RESULTS)}}, "requestState": str}
_NAMES = {str: "a string", int: "an integer", float: "a number", bool: "a boolean"}
_NAMES |= {dict: "an object", list: "an array"}


def params_shape(method: str, *, modern: bool) -> Shape:
    return _PARAMS.get(method, {}) | (_MODERN_EXTRAS if modern else _LEGACY_EXTRAS)


def fits_as_reply(request: Message) -> bool:
    """Whether the request has had a result of the shape that its method calls for."""
    if request.reply is None or "result" not in (request.reply.body or ()):
        return False
    shape = _SERVER_RESULTS.get(str(request.method), {}) | {"resultType": {"complete"}}
    if is_modern(request.revision) and request.reply.result.get("resultType") == "input_required":
        shape = _INPUT_REQUIRED
    return not misfit(request.reply.body["result"], shape, "result")


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text[:_LONGEST_SHOWN] + ("…" if len(text) > _LONGEST_SHOWN else "")


def misfit(value: Any, shape: Shape, path: str) -> str | None:
    """The first place where the value departs from the shape, as a sentence."""
    if isinstance(shape, set):
        known = isinstance(value, str) and value in shape
        return None if known else f"`{path}` is {_shown(value)}, and must be one of {_shown(sorted(shape))}."
    kinds = shape if isinstance(shape, tuple) else (shape if isinstance(shape, type) else type(shape),)
    if type(value) not in kinds and not (int in kinds and type(value) is float and value.is_integer()):
        return f"`{path}` is {_shown(value)}, and must be {' or '.join(_NAMES[kind] for kind in kinds)}."
    parts: list[tuple[Any, Shape]] = []
    if isinstance(shape, list):
        parts = [(index, shape[0]) for index in range(len(value))]
    for key, inner in shape.items() if isinstance(shape, dict) else ():
        name = key.removesuffix("!")
        if key.endswith("!") and name not in value:
            return f"`{path}` lacks `{name}`."
        parts += [(each, inner) for each in value if name in (each, "*")]
    return next(filter(None, (misfit(value[key], inner, f"{path}.{key}") for key, inner in parts)), None)
