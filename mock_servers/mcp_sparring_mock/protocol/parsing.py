"""Turns the bytes that a client sends into messages."""

import json
from collections.abc import Iterator
from typing import Any

from mcp_sparring_mock.entries import KEPT_BYTES, Exchange, Message
from mcp_sparring_mock.revisions import Transport
from mcp_sparring_mock.script.base import DEEPEST

#: The largest line or HTTP body that a server reads.
REQUEST_LIMIT = 32 * 1024 * 1024
#: A longer array is taken as one malformed message.
LONGEST_BATCH = 10_000


def _no_constant(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


def nests_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST):
        nested = (item for item in level if isinstance(item, dict | list))
        level = [inner for item in nested for inner in (item.values() if isinstance(item, dict) else item)]
        if not level:
            return False
    return True


def json_of(data: bytes) -> Any:
    """None if it is not JSON in UTF-8, or nests too deeply."""
    try:
        parsed = json.loads(data.decode(), parse_constant=_no_constant)
    except (ValueError, RecursionError):
        return None
    return None if nests_too_deep(parsed) else parsed


def parse(
    data: bytes, server: str, transport: Transport, exchange: Exchange | None = None
) -> Iterator[Message]:
    """The client's messages in a line or a body. They are not in the journal yet."""
    parsed = json_of(data)
    batched = isinstance(parsed, list) and 0 < len(parsed) <= LONGEST_BATCH
    bodies, raw = parsed if batched else [parsed], data[:KEPT_BYTES]
    for body in bodies:
        yield Message(
            server=server,
            sender="client",
            transport=transport,
            body=body,
            raw=raw,
            size=len(data) // len(bodies),
            exchange=exchange,
            batched=batched,
        )
