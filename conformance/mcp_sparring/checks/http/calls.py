"""Calls of the tools `first` and `second`, which the family's fixtures offer, and what must come of them."""

import re
from collections.abc import Awaitable
from typing import TypeVar

from mcp_sparring.bench import Client
from mcp_sparring.driver.wire import CallResult
from mcp_sparring.findings import ClientError, Stuck, attempt, expect, refused
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import Transport

Value = TypeVar("Value")
BOTH: tuple[Transport, ...] = ("http", "sse")
#: How a text for a person or a model tells of a failure.
BAD_NEWS = re.compile(
    r"\berror|error:|exception|fail|cannot|can't|could not|couldn't|unable|unreachable|refused", re.I
)


async def ended(server: MockServer, operation: Awaitable[Value]) -> Value | ClientError:
    """The result or the error. A hang is reported with what the server did."""
    try:
        return await attempt(operation)
    except Stuck as stuck:
        raise Stuck(f"{server.script.description} {stuck}") from None


def result_of(server: MockServer, tool: str) -> str:
    return next(str(offer.result) for offer in server.script.tools or () if offer.name == tool)


def is_result(server: MockServer, tool: str, outcome: CallResult | ClientError) -> bool:
    return (
        isinstance(outcome, CallResult) and not outcome.is_error and result_of(server, tool) in outcome.text
    )


async def expect_result(server: MockServer, client: Client, tool: str, complaint: str = "") -> None:
    outcome = await ended(server, client.call(tool, {}))
    complaint = complaint or f"The caller did not get the result of `{tool}`."
    expect(
        is_result(server, tool, outcome),
        f"{server.script.description} {complaint}",
        expected=result_of(server, tool),
        actual=outcome,
    )


async def expect_both_results(server: MockServer, client: Client) -> None:
    await expect_result(server, client, "first")
    await expect_result(server, client, "second")


async def expect_result_or_error(server: MockServer, client: Client, tool: str = "first") -> None:
    outcome = await ended(server, client.call(tool, {}))
    # A framework with no error flag tells the model of a failure in words.
    in_words = isinstance(outcome, CallResult) and outcome.is_error is None and BAD_NEWS.search(outcome.text)
    expect(
        refused(outcome) or in_words or is_result(server, tool, outcome),
        f"{server.script.description} The client passed off something else as the result of `{tool}`.",
        expected=f"an error, or {result_of(server, tool)}",
        actual=outcome,
    )


async def expect_usable(server: MockServer, client: Client) -> None:
    await expect_result(
        server, client, "second", "That took the whole connection with it: the next call fails."
    )
