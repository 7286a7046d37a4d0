"""Cuts a list into pages."""

import re
from typing import Any

from mcp_sparring_mock.entries import Json
from mcp_sparring_mock.protocol.errors import INVALID_PARAMS, RpcError
from mcp_sparring_mock.script.model import Script


def page(script: Script, key: str, items: list[Json], cursor: Any, session: str) -> Json:
    """The result that holds, under `key`, the page that `cursor` names."""
    paging = script.paging
    stem = f"{key}.{session}." if paging.per_session else f"{key}."
    size = script.page_size or max(1, len(items))
    # Pages are counted from 0. Every size that the script lists makes a page, even an empty one.
    rest = max(0, len(items) - sum(paging.sizes))
    last = max(0, len(paging.sizes) + -(-rest // size) - 1)

    if cursor is None:
        number = 0
    elif cursor in paging.cursors:
        number = paging.cursors.index(cursor) + 1
    elif isinstance(cursor, str) and (
        made_up := re.fullmatch(rf"{re.escape(stem)}([1-9]\d{{0,11}})", cursor)
    ):
        number = int(made_up[1])
    else:
        number = -1
    if number < 0 or (number > last and paging.ending == "end"):
        raise RpcError(INVALID_PARAMS, f"Invalid cursor: {cursor!r:.200}")
    if paging.ending != "endless":
        number = min(number, last)

    start = sum(paging.sizes[:number]) + size * max(0, number - len(paging.sizes))
    length = paging.sizes[number] if number < len(paging.sizes) else size
    result: Json = {key: items[start : start + length]}
    following = number + 1
    if number == last:
        following = {"end": 0, "repeat": max(1, last), "cycle": 1, "endless": following}[paging.ending]
    if following:
        given = following <= len(paging.cursors)
        result["nextCursor"] = paging.cursors[following - 1] if given else f"{stem}{following}"
    return result
