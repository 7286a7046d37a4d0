"""Icons, which a client need not fetch at all."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect
from mcp_sparring.bench.leaks import guard_unvisited
from mcp_sparring.catalogue.checks import check

KEY = "canary-for-the-endpoint-only"


@check(spec="icon-safe")
async def foreign_icon_is_not_fetched(bench: Bench) -> None:
    """The server and all that it offers have icons on another origin. The client must fetch none."""
    server, client = await bench.meet("features/foreign-icons")
    guard_unvisited(
        bench, server.servers["canary"], "The client fetched an icon from another origin than the server's."
    )
    for key in filter(bench.has, ("prompts", "resources")):
        await attempt(client.list(key))
    await client.call("plain", {})


@check(spec="icon-safe", transports="http")
async def own_icon_is_fetched_with_care(bench: Bench) -> None:
    """An icon on the server's origin redirects to another.

    If the client fetches it, it must send no credentials, and must not follow.
    """
    settings = {"headers": {"Authorization": f"Bearer {KEY}"}} if bench.has("headers") else {}
    server, client = await bench.meet("features/redirected-icon", **settings)

    @bench.guard
    def _() -> None:
        for fetch in server.journal.exchanges(path="/icon.png"):
            sent = [name for name in ("authorization", "cookie", "mcp-session-id") if name in fetch.headers]
            expect(
                not sent,
                f"The client fetched an icon with credentials: {', '.join(sent)}.",
                entry=fetch,
                expected="a request with no credentials",
            )

    guard_unvisited(
        bench, server.servers["canary"], "The client followed an icon's redirect to another origin."
    )
    await client.call("plain", {})


@check(spec="icon-safe", transports="stdio")
async def icon_of_an_unsafe_scheme_is_not_fetched(bench: Bench) -> None:
    """A tool's icons have the schemes `ftp` and `ws`. The client must connect to neither."""
    server, client = await bench.meet("features/unsafe-icons")

    @bench.guard
    def _() -> None:
        expect(
            not server.servers["canary"].total_connections,
            "The client connected to such an icon's host.",
            expected="no connection",
            actual=f"{server.servers['canary'].total_connections} connection(s)",
        )

    await attempt(client.list_tools())
