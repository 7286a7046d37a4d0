"""A caller that connects again after its server has died."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt
from mcp_sparring.bench.calls import ended, expect_text, gives
from mcp_sparring.catalogue.checks import check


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
