"""A list result, copied from a log or an inspector, as a script."""

from typing import Any

from mcp_sparring_mock.script.base import Json
from mcp_sparring_mock.script.offers import Offer, Prompt, Resource, ResourceTemplate, Tool
from mcp_sparring_mock.script.problems import Problem, Rejected

_OFFERS: dict[str, type[Offer]] = {"tools": Tool, "prompts": Prompt, "resources": Resource}
_OFFERS["resourceTemplates"] = ResourceTemplate
#: Keys that a result or an editor adds, and that say nothing about the server.
_DROPPED = ("resultType", "_meta", "nextCursor", "$schema")
_MAY_BE_EMPTY = ("description", "rules", "servers", "paging", "http", "stdio")


def unwrap(data: Any) -> Json:
    """The fields of a script. It changes `data` in place, because lines are known by identity."""
    if not isinstance(data, dict):
        found = "is empty" if data is None else "holds a list" if isinstance(data, list) else "holds no keys"
        raise Rejected([Problem((), f"the file {found}. A script is a mapping, such as `tools: [search]`")])
    is_response = "jsonrpc" in data or ("result" in data and data.keys() <= {"id", "result"})
    if is_response:
        if not (isinstance(data.get("result"), dict) and data["result"].keys() & _OFFERS.keys()):
            text = "this message is no list result. To send it, put its `result` or `error` in a rule's `do`"
            raise Rejected([Problem(((data, next(iter(data))),), text)])
        data = data["result"]
    if data.get("nextCursor") is not None:
        text = "this is one page of a longer list. Add the other pages, remove this key and set `page_size`"
        raise Rejected([Problem(((data, "nextCursor"),), text)])
    if is_response or "resultType" in data:
        for key in _OFFERS:
            if isinstance(items := data.get(key), list):
                items[:] = [as_offer(key, item) for item in items]
    # A key whose lines have all been commented out.
    for key in (*_DROPPED, *(key for key in _MAY_BE_EMPTY if data.get(key) is None)):
        data.pop(key, None)
    fields: Json = data
    return fields


def as_offer(key: str, listed: Any) -> Any:
    """An entry of the list under `key`, with what a script has no key for moved to `extra`."""
    if not isinstance(listed, dict):
        return listed
    known = set(_OFFERS[key].listed_keys().values())
    if listed.keys() <= known:
        return listed
    extra = {name: value for name, value in listed.items() if name not in known}
    return {name: value for name, value in listed.items() if name in known} | {"extra": extra}
