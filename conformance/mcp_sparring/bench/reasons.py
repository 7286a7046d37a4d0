"""Whether a failure tells its caller why."""

import re
from collections.abc import Mapping
from itertools import combinations

from mcp_sparring.bench.assertions import expect, shown
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.calls import told
from mcp_sparring.bench.client import Client
from mcp_sparring.bench.lists import offered_only
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult

Failure = CallResult | ClientError
#: A port, or the address of an object.
_INCIDENTAL = re.compile(r"(?<=127\.0\.0\.1):\d+|0x[0-9a-f]+")


async def failure_of(bench: Bench, client: Client, tool: str) -> Failure:
    """The error of connecting, listing or calling, or the errors behind what a model is told."""
    try:
        if not offered_only(await client.list_tools()):
            bench.skip("The client leaves the server out, and raises no error.")
        result = await client.call(tool, {})
    except ClientError as error:
        return error
    if not result.causes:
        bench.skip("The client gives its caller no error, only a result.")
    return result


def reason_in(failure: Failure) -> str:
    """All that a caller can read of it."""
    if isinstance(failure, CallResult):
        return told(failure)
    return f"{failure} {failure.code} {failure.causes} {failure.details}"


def needs_details(bench: Bench, failure: Failure) -> None:
    if isinstance(failure, ClientError) and failure.details is None:
        bench.skip("The error's text does not tell, and the adapter reports no `details`.")


def expect_told_apart(bench: Bench, failures: Mapping[str, Failure]) -> None:
    """The client may word each as it likes, but no two may be the same error."""
    for (one, first), (other, second) in combinations(failures.items(), 2):
        if alike := _INCIDENTAL.sub("", reason_in(first)) == _INCIDENTAL.sub("", reason_in(second)):
            needs_details(bench, first)
        expect(
            not alike,
            f"The caller gets the very same error for {one} and for {other}: {shown(first)}",
            expected="errors that differ in their text, class, cause or a field",
        )
