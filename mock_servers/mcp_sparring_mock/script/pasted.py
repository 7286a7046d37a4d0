"""A list result, copied from a log or an inspector, as a script."""

import re
from difflib import get_close_matches
from functools import cache
from typing import Any

from mcp_sparring_mock.script.base import Json
from mcp_sparring_mock.script.offers import Offer, Prompt, Resource, ResourceTemplate, Tool
from mcp_sparring_mock.script.problems import Problem, Rejected
from mcp_sparring_mock.script.reading import Unreadable
from mcp_sparring_mock.sse import EventReader

_OFFERS: dict[str, type[Offer]] = {"tools": Tool, "prompts": Prompt, "resources": Resource}
_OFFERS["resourceTemplates"] = ResourceTemplate
#: Keys that a result or an editor adds, and that say nothing about the server.
_DROPPED = ("resultType", "_meta", "nextCursor", "$schema", "result_type", "meta", "next_cursor")
_MAY_BE_EMPTY: tuple[str, ...] = ("description", "rules", "servers", "paging", "http", "stdio")
_MAY_BE_EMPTY += ("ttlMs", "ttl_ms", "cacheScope", "cache_scope")
_CONFIGURATIONS = ("mcpServers", "mcp_servers", "context_servers", "mcp")
#: A dict of Python's reads as YAML, but `None` and escapes would turn into other text.
_PYTHON = re.compile(r"\s*(?:\[?\{'.*?(?:[:,\[] ?None[,}\]]|\\)|\[?[A-Z]\w*\(\w+=|\w+=(?:None |\[))", re.S)


def unframed(text: str) -> str:
    """The message in what curl prints of a response. Any other text stays as it is."""
    if _PYTHON.match(text):
        advice = "Print it as JSON, with `json.dumps(...)` or `.model_dump_json(by_alias=True)`"
        raise Unreadable(f"this is how Python prints a value (a repr), not JSON or YAML. {advice}", 1)
    if not re.match(r"\s*(HTTP/\d|(event|data|id|retry)?:)", text):
        return text
    blocks = re.split(r"\n\s*\n", text.replace("\r\n", "\n").strip())
    stream = re.sub(r"(?m)^[ \t]+", "", f"{text}\n\n").encode(errors="backslashreplace")
    events = [event.data.decode() for event in EventReader().feed(stream)]
    results = [data for data in events if re.search(r'"(result|error)"\s*:', data)]
    if len(results) > 1:
        raise Unreadable(f"this event stream has {len(results)} responses. Keep the one with the list")
    return results[0] if results else "\n\n".join(blocks[1:]) if blocks[0].startswith("HTTP/") else text


def unwrap(data: Any) -> Json:
    """The fields of a script. It changes `data` in place, because lines are known by identity."""
    if not isinstance(data, dict):
        found = "is empty" if data is None else "holds a list" if isinstance(data, list) else "holds no keys"
        raise Rejected([Problem((), f"the file {found}. A script is a mapping, such as `tools: [search]`")])
    _refuse_configuration(data)
    is_response = "jsonrpc" in data or ("result" in data and data.keys() <= {"id", "result"})
    if is_response:
        if not (isinstance(data.get("result"), dict) and data["result"].keys() & _OFFERS.keys()):
            text = "this message is no list result. To send it, put its `result` or `error` in a rule's `do`"
            raise Rejected([Problem(((data, next(iter(data))),), text)])
        data = data["result"]
    for key in ("nextCursor", "next_cursor"):
        if data.get(key) is not None:
            text = (
                "this is one page of a longer list. Add the other pages, remove this key and set `page_size`"
            )
            raise Rejected([Problem(((data, key),), text)])
    from_the_wire = is_response or "resultType" in data
    for key in _OFFERS:
        if isinstance(items := data.get(key), list):
            items[:] = [
                as_offer(key, item) if from_the_wire else _with_vendor_keys(key, item) for item in items
            ]
    # A key whose lines have all been commented out, or that an SDK dumps as null.
    for key in (*_DROPPED, *(key for key in _MAY_BE_EMPTY if data.get(key) is None)):
        data.pop(key, None)
    fields: Json = data
    return fields


def _refuse_configuration(data: Json) -> None:
    servers = data["servers"].values() if isinstance(data.get("servers"), dict) else ()
    launches = any(isinstance(each, dict) and each.keys() & {"command", "url"} for each in servers)
    for key in (key for key in data if key in _CONFIGURATIONS or (key == "servers" and launches)):
        text = (
            "this is a client's configuration, which says how to reach servers and not what they offer. "
            "`mcp-sparring record` makes a script from such a server"
        )
        raise Rejected([Problem(((data, key),), text)])


def _with_vendor_keys(key: str, entry: Any) -> Any:
    """A key that looks like a slip for one of a script's stays, and is refused."""
    if not isinstance(entry, dict) or "extra" in entry:
        return entry
    known = _keys(key)
    unknown = [name for name in entry if name not in known]
    wire_keys = entry.keys() & {"inputSchema", "input_schema", "uri", "uriTemplate", "arguments"}
    is_listed = wire_keys and not entry.keys() & {"result", "rounds"}
    for name in unknown:
        if not re.search(r"^[xX][-_]|^_|[./:]", name) and not is_listed:
            return entry
        if get_close_matches(name[:100], known, cutoff=0.8):
            return entry
    if unknown:
        entry["extra"] = {name: entry.pop(name) for name in unknown}
    return entry


@cache
def _keys(key: str) -> set[str]:
    return {each for name, field in _OFFERS[key].model_fields.items() for each in (name, field.alias or name)}


def as_offer(key: str, listed: Any) -> Any:
    """An entry of the list under `key`, with what a script has no key for moved to `extra`."""
    if not isinstance(listed, dict):
        return listed
    known = set(_OFFERS[key].listed_keys().values())
    if listed.keys() <= known:
        return listed
    extra = {name: value for name, value in listed.items() if name not in known}
    return {name: value for name, value in listed.items() if name in known} | {"extra": extra}
