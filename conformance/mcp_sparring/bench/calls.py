"""Calls of a fixture's tools, and what must come of them. Many fixtures offer `first` and `second`."""

from collections.abc import Awaitable
from typing import TypeVar

from mcp_sparring.bench.assertions import attempt, expect, refused, require, shown
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client
from mcp_sparring.bench.endings import Stuck
from mcp_sparring.bench.lists import offered_only, usable_tools
from mcp_sparring.bench.words import shows
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult
from mcp_sparring_mock import Entry, MockServer

Value = TypeVar("Value")


async def ended(server: MockServer, operation: Awaitable[Value]) -> Value | ClientError:
    """The result or the error. A hang is reported with what the server did."""
    try:
        return await attempt(operation)
    except Stuck as stuck:
        raise type(stuck)(f"{server.script.description} {stuck}") from None


def gives(outcome: CallResult | ClientError, text: str) -> bool:
    """Whether it is a success with that text. A client may put words of its own around it."""
    return isinstance(outcome, CallResult) and not outcome.failed and shows(outcome.text, text)


def expect_text(
    outcome: CallResult | ClientError, text: str, message: str, entry: Entry | None = None
) -> None:
    expect(gives(outcome, text), message, expected=shown(text), actual=outcome, entry=entry)


def scripted_result(server: MockServer, tool: str) -> str:
    return next(str(offer.result) for offer in server.script.tools or () if offer.name == tool)


def is_result(server: MockServer, tool: str, outcome: CallResult | ClientError) -> bool:
    return gives(outcome, scripted_result(server, tool))


async def expect_result(server: MockServer, client: Client, tool: str, complaint: str = "") -> None:
    outcome = await ended(server, client.call(tool, {}))
    complaint = complaint or f"The caller did not get the result of `{tool}`."
    expect(
        is_result(server, tool, outcome),
        f"{server.script.description} {complaint}",
        expected=scripted_result(server, tool),
        actual=outcome,
        harm="unusable" if refused(outcome) else "wrong-result",
    )


async def expect_both_results(server: MockServer, client: Client) -> None:
    await expect_result(server, client, "first")
    await expect_result(server, client, "second")


async def expect_result_or_error(server: MockServer, client: Client, tool: str = "first") -> None:
    outcome = await ended(server, client.call(tool, {}))
    expect(
        refused(outcome) or is_result(server, tool, outcome),
        f"{server.script.description} The client passed off something else as the result of `{tool}`.",
        expected=f"an error, or {scripted_result(server, tool)}",
        actual=outcome,
        harm="wrong-result",
    )


async def expect_usable(server: MockServer, client: Client) -> None:
    await expect_result(
        server, client, "second", "That took the whole connection with it: the next call fails."
    )


async def expect_greeting(server: MockServer, client: Client) -> None:
    result = await client.call("greet", {})
    require(server.journal.received(), "the client contacts the server")
    expect(
        server.journal.calls("greet"),
        "The client gave a result without calling the server.",
        missing="a `tools/call` for `greet`",
        harm="wrong-result",
    )
    expect_text(result, "Hello", "The caller did not get the tool's result.")


def told(outcome: CallResult | ClientError) -> str:
    return str(outcome) if isinstance(outcome, ClientError) else outcome.model_dump_json()


async def everyday_traffic(bench: Bench) -> None:
    """For the traffic rules that name no exercise."""
    _, client = await bench.meet("messages/everyday")
    await client.call("echo", {"text": "naïve 世界 🙂\nsecond line"})
    await attempt(client.call("fail"))
    for prompt in offered_only(await client.list("prompts"))[:1] if bench.has("prompts") else ():
        await attempt(client.get_prompt(prompt.name, {"topic": "tea"}))
    for resource in offered_only(await client.list("resources"))[:1] if bench.has("resources") else ():
        await attempt(client.read_resource(str(resource.uri)))
    await client.close()


async def works_or_fails(bench: Bench, fixture: str) -> bool:
    """Call each tool of a server that is at fault, so that an error is right too. Says whether all worked."""
    server, client = await bench.meet(fixture)
    # A framework may leave out the tools of a server that it has given up.
    if not await usable_tools(client):
        return False
    worked = True
    for tool in server.script.tools or ():
        outcome = await attempt(client.call(tool.name, {}))
        message = f"The call of {tool.name} gave a result that is not its own."
        own = gives(outcome, tool.result)
        expect(own or refused(outcome), message, expected=f"{tool.result!r} or an error", actual=outcome)
        worked &= own
    return worked


async def expect_connecting_fails(bench: Bench, client: Client, what: str) -> None:
    """The caller must learn that there is no server: by an error, or by a warning and no tools."""
    # Attempts that fail before HTTP leave no traffic, so the pauses between them add up.
    with bench.allowing(bench.patience):
        try:
            outcome = await attempt(client.list_tools())
        except Stuck as stuck:
            raise type(stuck)(f"{what} {stuck}") from None
        finally:
            # It is provoked once it has connected, though it never gets as far as a message.
            if any(server.total_connections for server in bench.mock.servers):
                bench.met()
    expect(
        isinstance(outcome, ClientError) or (not offered_only(outcome) and await client.warnings()),
        f"{what} The client reports no failure.",
        expected="an error, a warning, or the status `failed`",
        actual=outcome,
    )
