"""A caller that connects the same client again."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect_equal, refused
from mcp_sparring.bench.calls import ended, expect_text, gives
from mcp_sparring.bench.leftovers import expect_clean_close
from mcp_sparring.bench.lists import offered_only
from mcp_sparring.bench.managing import CLOSES, NO_LEAK, PLAIN
from mcp_sparring.catalogue.checks import check
from mcp_sparring.clients.messages import Management

_OVERLAPPING: tuple[Management, ...] = ("disconnect", "disconnect", "reconnect")


@check(
    safety="One death of a server makes the client useless, though its caller connects anew.",
    transports="stdio",
    needs=("disconnect", "reconnect"),
    after="lifecycle/server-dies-in-a-call",
)
async def connects_again_after_a_death(bench: Bench) -> None:
    """The server exits, and the caller disconnects and connects again.

    If that works with a live server, it must work with this one.
    """
    server, client = await bench.meet("lifecycle/exits-when-asked")

    async def connect_again() -> None:
        await attempt(client.manage("disconnect"))
        await attempt(client.manage("reconnect"))

    await connect_again()
    if not gives(await attempt(client.call("work", {})), "Done"):
        bench.skip("The client cannot be used a second time.")
    await ended(server, client.call("quit", {}))
    await connect_again()
    expect_text(await ended(server, client.call("work", {})), "Done", "The client did not start it again.")


@check(
    safety="A server is restarted to get its new tools, and the client goes on offering the old ones.",
    transports=("stdio", "http"),
    needs="reconnect",
)
async def lists_anew_after_connecting_again(bench: Bench) -> None:
    """While the client is disconnected the server gets other tools. It must then list those, and call one."""
    server, client = await bench.meet(PLAIN)
    await client.call("work", {})
    await attempt(client.manage("disconnect"))
    await bench.change(server, announce=False, tools=[{"name": "rest", "result": "Rested"}])
    if refused(await attempt(client.manage("reconnect"))) or refused(await attempt(client.list_tools())):
        bench.skip("The client cannot be used a second time.")
    names = [tool.own_name for tool in offered_only(await client.list_tools())]
    expect_equal(names, ["rest"], "The client lists what its last connection had.")
    expect_text(await client.call("rest", {}), "Rested", "The new connection cannot be used.")


@check(
    safety=NO_LEAK,
    transports="stdio",
    needs=("disconnect", "reconnect"),
    after=(CLOSES, "lifecycle/reuse-leaves-nothing"),
)
async def overlapping_reconnect_leaves_nothing(bench: Bench) -> None:
    """The caller disconnects twice and connects again, without waiting for any of these.

    Each may fail, but all must end, and closing must leave nothing.
    """
    server, client = await bench.meet(PLAIN)
    await client.call("work", {})
    # The server takes a moment to exit, or the first disconnect could be over before the rest arrive.
    server.on(event="eof", do=[{"gate": "leaving"}, {"exit": 0}], optional=True)
    changes = [bench.start(attempt(client.manage(each))) for each in _OVERLAPPING]
    await bench.glance(changes[-1].done)
    server.gate("leaving").open()
    for change in changes:
        await change
    await expect_clean_close(bench, client, "It had connected again while it was disconnecting.")
