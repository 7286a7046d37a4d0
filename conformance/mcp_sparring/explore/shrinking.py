"""Cuts a failing draft down.

A try costs a connection, or the patience if it hangs. Hypothesis's shrinker needs hundreds of tries;
cutting the largest parts first needs dozens.
"""

import copy
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from mcp_sparring.explore.drafts import Draft, is_legal
from mcp_sparring_mock.revisions import LEGACY

Place = tuple[Any, ...]
_CUT = object()
_PLAINEST = {"transport": "stdio", "revision": LEGACY}
#: Under these keys any JSON will do, if it fits its schema.
_FREE = {"arguments", "structuredContent", "cursors"}


def shrink(draft: Draft, fails: Callable[[Draft], bool]) -> None:
    """Offer `fails` ever smaller legal drafts, until it takes no single cut of the last that it took."""
    refused: set[str] = set()
    while True:
        # A cut that was refused before gets its turn again once all the others have had one.
        for cut in sorted(_cuts(draft), key=lambda cut: repr(cut) in refused):
            if is_legal(smaller := _with(draft, *cut)):
                if fails(smaller):
                    draft = smaller
                    break
                refused.add(repr(cut))
        else:
            return


def _cuts(draft: Draft) -> Iterator[tuple[Place, Any]]:
    """Each place, from the top down, with what could stand there instead."""
    queue = deque[tuple[Place, Any]](((key,), value) for key, value in draft.items())
    while queue:
        place, value = queue.popleft()
        yield from ((place, other) for other in _replacements(place, value))
        if isinstance(value, dict | list) and place[-1] != "drip":
            parts = value.items() if isinstance(value, dict) else enumerate(value)
            queue += [((*place, key), part) for key, part in parts]


def _replacements(place: Place, value: Any) -> list[Any]:
    if len(place) == 1 and place[0] in _PLAINEST:
        return [_PLAINEST[place[0]]] if value != _PLAINEST[place[0]] else []
    if place[2:4] == ("result", "content") and len(place) > 5:
        # A block needs all its keys.
        return _shorter(value) if place[-1] == "text" else []
    if place[2:] == ("name",):
        return _shorter(value) + (["a"] if len(value) == 1 and value != "a" else [])
    if place[:-1] == ("paging", "sizes"):
        return [_CUT, *range(value)]
    if not _FREE.intersection(place[:-1]):
        return [_CUT]
    if isinstance(value, dict | list):
        return [_CUT, *(value.values() if isinstance(value, dict) else value)]
    return [_CUT, *(_shorter(value) if isinstance(value, str) else [0] if value else [])]


def _shorter(text: str) -> list[str]:
    half = len(text) // 2
    singly = [text[:at] + text[at + 1 :] for at in range(min(len(text), 8))]
    return [each for each in dict.fromkeys(["", text[:half], text[half:], *singly]) if each != text]


def _with(draft: Draft, place: Place, value: Any) -> Draft:
    parent = changed = copy.deepcopy(draft)
    for key in place[:-1]:
        parent = parent[key]
    if value is _CUT:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    return changed
