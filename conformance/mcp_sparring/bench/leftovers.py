"""Finds what a client has left behind."""

from collections.abc import Callable

from mcp_sparring.bench.assertions import attempt
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import CLOSING, Client
from mcp_sparring.bench.endings import Failed
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.transports.stdio import Process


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
        raise Failed(
            message.strip(),
            expected="no process and no open response",
            actual=" and ".join(left),
            missing=f"the end of {left[0]}",
            harm="litter",
        )


async def expect_clean_close(bench: Bench, client: Client, hint: str = "") -> None:
    """Close it, with or without an error, and find nothing left at any server."""
    await attempt(client.close())
    await expect_gone(bench, lambda: leftovers(*bench.mock.servers), "The client has closed", hint)
