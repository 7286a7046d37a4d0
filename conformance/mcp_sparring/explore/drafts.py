"""A draft is a script in a form from which any part can be cut: each tool holds its own calls and rules.

{transport, revision, paging, http, listing: actions,
 tools: [{name, inputSchema, outputSchema, result, calls: [{arguments, turn, delivery: actions}]}]}

Replies with a `turn` are held back, and go out in that order after all the others.
"""

import json
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator

from mcp_sparring.catalogue.checks import exists
from mcp_sparring_mock import Script
from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.revisions import MODERN

Draft = Json
#: The only spellings that a line of stdio has.
JSON_SPELLINGS = ("ascii", "spaces")
HEADER_TYPES = ("string", "integer", "boolean")


def script_of(draft: Draft) -> Script:
    calls = [(tool["name"], call) for tool in draft["tools"] for call in tool.get("calls", ())]
    held = sorted((call["turn"], nth) for nth, (_, call) in enumerate(calls, 1) if call.get("turn"))
    gates = {nth: [{"gate": f"reply-{place}"}] for place, (_, nth) in enumerate(held, 1)}
    rules: list[Json] = [
        {"when": {"method": "tools/call", "nth": nth}, "do": [*gates.get(nth, ()), *call.get("delivery", ())]}
        for nth, (_, call) in enumerate(calls, 1)
    ]
    rules.append({"when": {"method": "tools/list"}, "do": draft.get("listing")})
    fields = {
        "transport": draft["transport"],
        "revisions": [draft["revision"]],
        "tools": [_tool(tool, number) for number, tool in enumerate(draft["tools"], 1)],
        "calls": [{"tool": name} | _only(call, "arguments") for name, call in calls],
    }
    odd = given(paging=draft.get("paging"), http=draft.get("http"), rules=[r for r in rules if r["do"]])
    return Script.model_validate(fields | odd)


def given(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value}


def whole_result(result: Json) -> Json:
    """Structured content gets its JSON as text, as the specification advises."""
    if "structuredContent" not in result:
        return {"content": [], **result}
    text = json.dumps(result["structuredContent"], ensure_ascii=False)
    return {**result, "content": [{"type": "text", "text": text}]}


def _tool(tool: Json, number: int) -> Json:
    # A client may rename a tool, so it is followed by its description.
    entry = {"description": f"Tool {number}.", **_only(tool, "name", "inputSchema", "outputSchema")}
    return entry | ({"result": whole_result(tool["result"])} if "result" in tool else {})


def _only(mapping: Json, *keys: str) -> Json:
    return {key: mapping[key] for key in keys if key in mapping}


def is_legal(draft: Draft) -> bool:
    """Whether a draft that has been cut down still makes a legal server, and valid calls."""
    tools, cursors = draft.get("tools", []), draft.get("paging", {}).get("cursors", [])
    names = [tool.get("name") for tool in tools]
    actions = [*draft.get("listing", ())]
    actions += [a for tool in tools for call in tool.get("calls", ()) for a in call.get("delivery", ())]
    needs_http = any(a.get("reply_as") or a.get("spell", {}).keys() - JSON_SPELLINGS for a in actions)
    return (
        bool(tools and all(names) and all(actions))
        and exists(draft["transport"], draft["revision"])
        and len(set(names)) == len(names)
        and all(isinstance(cursor, str) for cursor in cursors)
        and len(set(cursors)) == len(cursors)
        and (all(cursors) or draft["revision"] >= MODERN)
        and not (draft["transport"] == "stdio" and (needs_http or draft.get("http")))
        and all(map(_is_legal_tool, tools))
    )


def _is_legal_tool(tool: Json) -> bool:
    schema = tool.get("inputSchema", {"type": "object"})
    arguments = [call.get("arguments", {}) for call in tool.get("calls", ())]
    structured = tool.get("result", {}).get("structuredContent", None if "outputSchema" in tool else {})
    return (
        _fit(schema, arguments)
        and all(each.keys() <= schema.get("properties", {}).keys() for each in arguments)
        and _fit(tool.get("outputSchema", {"type": "object"}), [structured])
    )


def _fit(schema: Json, values: list[Any]) -> bool:
    known = [None, *(f"#/$defs/{name}" for name in schema.get("$defs", ()))]
    return (
        schema.get("type") == "object"
        and all(part.get("$ref") in known and _is_sound(part) for part in _subschemas(schema))
        and all(map(Draft202012Validator(schema).is_valid, values))
    )


def _is_sound(part: Json) -> bool:
    return (
        [] not in (part.get("type"), part.get("enum"), part.get("anyOf"))
        and set(part.get("required", ())) <= part.get("properties", {}).keys()
        and ("x-mcp-header" not in part or part.get("type") in HEADER_TYPES)
    )


def _subschemas(schema: Json) -> Iterator[Json]:
    yield schema
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for part in [*named, *schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else [])]:
        yield from _subschemas(part)
