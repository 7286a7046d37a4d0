"""Closing a client that has no work pending."""

import asyncio

import psutil

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, refused, require
from mcp_sparring.bench.client import CLOSING
from mcp_sparring.bench.leftovers import expect_clean_close, expect_gone, leftovers, running
from mcp_sparring.bench.managing import CLOSES, NO_HANG, NO_LEAK, PLAIN
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import ALWAYS
from mcp_sparring_mock import Event, MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN
from mcp_sparring_mock.transports.stdio import Process

#: The seconds that the fixture `slow-to-exit` takes.
CLEAN_UP = 0.4

CHILDREN = Policy(
    "server-children",
    "What becomes of a process that a stdio server started, when that server exits without ending it.",
    {"ended": "The client ends it.", "left": "It lives on."},
)
AFTER_CLOSE = Policy(
    "call-after-close",
    "What becomes of a call on a client that has been closed.",
    {"refused": "It fails.", "served": "It reaches the server all the same."},
)
CONNECTION = Policy(
    "connection-after-listing",
    "Whether the connection over which the tools were loaded stays open for the calls.",
    {"kept": "It stays open until its owner closes it.", "closed": "A call needs a new one."},
    profiles={"sttp-ai": "kept"},
)


async def _listed(bench: Bench, fixture: str) -> tuple[MockServer, Client]:
    # A client that launches the server for each operation sits through its shutdown in each.
    with bench.allowing((CLOSING - 1) * bench.patience):
        server, client = await bench.meet(fixture)
        await client.list_tools()
    require(server.journal.requests("tools/list"), "the client lists the tools")
    return server, client


def _last_moments(server: MockServer) -> dict[str, Event]:
    """The first event of each kind in the process that listed the tools. Another may have been a probe."""
    session = server.journal.requests("tools/list")[-1].session
    [pid] = [e.detail["pid"] for e in server.journal.events("launch") if e.detail["session"] == session]
    return {e.kind: e for e in reversed(server.journal.events()) if e.detail.get("pid") == pid}


@check(safety=NO_LEAK)
async def close_leaves_nothing(bench: Bench) -> None:
    """A plain server has served a call. Closing must succeed, and end its process or every open response."""
    server, client = await bench.meet(PLAIN)
    await client.call("work", {})
    await client.close()
    await expect_gone(bench, lambda: leftovers(server), "The client has closed")


@check(spec="stdio-close-first", since=ALWAYS, transports="stdio", after=CLOSES)
async def closes_stdin_first(bench: Bench) -> None:
    """The server exits when its stdin ends. The client should close that before it sends any signal."""
    server, client = await _listed(bench, PLAIN)
    await expect_clean_close(bench, client)
    seen = _last_moments(server)
    if signal := seen.get("signal"):
        early = f"The client sent {signal.detail['name']} while the server's stdin was still open."
        expect(
            signal.detail["stdin_closed"],
            early,
            entry=signal,
            expected="the close of stdin before any signal",
        )
    else:
        expect(
            "eof" in seen,
            "The client killed the server before it saw stdin end.",
            entry=seen["exit"],
            expected="the close of stdin, and a wait",
        )


@check(spec="stdio-close-first", since=ALWAYS, transports="stdio", after=CLOSES)
async def lets_a_slow_server_finish(bench: Bench) -> None:
    """The server needs 0.4 s after the end of stdin to clean up. The client should wait for it."""
    server, client = await _listed(bench, "lifecycle/slow-to-exit")
    await expect_clean_close(bench, client)
    seen = _last_moments(server)
    blow = seen.get("signal") or seen["exit"]
    grace = max(0, blow.time - seen["eof"].time) if "eof" in seen else 0
    when = f"{grace:.2f} s after it saw" if "eof" in seen else "before it saw"
    expect(
        grace >= CLEAN_UP,
        f"The client ended the server by {blow.detail.get('name', 'force')} {when} the end of stdin, "
        "so it could not clean up.",
        expected="stdin is closed, and the server gets time to exit by itself",
        entry=blow,
    )


@check(spec="stdio-escalate", since=ALWAYS, transports="stdio", after=CLOSES)
async def kills_a_stubborn_server(bench: Bench) -> None:
    """The server ignores the end of stdin and SIGTERM. The client should kill it.

    Before 2026-07-28, it should try SIGTERM first.
    """
    server, client = await _listed(bench, "lifecycle/stubborn")
    await expect_clean_close(bench, client, "A server that ignores EOF and SIGTERM needs SIGKILL.")
    seen = _last_moments(server)
    expect(
        bench.modern or "signal" in seen,
        "The client sent SIGKILL with no SIGTERM before it, or with no time between them.",
        entry=seen["exit"],
        expected="SIGTERM, a wait, and then SIGKILL",
    )


@check(safety=NO_LEAK, transports="stdio", after=CLOSES)
async def ends_the_server_under_a_launcher(bench: Bench) -> None:
    """The command is a launcher, like `npx` or `uvx`, whose child ignores EOF. Closing must end that too."""
    _, client = await _listed(bench, "lifecycle/launcher")
    hint = "A signal to the launcher alone orphans the server: signal the process group or tree."
    await expect_clean_close(bench, client, hint)


@check(
    safety=NO_HANG,
    transports="stdio",
    after=CLOSES,
    each={"a-child-holding-the-pipes": "child-holds-pipes", "a-flood-on-stderr": "last-words"},
)
async def close_returns_despite(bench: Bench, fixture: str) -> None:
    """The server exits at the end of stdin, with {each}. Closing must return all the same."""
    _, client = await _listed(bench, f"lifecycle/{fixture}")
    await expect_clean_close(bench, client)


@check(
    safety="A server may talk until it exits, and closing must not fail for it.",
    transports="stdio",
    after=CLOSES,
)
async def close_succeeds_while_the_server_talks(bench: Bench) -> None:
    """At the end of stdin the server writes more notifications than a pipe holds. Closing must succeed."""
    _, client = await _listed(bench, "lifecycle/last-messages")
    error = await attempt(client.close())
    expect(not error, f"Closing fails while the server talks: {error}", expected="no error", actual=error)
    await expect_gone(bench, lambda: leftovers(*bench.mock.servers), "The client has closed")


def _is_zombie(process: Process) -> bool:
    """Once its parent has ended, it is no longer the client's."""
    try:
        found = psutil.Process(process.pid)
        return found.status() == psutil.STATUS_ZOMBIE and found.ppid() == process.parent
    except psutil.Error:
        return False


@check(
    safety="Each server that nobody waits for keeps its place in the process table.",
    transports="stdio",
    after=CLOSES,
)
async def close_leaves_no_zombie(bench: Bench) -> None:
    """The server exits when the client closes. The client must collect its exit status."""
    server, client = await _listed(bench, PLAIN)
    await expect_clean_close(bench, client)

    def zombies() -> list[str]:
        return [f"the zombie of process {each.pid}" for each in server.processes if _is_zombie(each)]

    # Its connection to the mock closes a moment before it is dead.
    await bench.glance(lambda: not any(psutil.pid_exists(each.pid) for each in server.processes))
    await expect_gone(bench, zombies, "The client has closed", "Wait for the process after its exit.")


@check(policy=CHILDREN, transports="stdio", revisions=BEFORE_MODERN, after=CLOSES)
async def server_children(bench: Bench) -> str:
    """The server has started a child, and exits without it at the end of stdin."""
    server, client = await _listed(bench, "lifecycle/leaves-a-child")
    await expect_clean_close(bench, client)
    return "ended" if await bench.glance(lambda: not any(p.alive for p in server.processes)) else "left"


@check(safety=NO_HANG, after=CLOSES, each={"in-turn": False, "at-once": True})
async def closes_twice(bench: Bench, together: bool) -> None:
    """The caller closes twice, {each}. Both must end, with or without an error, and leave nothing."""
    if together:
        bench.needs("concurrent-close")
    _, client = await _listed(bench, PLAIN)
    first = bench.start(attempt(client.close()))
    await (asyncio.sleep(0) if together else first)
    await expect_clean_close(bench, client)
    await first


async def _call_after_close(bench: Bench) -> tuple[Client, bool]:
    _, client = await _listed(bench, PLAIN)
    await attempt(client.close())
    return client, refused(await attempt(client.call("work", {})))


@check(safety=NO_HANG, after=CLOSES)
async def call_after_close_ends(bench: Bench) -> None:
    """The caller uses a closed client. The call must end, and what it opened must end at the next close."""
    client, _ = await _call_after_close(bench)
    await expect_clean_close(bench, client)


@check(
    policy=AFTER_CLOSE, transports="stdio", after="lifecycle/call-after-close-ends", revisions=BEFORE_MODERN
)
async def call_after_close(bench: Bench) -> str:
    """The caller uses a closed client."""
    _, was_refused = await _call_after_close(bench)
    return "refused" if was_refused else "served"


@check(policy=CONNECTION, transports="stdio", revisions=BEFORE_MODERN)
async def connection_after_listing(bench: Bench) -> str:
    """The client loads the tools, and then calls one."""
    server, client = await _listed(bench, PLAIN)
    loaded = server.journal.requests("tools/list")[-1]
    await client.call("work", {})
    return "kept" if running(server) and server.journal.calls()[-1].session == loaded.session else "closed"
