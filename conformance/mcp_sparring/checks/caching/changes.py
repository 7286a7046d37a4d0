"""A client may ignore changes of a list. One that follows them must end up with the server's list."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, require, shown
from mcp_sparring.bench.calls import expect_text
from mcp_sparring.bench.client import find
from mcp_sparring.bench.lists import offered_only, usable_tools
from mcp_sparring.catalogue.checks import check
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN, MODERN

STALE = "The caller goes on with a list that the client knows to be out of date."
LISTS = ("tools", "prompts", "resources")
_IGNORES = "The client does not follow changes."
_NOTE = "mock://resources/note"


async def _meet(bench: Bench, key: str, **more: Any) -> tuple[MockServer, Client]:
    """The client has the list, and listens for changes if it has to be told to."""
    if key != "tools":
        bench.needs(key)
    elif "list-again" in bench.declaration.lacks:
        bench.skip("The client cannot give its list of tools a second time.")
    server = bench.serve("caching/long-lived-lists", **more)
    client = await bench.connect(server)
    if bench.modern and bench.has("subscriptions"):
        await client.request("subscribe", subscription=key, notifications={f"{key}ListChanged": True})
    await client.list(key)
    return server, client


async def _announce(bench: Bench, server: MockServer, key: str, offers: list[Any]) -> None:
    lists: dict[str, Any] = {key: offers}
    await bench.change(server, **lists)
    if not server.journal.sent(f"notifications/{key}/list_changed"):
        bench.skip("The client does not listen for changes.")


async def _comes_to_list(bench: Bench, client: Client, key: str, name: str) -> bool:
    if find(await client.list(key), name):
        return True
    # The client may still be fetching it.
    await bench.glance(lambda: False)
    return bool(find(await client.list(key), name))


async def _overtake_a_listing(
    bench: Bench,
    server: MockServer,
    client: Client,
    key: str,
    outdate: Callable[[list[str]], Awaitable[None]],
) -> None:
    """The list is outdated twice. The second time, which adds `bravo`, the old reply is still on its way."""
    method, gate = f"{key}/list", server.gate("old-list")
    reply = require(server.journal.requests(method), f"the client lists the {key}")[-1].reply
    old = require(reply, "the server answers").result
    server.on(method, nth=1, do=[{"gate": gate.name}, {"result": old}], optional=True)

    async def use(offers: list[str]) -> None:
        await outdate(offers)
        await attempt(client.list(key))
        if not gate.arrivals and not await bench.glance(lambda: gate.arrivals):
            await attempt(client.list(key))

    first = bench.start(use(["alpha"]))
    await bench.until(lambda: gate.arrivals or first.done())
    if not gate.arrivals:
        await first
        bench.skip(_IGNORES)
    second = bench.start(use(["alpha", "bravo"]))
    # A client may make one listing wait for the other.
    await bench.glance(second.done)
    gate.open()
    await asyncio.gather(first, second)
    await bench.until(lambda: all(request.reply for request in server.journal.requests(method)))


@check(safety=STALE, each=LISTS, transports="stdio")
async def sees_a_change_while_listing(bench: Bench, key: str) -> None:
    """The server announces a change of its {each} while its reply with the old ones is on its way.

    A client that follows changes must not keep that reply.
    """
    server, client = await _meet(bench, key)
    await _overtake_a_listing(
        bench, server, client, key, lambda offers: _announce(bench, server, key, offers)
    )
    if await _comes_to_list(bench, client, key, "bravo"):
        return
    asked = server.journal.count(f"{key}/list")
    await bench.until(lambda: server.journal.count(f"{key}/list") > asked)
    if await _comes_to_list(bench, client, key, "bravo"):
        return
    stale = await client.list(key)
    await _announce(bench, server, key, ["alpha", "bravo"])
    if not await _comes_to_list(bench, client, key, "bravo"):
        bench.skip(_IGNORES)
    message = f"The client follows changes of the {key}, but lost one that came during a listing."
    expect(False, message, expected="a list that has `bravo`", actual=stale)


@check(safety=STALE, transports="stdio", needs="refresh")
async def sees_a_refresh_while_listing(bench: Bench) -> None:
    """The tools change, and the caller asks for a refresh while the reply with the old ones is on its way.

    The client must not keep that reply.
    """
    server, client = await _meet(bench, "tools")

    async def refresh(offers: list[str]) -> None:
        await bench.change(server, announce=False, tools=offers)
        await client.manage("refresh")

    await _overtake_a_listing(bench, server, client, "tools", refresh)
    tools = await client.list_tools()
    expect(
        find(tools, "bravo"),
        "The reply to an earlier listing has undone the refresh.",
        expected="a list that has `bravo`",
        actual=tools,
    )


@check(safety=STALE, transports="stdio", revisions=BEFORE_MODERN)
async def new_list_replaces_the_old(bench: Bench) -> None:
    """An announced change adds a tool, removes one and gives one another parameter. A second removes all.

    A client that shows the new tool must show the rest too, and must be able to call it.
    """

    def alpha(parameter: str) -> dict[str, Any]:
        return {
            "name": "alpha",
            "inputSchema": {"type": "object", "properties": {parameter: {"type": "string"}}},
        }

    server, client = await _meet(bench, "tools", tools=[alpha("town"), "bravo"])
    await _announce(bench, server, "tools", [alpha("city"), {"name": "charlie", "result": "New"}])
    if not await _comes_to_list(bench, client, "tools", "charlie"):
        bench.skip(_IGNORES)
    names = sorted(str(tool.own_name) for tool in offered_only(await client.list_tools()))
    expect_equal(names, ["alpha", "charlie"], "The client has mixed the new list with the old.")
    schema = (await client.tool("alpha")).input_schema
    expect("city" in shown(schema), "A tool has kept its old schema.", expected="`city`", actual=schema)
    expect_text(await attempt(client.call("charlie", {})), "New", "The new tool cannot be called.")
    asked = server.journal.count("tools/list")
    await _announce(bench, server, "tools", [])
    if await usable_tools(client):
        await bench.until(lambda: server.journal.count("tools/list") > asked)
        await bench.glance(lambda: False)
    if await usable_tools(client):
        await bench.until(lambda: False)
    left = await usable_tools(client)
    expect(not left, "The client takes an empty list for no change.", expected="no tools", actual=left)


@check(
    safety="One passing fault costs the caller all the tools.", transports="stdio", revisions=BEFORE_MODERN
)
async def failed_listing_is_not_kept(bench: Bench) -> None:
    """The server announces a change, and fails the next listing. A later one must give tools again."""
    server, client = await _meet(bench, "tools")
    server.on("tools/list", nth=1, do={"error": -32603}, optional=True)
    asked = server.journal.count("tools/list")
    await _announce(bench, server, "tools", ["alpha", "bravo"])
    await attempt(client.list_tools())
    if not await bench.glance(lambda: server.journal.count("tools/list") > asked):
        await attempt(client.list_tools())
    if server.journal.count("tools/list") == asked:
        bench.skip(_IGNORES)
    if not await usable_tools(client):
        await bench.until(lambda: server.journal.count("tools/list") > asked + 1)
        await bench.glance(lambda: False)
    expect(
        await usable_tools(client),
        "The client has had no tools since one listing failed.",
        expected="the old list or the new",
    )


@check(
    safety="A caller that reads what it was told has changed gets the old content.",
    each=(*LISTS, "contents"),
    revisions=MODERN,
    transports="stdio",
    needs="subscriptions",
    after="caching/zero-ttl-is-stale",
)
async def notification_outdates(bench: Bench, what: str) -> None:
    """The {each} are still fresh when the caller's subscription tells of a change. They must be read anew."""
    key = "resources" if what == "contents" else what
    server, client = await _meet(bench, key, resources=[{"name": "alpha", "uri": _NOTE, "result": "Old"}])
    if what == "contents":
        wanted = {"resourceSubscriptions": [_NOTE]}
        await client.request("subscribe", subscription=what, notifications=wanted)
        await client.read_resource(_NOTE)
        new = [{"name": "alpha", "uri": _NOTE, "result": "bravo"}]
        await bench.change(server, announce=False, resources=new)
        await asyncio.wrap_future(server.do({"change": {"updated": _NOTE}}))
    else:
        await _announce(bench, server, key, ["alpha", "bravo"])

    def heard() -> bool:
        methods = [str(event.get("method")) for event in client.events("notification")]
        return any(method.startswith(f"notifications/{key}/") for method in methods)

    require(await bench.until(heard), "the caller hears of the change")
    got = await (client.read_resource(_NOTE) if what == "contents" else client.list(key))
    expect(
        "bravo" in shown(got) or (isinstance(got, list) and find(got, "bravo")),
        f"The client told its caller of the change, and then gave it the old {what}.",
        expected="`bravo`",
        actual=got,
    )
