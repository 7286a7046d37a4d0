"""The tasks and timers that a client starts in its caller's program."""

import asyncio
from collections.abc import Awaitable, Callable

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt
from mcp_sparring.bench.cancelling import NEVER
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.managing import CLOSES, PLAIN, REFUSES
from mcp_sparring.bench.waits import pending_call
from mcp_sparring.catalogue.checks import check

#: So many glances make the whole patience.
_GLANCES = 15


async def _a_call(bench: Bench) -> Client:
    _, client = await bench.meet(PLAIN)
    await client.call("work", {})
    return client


async def _a_failed_handshake(bench: Bench) -> Client:
    _, client = await bench.meet(REFUSES)
    await attempt(client.list_tools())
    bench.met()
    return client


async def _a_cancelled_call(bench: Bench) -> Client:
    bench.needs("cancel")
    server, client = await bench.meet(NEVER)
    work, _ = await pending_call(bench, server, client, "slow")
    await client.cancel()
    await attempt(work)
    return client


async def _a_failed_call(bench: Bench) -> Client:
    server = bench.serve(PLAIN)
    server.on("tools/call", do={"status": 500} if bench.transport == "http" else "error")
    client = await bench.connect(server)
    await attempt(client.call("work", {}))
    return client


async def _a_close_in_a_call(bench: Bench) -> Client:
    server = bench.serve(PLAIN)
    # Each of the two clients needs a gate of its own.
    server.on("tools/call", do={"gate": server.name})
    client = await bench.connect(server)
    work, _ = await pending_call(bench, server, client, "work")
    closing = bench.start(attempt(client.close()))
    await bench.glance(work.done)
    server.gate(server.name).open()
    await closing
    return client


async def _a_lost_server(bench: Bench) -> Client:
    """Over Streamable HTTP only its GET stream is lost, and is to be opened again in ten minutes."""
    if bench.transport == "stdio":
        _, client = await bench.meet("lifecycle/dies-in-a-call")
        await attempt(client.call("work", {}))
        return client
    if bench.transport == "sse":
        server, client = await bench.meet(PLAIN)
        await client.call("work", {})
        await asyncio.wrap_future(server.do("exit"))
        await bench.glance(lambda: False, 1 / 4)
        return client
    if bench.modern:
        bench.skip("This revision has no GET stream.")
    server, client = await bench.meet("lifecycle/stream-ends-for-long")
    await client.call("work", {})
    if not await bench.glance(lambda: any(get.ended for get in server.journal.exchanges("GET"))):
        bench.skip("The client opens no GET stream.")
    await client.call("work", {})
    return client


async def _a_broken_stream(bench: Bench) -> Client:
    if bench.transport != "http" or bench.modern:
        bench.skip("There is no optional GET stream.")
    server, client = await bench.meet("lifecycle/stream-breaks")
    await client.call("work", {})
    gate = server.gate("open")
    if not await bench.glance(lambda: gate.arrivals):
        bench.skip("The client opens no GET stream.")
    gate.open()
    await bench.glance(lambda: any(get.ended for get in server.journal.exchanges("GET")))
    await attempt(client.call("work", {}))
    return client


async def _left_after_closing(bench: Bench, client: Client, glances: int) -> list[str]:
    await attempt(client.close())
    for _ in range(glances):
        if not (await client.request_now("leftovers"))["leftovers"]:
            return []
        await bench.glance(lambda: False)
    return list((await client.request_now("leftovers"))["leftovers"])


@check(
    safety="What a closed client leaves running piles up in a service, and keeps a script from exiting.",
    needs="leftovers",
    each={
        "a-call": _a_call,
        "a-failed-handshake": _a_failed_handshake,
        "a-cancelled-call": _a_cancelled_call,
        "a-failed-call": _a_failed_call,
        "a-close-in-a-call": _a_close_in_a_call,
        "a-lost-server": _a_lost_server,
        "a-broken-stream": _a_broken_stream,
    },
    after=(
        CLOSES,
        "lifecycle/failed-connect-leaves-nothing",
        "lifecycle/no-task-or-timer-outlives-a-call",
    ),
)
async def no_task_or_timer_outlives(bench: Bench, use: Callable[[Bench], Awaitable[Client]]) -> None:
    """The client is closed after {each}. No task or timer of its own may be left in its caller's program."""
    # The first client may start what all clients share.
    if await _left_after_closing(bench, await use(bench), 0) and (
        left := await _left_after_closing(bench, await use(bench), _GLANCES)
    ):
        raise Failed(
            f"The client has closed, and left {', '.join(left)}.",
            harm="litter",
            expected="no task and no timer",
        )
