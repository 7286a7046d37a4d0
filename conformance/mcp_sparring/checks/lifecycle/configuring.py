"""Servers that a client knows of without being connected to them."""

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, refused
from mcp_sparring.bench.managing import ONE_CASE, PLAIN, manage, neighbour, serves
from mcp_sparring.bench.waits import hold_handshakes
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.messages import Management
from mcp_sparring_mock import MockServer

CONFIGURING = Policy(
    "configuring",
    "Whether storing a server's configuration starts it.",
    {"starts-nothing": "It runs only once it is started.", "starts": "It is launched at once."},
    profiles={"dexto": "starts-nothing"},
)
DISABLED = Policy(
    "disabled-server",
    "What starting a disabled server does.",
    {
        "refused": "It fails with no process.",
        "ignored": "Nothing, and no error.",
        "starts": "It is launched.",
    },
    profiles={"dexto": "refused"},
)
ACTIVE_NAME = Policy(
    "active-name",
    "Whether a connected or connecting server can be configured anew, forgotten, or started again.",
    {"protected": "That is refused, and the server goes on serving.", "open": "That is accepted."},
    profiles={"dexto": "protected"},
)
CONFIGURATION = Policy(
    "configuration-after-stop",
    "Whether a server's stored configuration outlives removing it or disconnecting.",
    {"kept": "It can be started again.", "lost": "It cannot."},
    profiles={"dexto": "kept"},
)
STATES = Policy(
    "server-states",
    "How the status follows a server's life.",
    {
        "five": "`configured`, `disabled`, `connected` and `failed`, with `connecting` during every attempt.",
        "fewer": "Some of those are not told apart.",
    },
    profiles={"dexto": "five"},
)


async def _configured(bench: Bench, *, enabled: bool = True) -> tuple[MockServer, Client]:
    server = bench.serve(PLAIN)
    client = await bench.connect(neighbour(bench))
    await client.list_tools()
    await client.manage("configure", bench.config(server, enabled=enabled))
    return server, client


@check(policy=CONFIGURING, needs="configure", **ONE_CASE)
async def configuring(bench: Bench) -> str:
    """A server is configured, the client is used, and only then is that server started."""
    server, client = await _configured(bench)
    await client.list_tools()
    if await bench.glance(lambda: server.processes):
        return "starts"
    await client.manage("start", server.name)
    expect(
        await serves(client, "work"),
        "A server that was configured and started cannot be used.",
        expected="a call that works",
    )
    return "starts-nothing"


@check(policy=DISABLED, needs="configure", **ONE_CASE)
async def disabled_server(bench: Bench) -> str:
    """A server is configured as disabled, and the caller starts it."""
    server, client = await _configured(bench, enabled=False)
    outcome = await attempt(client.manage("start", server.name))
    if await bench.glance(lambda: server.processes):
        return "starts"
    return "refused" if refused(outcome) else "ignored"


@check(policy=ACTIVE_NAME, needs="configure", each=["configure", "forget", "start"], **ONE_CASE)
async def active_name(bench: Bench, action: Management) -> Trait | str:
    """The caller asks to {each} a server while it connects, and again once it is connected."""
    server, client = await _configured(bench)
    target = bench.config(server, env={"CHANGED": "yes"}) if action == "configure" else server.name
    gate = hold_handshakes(bench, server)
    starting = bench.start(client.manage("start", server.name))
    await bench.reached(gate, starting)
    early = bench.start(attempt(client.manage(action, target)))
    await bench.glance(early.done)
    gate.open()
    await attempt(starting)
    for state, asking in ("connecting", early), ("connected", None):
        if not refused(await (asking or attempt(client.manage(action, target)))):
            return Trait("open", f"The client accepted `{action}` for a server that was {state}.")
    expect(
        await serves(client, "work"),
        f"The client refused `{action}`, and the server cannot be used any more.",
        expected="a call that works",
    )
    return "protected"


@check(policy=CONFIGURATION, needs="configure", each=["remove", "disconnect"], **ONE_CASE)
async def configuration_after(bench: Bench, action: Management) -> str:
    """A configured server is started. The caller asks to {each} it, and starts it again by name."""
    server, client = await _configured(bench)
    await client.manage("start", server.name)
    await manage(bench, client, action, server)
    await attempt(client.manage("start", server.name))
    return "kept" if await serves(client, "work") else "lost"


@check(policy=STATES, needs=("configure", "status"), **ONE_CASE)
async def server_states(bench: Bench) -> Trait | str:
    """A server is configured, disabled, fails to start, and is started again with its handshake held."""
    server, client = await _configured(bench, enabled=False)

    async def state() -> str | None:
        status = (await client.status()).servers.get(server.name)
        return status.state if status else None

    seen = [await state()]
    await client.manage("configure", bench.config(server))
    seen.append(await state())
    server.on("initialize", nth=1, do={"error": "Not this time"})
    await attempt(client.manage("start", server.name))
    seen.append(await state())
    gate = hold_handshakes(bench, server)
    starting = bench.start(client.manage("start", server.name))
    await bench.reached(gate, starting)
    seen.append(await state())
    gate.open()
    await starting
    seen.append(await state())
    due = ["disabled", "configured", "failed", "connecting", "connected"]
    return "five" if seen == due else Trait("fewer", f"The states were {seen}, where {due} were due.")
