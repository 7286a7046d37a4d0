"""Waits for a client that follows a task. A poll is progress, so its loops are judged by count."""

from collections.abc import Callable

from mcp_sparring.bench.assertions import attempt, require
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client
from mcp_sparring.bench.endings import Failed
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult
from mcp_sparring_mock import Message, MockServer

#: How often a client may ask again about a task that has told it all there is to know.
_MOST_IDLE_POLLS = 30
_MOST_POLLS = 500


def follow_ups(server: MockServer) -> list[Message]:
    """The client's requests about tasks."""
    return [request for request in server.journal.requests() if str(request.method).startswith("tasks/")]


async def within_polls(bench: Bench, server: MockServer, find: Callable[[], object], most: int) -> bool:
    """Whether `find` comes true before the client falls quiet or has sent that many more requests."""
    limit = len(follow_ups(server)) + most
    await bench.until(lambda: find() or len(follow_ups(server)) > limit)
    return bool(find())


async def outcome_of(bench: Bench, server: MockServer, client: Client, tool: str) -> CallResult | ClientError:
    """Call a tool that runs as a task."""
    before, tasks = len(follow_ups(server)), len(server.journal.events("task"))

    def loop() -> str | None:
        replies = [request.reply for request in follow_ups(server)[before:] if request.reply]
        states = ["over" if reply.error else reply.result.get("status") for reply in replies]
        if sum(state in ("over", "completed", "failed", "cancelled") for state in states) > _MOST_IDLE_POLLS:
            return "The task has ended"
        unasked = states.count("input_required") > _MOST_IDLE_POLLS and not client.events("elicitation")
        if unasked or len(states) > _MOST_POLLS:
            return "The task waits for input"
        return None

    work = bench.start(attempt(client.call(tool, {})))
    await bench.until(lambda: work.done() or loop())
    if not work.done() and (state := loop()):
        raise Failed(
            f"{state}, and the client polls without end.",
            expected="an answer to the task, or an end of the call",
            harm="hang",
            entry=follow_ups(server)[-1],
        )
    outcome = await work
    if not server.journal.events("task")[tasks:] and isinstance(outcome, ClientError):
        raise outcome
    require(server.journal.events("task")[tasks:], "the call becomes a task")
    return outcome
