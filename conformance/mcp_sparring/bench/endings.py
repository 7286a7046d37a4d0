"""Waits for work to get under way and to end, and finds what a client has left behind."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import CLOSING, Client
from mcp_sparring.findings import ClientError, Failed, NotMet, Stuck, attempt
from mcp_sparring_mock import Gate, Message, MockServer
from mcp_sparring_mock.transports.stdio import Process

Found = TypeVar("Found")

#: After this much true quiet, a client that could react at once is taken to be waiting.
QUIET = 0.2


async def under_way(bench: Bench, work: asyncio.Future[Any], find: Callable[[], Found | None]) -> Found:
    """What `find` returns once the work has come that far. If the work fails before, its error is raised."""
    await bench.until(lambda: find() or work.done())
    if found := find():
        return found
    if work.done():
        work.result()
    raise NotMet("The client's request never reached the server.")


async def opening(bench: Bench, client: Client, find: Callable[[], object]) -> asyncio.Task[Any]:
    """The operation that is pending when `find` holds: `connect`, or a lazy client's first listing."""
    await bench.until(lambda: find() or client.connecting.done())
    work: asyncio.Task[Any] = bench.start(client.list_tools() if not find() else client.connected())
    await under_way(bench, work, find)
    return work


async def pending_call(
    bench: Bench, server: MockServer, client: Client, name: str, **params: Any
) -> tuple[asyncio.Task[Any], Message]:
    """Begin a call, and wait until the server has it."""
    before = len(server.journal.calls(name))
    work = bench.start(client.call(name, {}, **params))
    return work, (await under_way(bench, work, lambda: server.journal.calls(name)[before:]))[0]


def hold_handshakes(bench: Bench, server: MockServer) -> Gate:
    """From now on a new connection waits at this gate. From 2026-07-28 on, any request can open one."""
    server.on("*" if bench.modern else "initialize", do={"gate": f"{server.name}-handshake"}, optional=True)
    return server.gate(f"{server.name}-handshake")


async def ending(bench: Bench, work: asyncio.Future[Found], since: str) -> Found | ClientError:
    """The work's result or error, which is due although a gate may be closed. `since` says why."""
    with contextlib.suppress(Stuck):
        await bench.until(work.done)
    if not work.done() or (isinstance(work.exception(), Stuck) and "hangs" in str(work.exception())):
        raise Stuck(f"{since}, but its caller is still waiting after {bench.patience:g} s with no traffic.")
    return await attempt(work)


def leftovers(*servers: MockServer) -> list[str]:
    """Live processes and open responses. An idle socket may belong to the runtime's pool, and is not one."""
    left = []
    for server in servers:
        left += [f"the process {p.pid} of {server.name}" for p in running(server)]
        exchanges = server.journal.exchanges(endpoint="mcp")
        left += [f"the response to {x.verb} {x.path} of {server.name}" for x in exchanges if x.ended is None]
    return left


def running(server: MockServer) -> list[Process]:
    """The server's own live processes, without their children."""
    return [process for process in server.processes if process.alive and process.role == "server"]


async def expect_gone(bench: Bench, find: Callable[[], list[str]], since: str, hint: str = "") -> None:
    """Some clients return first, and end a process from a timer seconds later."""
    patience = bench.patience * (CLOSING if bench.transport == "stdio" else 1)
    await bench.until(lambda: not find(), patience)
    if left := find():
        message = f"{since}, but after {patience:g} s it has not ended {' and '.join(left)}. {hint}"
        raise Failed(message.strip(), expected="no process and no open response")


async def expect_clean_close(bench: Bench, client: Client, hint: str = "") -> None:
    """Close it, with or without an error, and find nothing left at any server."""
    await attempt(client.close())
    await expect_gone(bench, lambda: leftovers(*bench.mock.servers), "The client has closed", hint)
