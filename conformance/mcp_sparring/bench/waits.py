"""Waits for work to get under way and to end."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from mcp_sparring.bench.assertions import attempt
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client
from mcp_sparring.bench.endings import Hang, Unprovoked
from mcp_sparring.clients.errors import ClientError
from mcp_sparring_mock import Gate, Message, MockServer

Found = TypeVar("Found")


async def under_way(bench: Bench, work: asyncio.Future[Any], find: Callable[[], Found | None]) -> Found:
    """What `find` returns once the work has come that far. If the work fails before, its error is raised."""
    await bench.until(lambda: find() or work.done())
    if found := find():
        return found
    if work.done():
        work.result()
    raise Unprovoked("The client's request never reached the server.")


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
    if not await bench.until(work.done) or isinstance(work.exception(), Hang):
        raise Hang(f"{since}, but its caller is still waiting after {bench.patience:g} s with no progress.")
    return await attempt(work)
