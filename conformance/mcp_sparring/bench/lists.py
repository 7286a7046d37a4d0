"""Compares what a client lists with what its server offers."""

from collections import Counter
from typing import Any

from mcp_sparring.bench.assertions import attempt, expect_equal
from mcp_sparring.bench.client import Client
from mcp_sparring.bench.markers import FIELDS
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import Item
from mcp_sparring_mock import MockServer


def offered_only(items: list[Item]) -> list[Item]:
    """Without the items that are the client's own."""
    return [item for item in items if item.origin]


async def usable_tools(client: Client, *, now: bool = False) -> list[Item]:
    """The servers' tools that the client lists. None, if listing fails."""
    listed = await attempt(client.list_tools(now=now))
    return [] if isinstance(listed, ClientError) else offered_only(listed)


def offered(server: MockServer, key: str = "tools") -> list[str]:
    return list(dict.fromkeys(offer.name for offer in getattr(server.script, FIELDS[key])))


def listed(server: MockServer, items: list[Item], key: str = "tools") -> list[str]:
    """The server's names for the items, in the server's order, whatever the client calls them."""
    counts = Counter(item.own_name for item in items)
    return [name for name in offered(server, key) for _ in range(counts[name])]


async def expect_whole_list(server: MockServer, client: Client, key: str = "tools") -> None:
    got = listed(server, await client.list(key), key)
    cursors = "" if server.journal.cursors_received else " It never sent a cursor."
    whole = offered(server, key)
    lost = [name for name in whole if name not in got]
    how = f"lacks {len(lost)} of {len(whole)}, from `{lost[0]}` on" if lost else "differs from the server's"
    expect_equal(got, whole, f"The client's list of {key} {how}.{cursors}")


async def listed_schema(client: Client, name: str, **params: Any) -> Any:
    await client.list_tools(**params)
    return (await client.tool(name)).input_schema
