"""Compares JSON as JSON. To Python, `False` equals `0`."""

import re
from typing import Any

from mcp_sparring_mock.redaction import REDACTED


def same(sent: Any, expected: Any, *, redacted: bool = False) -> bool:
    """With `redacted`, each `[redacted]` in `expected` stands for whatever was taken out there."""
    if isinstance(expected, dict):
        return (
            isinstance(sent, dict)
            and sent.keys() == expected.keys()
            and all(same(sent[key], item, redacted=redacted) for key, item in expected.items())
        )
    if isinstance(expected, list | tuple):
        return (
            isinstance(sent, list | tuple)
            and len(sent) == len(expected)
            and all(same(*pair, redacted=redacted) for pair in zip(sent, expected, strict=True))
        )
    if redacted and isinstance(expected, str) and REDACTED in expected and type(sent) in (str, int):
        first, *middle, last = map(re.escape, expected.split(REDACTED))
        pattern = first + "".join(f"(?>.+?{part})" for part in middle) + f".+{last}"
        return re.fullmatch(pattern, str(sent), re.S) is not None
    # A test's own matcher, such as `unittest.mock.ANY`, decides for itself.
    plain = isinstance(expected, int | float)
    return bool(expected == sent) and not (plain and isinstance(sent, bool) != isinstance(expected, bool))


def contains(whole: Any, part: Any) -> bool:
    """Whether a mapping has all of another, at every depth. Null in `part` also matches an absent key."""
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(contains(whole.get(key), value) for key, value in part.items())
    return same(whole, part)


def what_is_asked(params: dict[str, Any]) -> dict[str, Any]:
    """A request's parameters, less those that make no difference to its answer."""
    return {
        key: value
        for key, value in params.items()
        if key != "_meta" and value is not None and (key, value) != ("arguments", {})
    }
