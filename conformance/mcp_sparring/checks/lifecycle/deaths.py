"""Servers that die, or never come up."""

import asyncio

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, refused, require
from mcp_sparring.bench.leftovers import expect_clean_close, leftovers, running
from mcp_sparring.bench.lists import usable_tools
from mcp_sparring.bench.loops import expect_no_loop
from mcp_sparring.bench.managing import NO_HANG, PLAIN, REFUSES
from mcp_sparring.bench.waits import ending, pending_call
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.errors import ClientError
from mcp_sparring_mock import Entry, MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN

IN_A_CALL = "lifecycle/server-dies-in-a-call"

FAILED_CONNECT = Policy(
    "failed-connect",
    "What becomes of a server's process when its handshake fails.",
    {"closes": "The client ends it unasked.", "keeps": "It runs until the client is closed."},
    profiles={"dexto": "closes"},
)
CONNECT_ERROR = Policy(
    "connect-error",
    "Which error the caller gets when a handshake fails, and cleaning up after it fails too.",
    {"first": "The server's.", "hidden": "Another, which does not quote it.", "none": "None."},
    profiles={"dexto": "first"},
)


async def _outlives_an_early_death(bench: Bench, client: Client) -> None:
    """A lenient client lists nothing where another fails. Either way a later call must end too."""
    tools = await ending(bench, bench.start(usable_tools(client)), "The server is gone")
    listed = tools if isinstance(tools, list) else []
    if not listed and "unlisted-calls" in bench.declaration.lacks:
        return await expect_clean_close(bench, client)
    name = listed[0].name if listed else "work"
    later = await ending(
        bench, bench.start(client.call_tool(name, {})), "The server was gone before the call"
    )
    reached = bench.journal.calls()
    expect(
        refused(later) or reached,
        "A call that no server got was reported as a success.",
        actual=later,
        expected="an error",
        harm="wrong-result",
    )
    return await expect_clean_close(bench, client)


@check(
    safety=NO_HANG,
    transports="stdio",
    each=["at-launch", "at-the-first-request", "while-listing"],
    no_reply="evident",
)
async def server_dies(bench: Bench, stage: str) -> None:
    """The server dies {each}. Listing and a later call must end, and closing must leave nothing."""
    await _outlives_an_early_death(bench, bench.open(bench.serve(f"lifecycle/dies-{stage}")))


@check(
    safety=NO_HANG,
    transports="stdio",
    revisions=BEFORE_MODERN,
    each=["at", "after"],
    no_reply="evident",
    after="stdio/call-ends-when-stdin-is-closed",
)
async def server_dies_around_initialize(bench: Bench, when: str) -> None:
    """The server dies {each} `initialize`. Listing and a later call must end, and closing leave nothing."""
    server = bench.serve(f"lifecycle/dies-{when}-initialize")
    await _outlives_an_early_death(bench, bench.open(server))
    if server.journal.received("initialize"):
        bench.met()


@check(safety=NO_HANG, transports="stdio", no_reply="evident")
async def command_does_not_exist(bench: Bench) -> None:
    """The server's command is no file. Listing and a call must end, and the client must not crash."""
    server, control = await bench.meet(PLAIN)
    await control.list_tools()
    await attempt(control.close())
    client = bench.open(server, command=str(bench.home / "no-such-server"))
    # Launches that fail leave no traffic, so the pauses between them add up.
    with bench.allowing(bench.patience):
        await _outlives_an_early_death(bench, client)


async def _loses_a_call(bench: Bench, fixture: str, what: str) -> None:
    server, client = await bench.meet(f"lifecycle/{fixture}")
    work, _ = await pending_call(bench, server, client, "work")
    outcome = await ending(bench, work, f"{what} during a call")
    expect(
        refused(outcome),
        "A call that was never answered was reported as a success.",
        actual=outcome,
        expected="an error",
        harm="wrong-result",
    )
    await ending(bench, bench.start(client.call("work", {})), f"{what} before this call")
    await expect_clean_close(bench, client)


@check(safety=NO_HANG, no_reply="evident", after="http/call-ends-when-the-stream-ends")
async def server_dies_in_a_call(bench: Bench) -> None:
    """The process exits, or every connection drops, during a call. That call must fail, and the next end."""
    await _loses_a_call(bench, "dies-in-a-call", "The server died")


@check(
    safety=NO_HANG,
    transports="stdio",
    after=IN_A_CALL,
    each={
        "exits-with-status-0": ("exits-cleanly-in-a-call", "The server exited with status 0"),
        "dies-in-mid-reply": ("dies-in-mid-reply", "The server died in the middle of a line"),
    },
    no_reply="evident",
)
async def call_fails_when_server(bench: Bench, how: tuple[str, str]) -> None:
    """During a call the server {each}. That call must fail, and the next must end."""
    await _loses_a_call(bench, *how)


@check(safety=NO_HANG, transports="stdio", after=IN_A_CALL, no_reply="hidden")
async def death_is_seen_though_a_child_holds_stdout(bench: Bench) -> None:
    """The server dies during a call, and its child keeps the pipes open. The call must fail all the same.

    The child could yet reply, so the client's time-out may end the call.
    """
    await _loses_a_call(
        bench, "dies-before-its-child", "The server's process exited (its child holds stdout)"
    )


@check(safety=NO_HANG, transports="stdio", after=IN_A_CALL, no_reply="evident")
async def death_ends_every_pending_call(bench: Bench) -> None:
    """The server dies with three calls pending. Each of them must fail."""
    server, client = await bench.meet("lifecycle/dies-with-calls-pending")
    await client.list_tools()
    calls = [bench.start(client.call("work", {})) for _ in range(3)]
    if not await bench.glance(lambda: len(server.journal.calls()) >= 3, 5):
        bench.skip("The client makes one call at a time.")
    if len({call.session for call in server.journal.calls()[:3]}) > 1:
        bench.skip("The client launches the server for each call.")
    for call in calls:
        outcome = await ending(bench, call, "The server died with three calls pending")
        expect(
            refused(outcome),
            "A call that was never answered was reported as a success.",
            actual=outcome,
            expected="an error",
            harm="wrong-result",
        )


async def _dead_between_calls(bench: Bench) -> tuple[MockServer, Client, object]:
    server, client = await bench.meet("lifecycle/dies-after-a-call")
    first = await attempt(client.call("work", {}))
    # Not any exit: a client may have ended a process of its own, in which it only probed the server.
    call = require(server.journal.calls(), "the call reaches the server")[0]
    pid = next(
        e.detail["pid"] for e in server.journal.events("launch") if e.detail["session"] == call.session
    )
    require(await bench.until(lambda: all(p.pid != pid for p in running(server))), "the server dies")
    return server, client, first


@check(
    safety="A reply that was sent whole must not be lost, nor a caller left waiting.",
    transports="stdio",
    no_reply="evident",
)
async def server_dies_between_calls(bench: Bench) -> None:
    """The server replies and exits at once. The caller must get that reply, and its next calls must end."""
    server, client, first = await _dead_between_calls(bench)
    # A client that has not read this launch's list may need it to check the result, and can get it no more.
    had_list = server.journal.calls()[0].session in {r.session for r in server.journal.requests("tools/list")}
    expect(
        not (had_list and refused(first)),
        "The client lost the reply that the server sent before its exit.",
        actual=first,
        expected="the reply that was sent",
        harm="wrong-result",
    )
    # The first may start before the client has seen the exit.
    for _ in range(2):
        await ending(bench, bench.start(client.call("work", {})), "The server died before this call")
    await expect_clean_close(bench, client)


@check(spec="stdio-restart", transports="stdio", after="lifecycle/server-dies-between-calls")
async def restarts_a_dead_server(bench: Bench) -> None:
    """The server exits between two calls. The client should launch it again, at the latest for a third."""
    server, client, _ = await _dead_between_calls(bench)
    if refused(outcome := await attempt(client.call("work", {}))):
        # A client may back off before it restarts a server.
        await bench.until(lambda: running(server))
        outcome = await attempt(client.call("work", {}))
    expect(
        running(server) or not refused(outcome),
        "The client did not restart the server.",
        actual=outcome,
        missing="a new launch of the server",
    )


@check(safety="A client that spins, or tries again with no pause, takes a core or floods a server.")
async def stays_calm_after_a_death(bench: Bench) -> None:
    """The server dies while the client is idle, and fails each attempt to reach it. The client must rest."""
    server, client = await bench.meet(PLAIN)
    await client.call("work", {})
    if bench.transport == "stdio":
        server.on(event="launch", do={"exit": 1}, optional=True)
    else:
        server.on(endpoint="mcp", do="close", optional=True)
    since = len(list(server.journal))
    await asyncio.wrap_future(server.do({"exit": 1}))

    def attempts() -> list[Entry]:
        entries = [*server.journal.events("launch"), *server.journal.exchanges()]
        return [entry for entry in entries if entry.index >= since]

    await expect_no_loop(bench, attempts, "The server is gone.")


@check(policy=FAILED_CONNECT, transports="stdio", revisions=BEFORE_MODERN)
async def failed_connect(bench: Bench) -> str:
    """The server answers the handshake with an error and stays up. The caller does not close."""
    server, client = await bench.meet(REFUSES)
    await attempt(client.list_tools())
    return "closes" if await bench.glance(lambda: not leftovers(server), 2) else "keeps"


@check(policy=CONNECT_ERROR, transports=("stdio", "http"), revisions=BEFORE_MODERN)
async def connect_error(bench: Bench) -> Trait | str:
    """The handshake gets an error. Then the process exits with status 1, or a DELETE is dropped."""
    _, client = await bench.meet(REFUSES)
    outcome = await attempt(client.list_tools())
    if not isinstance(outcome, ClientError):
        return "none"
    return Trait("first" if "licence has expired" in str(outcome) else "hidden", f"The error is: {outcome}")
