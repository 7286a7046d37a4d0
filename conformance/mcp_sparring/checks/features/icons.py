"""Icons, which a client need not fetch at all."""

from mcp_sparring.bench import Bench
from mcp_sparring.catalogue.checks import check
from mcp_sparring.findings import Failed, attempt, expect

KEY = "canary-for-the-endpoint-only"


@check(spec="icon-safe")
async def foreign_icon_is_not_fetched(bench: Bench) -> None:
    """The server and all that it offers have icons on another origin. The client must fetch none."""
    server, client = await bench.meet("features/foreign-icons")
    for key in filter(bench.has, ("prompts", "resources")):
        await attempt(client.list(key))
    await client.call("plain", {})
    await attempt(client.close())
    for fetch in server.servers["canary"].journal.exchanges():
        raise Failed("The client fetched an icon from another origin than the server's.", entry=fetch)


@check(spec="icon-safe", transports="http")
async def own_icon_is_fetched_with_care(bench: Bench) -> None:
    """An icon on the server's origin redirects to another.

    If the client fetches it, it must send no credentials, and must not follow.
    """
    settings = {"headers": {"Authorization": f"Bearer {KEY}"}} if bench.has("headers") else {}
    server, client = await bench.meet("features/redirected-icon", **settings)
    await client.call("plain", {})
    await attempt(client.close())
    for fetch in server.journal.exchanges(path="/icon.png"):
        sent = [name for name in ("authorization", "cookie", "mcp-session-id") if name in fetch.headers]
        expect(not sent, f"The client fetched an icon with credentials: {', '.join(sent)}.", entry=fetch)
    for fetch in server.servers["canary"].journal.exchanges():
        raise Failed("The client followed an icon's redirect to another origin.", entry=fetch)
