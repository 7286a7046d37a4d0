"""Whether a server has heard that a request was given up."""

from mcp_sparring.bench.assertions import attempt, expect, same
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client
from mcp_sparring_mock import Message, MockServer

CANCELLED = "notifications/cancelled"
NEVER, SILENT_STREAM = "cancellation/never-answers", "cancellation/silent-stream"
FROZEN = "cancellation/freezes"


def _is_told(bench: Bench, server: MockServer, call: Message) -> bool:
    if bench.modern and call.exchange:
        return call.exchange.ended_by == "client"
    return any(same(notice.params.get("requestId"), call.id) for notice in server.journal.received(CANCELLED))


def _is_disconnected(server: MockServer, call: Message) -> bool:
    journal = server.journal
    if server.transport == "stdio":
        pids = [e.detail["pid"] for e in journal.events("launch") if e.detail["session"] == call.session]
        return any(not process.alive for process in server.processes if process.pid in pids)
    if server.transport == "sse":
        return all(stream.ended is not None for stream in journal.exchanges("GET"))
    return any(x.headers.get("mcp-session-id") == call.session for x in journal.exchanges("DELETE"))


def notice_of(bench: Bench, server: MockServer, call: Message) -> str | None:
    """`sent` or `disconnects`, once the server knows that the call is not wanted."""
    if _is_told(bench, server, call):
        return "sent"
    return "disconnects" if _is_disconnected(server, call) else None


async def expect_told(bench: Bench, server: MockServer, call: Message, why: str) -> None:
    notice = await bench.until(lambda: notice_of(bench, server, call))
    if notice == "disconnects":
        bench.skip("The client ends the whole connection, and with it the request.")
    due = "close its response" if bench.modern and call.exchange else f"send {CANCELLED} for it"
    expect(
        notice,
        f"{why}, but the client did not {due}, so the server works on.",
        entry=call,
        missing="the close of the response"
        if bench.modern and call.exchange
        else f"`{CANCELLED}` for the call",
    )


async def expect_initialize_uncancelled(bench: Bench, server: MockServer, client: Client) -> None:
    await attempt(client.close())
    opened = server.journal.requests("initialize")
    await bench.glance(lambda: server.journal.received(CANCELLED), 1 / 2)
    for notice in server.journal.received(CANCELLED):
        wrong = any(same(notice.params.get("requestId"), request.id) for request in opened)
        expect(
            not wrong,
            "The client sent a cancellation for `initialize`.",
            entry=notice,
            expected="no cancellation",
        )
