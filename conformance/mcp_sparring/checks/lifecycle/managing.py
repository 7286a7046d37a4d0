"""Clients that hold several servers: starting, removing, restarting and replacing them."""

from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, refused, shown
from mcp_sparring.bench.client import find
from mcp_sparring.bench.leftovers import expect_clean_close, expect_gone, leftovers, running
from mcp_sparring.bench.lists import offered_only
from mcp_sparring.bench.managing import (
    CLOSES,
    FEATURE_OF,
    NO_HANG,
    NO_LEAK,
    ONE_CASE,
    PLAIN,
    REFUSES,
    manage,
    neighbour,
    serves,
)
from mcp_sparring.bench.waits import ending, hold_handshakes, opening, pending_call
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import Management
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN

START_ORDER = Policy(
    "start-order",
    "How several servers are started.",
    {"concurrent": "A slow one does not hold up the next.", "in-turn": "Each waits for the one before."},
    profiles={"dexto": "concurrent"},
)
FAILED_START = Policy(
    "failed-start",
    "What one server's failure does to the start of several, by default.",
    {"lenient": "The others can be used.", "strict": "The start fails."},
    profiles={"dexto": "lenient"},
)
LENIENT = Policy(
    "lenient-failure",
    "What becomes of the failure of a server that is marked `lenient`.",
    {
        "recorded": "The start succeeds, and the status has the failure with an error and a code.",
        "unrecorded": "The start succeeds, and the status lacks some of that.",
    },
    profiles={"dexto": "recorded"},
)
STRICT = Policy(
    "strict-failure",
    "What the failure of a server that is marked `strict` does.",
    {
        "keeps-others": "The start fails, and the servers that came up stay connected.",
        "closes-others": "The start fails, and no server can be used.",
        "ignored": "The start succeeds.",
    },
    profiles={"dexto": "keeps-others"},
)
NEIGHBOURS = Policy(
    "other-servers",
    "Whether a client's other servers can be used after one has failed.",
    {"usable": "They can.", "lost": "They fail with it."},
    profiles={"dexto": "usable"},
)
FAILED_RESTART = Policy(
    "failed-restart",
    "What is left when a restarted server fails its handshake.",
    {
        "can-retry": "Both processes are ended, and another restart brings the server up.",
        "keeps-a-process": "The old process or the failed one runs on.",
        "forgotten": "Another restart does not bring it up.",
    },
    profiles={"dexto": "can-retry"},
)
DISPLACED = Policy(
    "displaced-server",
    "What becomes of a pending call when another server is added under its server's name.",
    {"finishes": "It gets its result.", "aborts": "It fails.", "refused": "The name cannot be taken."},
    profiles={"dexto": "finishes"},
)
DISPLACED_CLOSE = Policy(
    "displaced-at-disconnect",
    "What disconnecting does to a displaced server that still has a call.",
    {"closed": "It is closed with the others.", "left": "It runs on."},
    profiles={"dexto": "closed"},
)
AFTER_DISCONNECT = Policy(
    "tools-after-disconnect",
    "What a client lists once every server is disconnected.",
    {"empty": "Nothing.", "kept": "The same tools.", "refused": "Listing fails."},
    profiles={"dexto": "empty"},
)
REUSE = Policy(
    "reuse-after-disconnect",
    "Whether the same client object can connect again.",
    {"works": "It can.", "fails": "Connecting or the next call fails."},
    profiles={"dexto": "works"},
)


async def _pair(bench: Bench, fixture: str = PLAIN) -> tuple[MockServer, Client]:
    server = bench.serve(fixture)
    client = await bench.connect(server, neighbour(bench))
    await client.list_tools()
    return server, client


@check(safety=NO_LEAK, needs=("multi-server", "add-remove"), transports=("stdio", "http"), after=CLOSES)
async def removing_ends_that_server_only(bench: Bench) -> None:
    """One of two servers is removed. It must be ended and its tool gone, and the other must still serve."""
    server, client = await _pair(bench)
    await client.manage("remove", server.name)
    await expect_gone(bench, lambda: leftovers(server), "The client has removed the server")
    tools = await client.list_tools()
    expect(
        not find(tools, "work"),
        "The removed tool is listed.",
        actual=[tool.name for tool in tools],
        expected="a list without `work`",
        harm="unusable",
    )
    expect(
        await serves(client, "assist"),
        "Removing one server made the other unusable.",
        expected="a call that works",
        harm="unusable",
    )


@check(
    safety="What a tool keeps in its session is lost between calls.",
    needs="multi-server",
    transports="http",
    revisions=BEFORE_MODERN,
)
async def keeps_the_session_beside_another_server(bench: Bench) -> None:
    """A client whose calls share a session with one server must keep it when it has two servers."""

    async def keeps(server: MockServer, client: Client) -> bool:
        for _ in range(2):
            await client.call("work", {})
        return len({call.session for call in server.journal.calls()}) == 1

    if not await keeps(*await bench.meet(PLAIN)):
        bench.skip("The client opens a session for each call.")
    server, client = await _pair(bench)
    kept = await keeps(server, client)
    message = "With a second server, each call opens a new session."
    expect(kept, message, entry=server.journal.calls()[-1], expected="one session for both calls")


@check(
    safety=NO_LEAK, needs="restart", transports="stdio", after=CLOSES, each={"once": 1, "twice-at-once": 2}
)
async def restart_leaves_one_process(bench: Bench, times: int) -> None:
    """A server is restarted {each}. It must then serve, and closing must end each of its processes."""
    server, client = await bench.meet(PLAIN)
    await client.list_tools()
    for restart in [bench.start(attempt(client.manage("restart", server.name))) for _ in range(times)]:
        await restart
    expect(
        await serves(client, "work"),
        "The restarted server cannot be used.",
        actual=client.errors,
        expected="a call that works",
        harm="unusable",
    )
    await expect_clean_close(bench, client, "It has lost track of a process in a restart.")


@check(safety=NO_HANG, after=CLOSES, each=list(FEATURE_OF), transports="stdio")
async def call_ends_after(bench: Bench, action: Management) -> None:
    """The caller asks to {each} the server during a call. The call must end, and closing leave nothing."""
    bench.needs(FEATURE_OF[action])
    server, client = await bench.meet("lifecycle/holds-a-call")
    work, _ = await pending_call(bench, server, client, "work")
    change = bench.start(attempt(manage(bench, client, action, server)))
    await bench.glance(work.done)
    server.gate("held").open()
    await ending(bench, work, f"The client was told to {action} the server during a call")
    await change
    await expect_clean_close(bench, client)


@check(safety=NO_LEAK, needs="add-remove", after=CLOSES, transports="stdio")
async def remove_overtakes_add(bench: Bench) -> None:
    """A server is removed while its handshake is held. Both must end, and closing must leave nothing."""
    _, client = await bench.meet(PLAIN)
    await client.list_tools()
    late = neighbour(bench)
    gate = hold_handshakes(bench, late)
    adding = bench.start(client.manage("add", bench.config(late)))
    await bench.reached(gate, adding)
    removing = bench.start(attempt(client.manage("remove", late.name)))
    await bench.glance(removing.done)
    gate.open()
    await ending(bench, adding, "The server was removed while it was being added")
    await removing
    await expect_clean_close(bench, client)


async def _displace(bench: Bench, client: Client, server: MockServer) -> bool:
    newcomer = bench.config(neighbour(bench, "newcomer"), name=server.name)
    return not refused(await attempt(client.manage("add", newcomer)))


@check(safety=NO_LEAK, needs="add-remove", transports="stdio", after=CLOSES)
async def replacing_leaves_nothing(bench: Bench) -> None:
    """Another server is added under a name in use. That may be refused, but closing must end both."""
    server, client = await bench.meet(PLAIN)
    await client.list_tools()
    await _displace(bench, client, server)
    await expect_clean_close(bench, client, "It has lost track of a server whose name was used twice.")


@check(policy=DISPLACED, needs="add-remove", **ONE_CASE)
async def displaced_server(bench: Bench) -> str:
    """The server holds a call while another is added under its name, and then answers."""
    server, client = await bench.meet("lifecycle/holds-a-call")
    work, _ = await pending_call(bench, server, client, "work")
    displacing = bench.start(_displace(bench, client, server))
    await bench.glance(displacing.done)
    await bench.glance(work.done)
    server.gate("held").open()
    outcome = await ending(bench, work, "The server was displaced during a call")
    return "refused" if not await displacing else "aborts" if refused(outcome) else "finishes"


@check(policy=DISPLACED_CLOSE, needs=("add-remove", "disconnect"), **ONE_CASE)
async def displaced_at_disconnect(bench: Bench) -> str:
    """The server holds a call while another is added under its name. Then the client disconnects, twice."""
    server, client = await bench.meet("lifecycle/holds-a-call")
    await pending_call(bench, server, client, "work")
    displacing = bench.start(_displace(bench, client, server))
    if not (await bench.until(displacing.done) and displacing.result()):
        bench.skip("The client does not give away the name of a server that has a call.")
    disconnecting = bench.start(client.manage("disconnect"))
    closed = await bench.glance(lambda: not running(server), 2)
    server.gate("held").open()
    await disconnecting
    await client.manage("disconnect")
    return "closed" if closed else "left"


@check(policy=START_ORDER, needs="multi-server", **ONE_CASE)
async def start_order(bench: Bench) -> str:
    """Two servers both hold their handshakes."""
    servers = bench.serve(PLAIN), neighbour(bench)
    gates = [hold_handshakes(bench, server) for server in servers]
    await opening(bench, bench.open(*servers), lambda: any(gate.arrivals for gate in gates))
    return "concurrent" if await bench.glance(lambda: all(g.arrivals for g in gates)) else "in-turn"


async def _one_fails(bench: Bench, **fields: Any) -> tuple[Client, bool]:
    """The client, and whether its start failed. The good server is first, so that it comes up."""
    broken = bench.serve(REFUSES)
    client = await bench.connect(neighbour(bench), bench.config(broken, **fields))
    return client, refused(await attempt(client.list_tools()))


@check(
    safety=NO_LEAK, needs="multi-server", transports="stdio", after="lifecycle/failed-connect-leaves-nothing"
)
async def partial_start_leaves_nothing(bench: Bench) -> None:
    """One server comes up and the next fails its handshake. Closing must end both."""
    client, _ = await _one_fails(bench)
    await expect_clean_close(bench, client, "One of its two servers had failed to start.")


@check(policy=FAILED_START, needs="multi-server", **ONE_CASE)
async def failed_start(bench: Bench) -> str:
    """One server comes up and the next fails its handshake."""
    client, failed = await _one_fails(bench)
    if failed:
        return "strict"
    expect(
        await serves(client, "assist"),
        "The start succeeded, and the good server cannot be used.",
        expected="a call that works",
    )
    return "lenient"


@check(policy=LENIENT, needs=("multi-server", "start-mode", "status"), **ONE_CASE)
async def lenient_failure(bench: Bench) -> Trait:
    """One server comes up, and one that is marked `lenient` fails its handshake."""
    client, failed = await _one_fails(bench, start="lenient")
    expect(
        not failed and await serves(client, "assist"),
        "The good server cannot be used.",
        expected="a call that works",
    )
    status = (await client.status()).servers.get("main")
    recorded = status and status.state == "failed" and status.error and status.code is not None
    return Trait("recorded" if recorded else "unrecorded", f"Its status is {shown(status)}.")


@check(policy=STRICT, needs=("multi-server", "start-mode"), **ONE_CASE)
async def strict_failure(bench: Bench) -> str:
    """One server comes up, and one that is marked `strict` fails its handshake."""
    client, failed = await _one_fails(bench, start="strict")
    return "ignored" if not failed else "keeps-others" if await serves(client, "assist") else "closes-others"


@check(policy=NEIGHBOURS, needs="multi-server", after="lifecycle/server-dies-in-a-call", **ONE_CASE)
async def other_servers_after_a_death(bench: Bench) -> str:
    """One of two servers dies during a call. Then the other is called."""
    _, client = await _pair(bench, "lifecycle/dies-in-a-call")
    await attempt(client.call("work", {}))
    return "lost" if refused(await attempt(client.call("assist", {}))) else "usable"


async def _fail_a_restart(bench: Bench, server: MockServer, client: Client) -> None:
    server.on("initialize", nth=1, do={"error": "Not this time"})
    await attempt(client.manage("restart", server.name))


@check(policy=NEIGHBOURS, needs=("multi-server", "restart"), **ONE_CASE)
async def other_servers_after_a_failed_restart(bench: Bench) -> str:
    """One of two servers is restarted, and fails its handshake. Then the other is called."""
    server, client = await _pair(bench)
    await _fail_a_restart(bench, server, client)
    return "usable" if await serves(client, "assist") else "lost"


@check(policy=FAILED_RESTART, needs="restart", **ONE_CASE)
async def failed_restart(bench: Bench) -> str:
    """A restarted server fails its handshake once, and is restarted again."""
    server, client = await bench.meet(PLAIN)
    await client.list_tools()
    await _fail_a_restart(bench, server, client)
    if not await bench.glance(lambda: not running(server), 2):
        return "keeps-a-process"
    await attempt(client.manage("restart", server.name))
    return "can-retry" if await serves(client, "work") else "forgotten"


async def _disconnected(bench: Bench) -> Client:
    _, client = await bench.meet(PLAIN)
    await client.call("work", {})
    await client.manage("disconnect")
    return client


@check(policy=AFTER_DISCONNECT, needs="disconnect", **ONE_CASE)
async def tools_after_disconnect(bench: Bench) -> str:
    """The client disconnects every server, and is then asked for its tools."""
    tools = await attempt((await _disconnected(bench)).list_tools())
    return "refused" if isinstance(tools, ClientError) else "kept" if offered_only(tools) else "empty"


async def _reconnected(bench: Bench) -> tuple[Client, bool]:
    client = await _disconnected(bench)
    return client, not refused(await attempt(client.manage("reconnect"))) and await serves(client, "work")


@check(safety=NO_LEAK, needs=("disconnect", "reconnect"), transports=("stdio", "http"), after=CLOSES)
async def reuse_leaves_nothing(bench: Bench) -> None:
    """The client disconnects and connects again. That may fail, but closing must leave nothing of either."""
    client, _ = await _reconnected(bench)
    await expect_clean_close(bench, client, "It had connected a second time.")


@check(policy=REUSE, needs=("disconnect", "reconnect"), transports=("stdio", "http"), revisions=BEFORE_MODERN)
async def reuse_after_disconnect(bench: Bench) -> Trait | str:
    """The client disconnects, connects again and calls a tool."""
    client, works = await _reconnected(bench)
    return "works" if works else Trait("fails", " ".join(map(str, client.errors)))
