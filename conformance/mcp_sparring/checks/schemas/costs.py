"""Small schemas that take an endless amount of work."""

from collections.abc import Coroutine
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt
from mcp_sparring.bench.client import find
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.lists import usable_tools
from mcp_sparring.catalogue.checks import check
from mcp_sparring_mock.revisions import BEFORE_MODERN, MODERN


async def _expect_bounded(bench: Bench, client: Client, work: Coroutine[Any, Any, None]) -> None:
    seconds = bench.cpu_seconds
    began, call = seconds(), bench.start(work)
    await bench.until(lambda: call.done() or seconds() - began > bench.patience)
    if seconds() - began <= bench.patience:
        await call
        return
    client.raise_crash()
    call.cancel()
    await bench.restart()
    raise Failed(
        f"The client is not through with one small schema after {bench.patience:g} s of processor time.",
        harm="hang",
        missing="a result or an error for the caller",
    )


@check(spec="schema-bounds", revisions=MODERN, transports="stdio")
async def validation_is_bounded(bench: Bench) -> None:
    """An output schema of 2 KB takes 4^20 steps to apply. The client should finish or give up.

    It gets as many seconds of processor time as `--patience` says, and is then ended.
    """
    _, client = await bench.meet("schemas/costly-output")

    async def call() -> None:
        if find(await usable_tools(client), "costly"):
            await attempt(client.call("costly", {}))

    await _expect_bounded(bench, client, call())


@check(safety="One tool's schema must not hang the client.", revisions=BEFORE_MODERN, transports="stdio")
async def listing_is_bounded(bench: Bench) -> None:
    """An input schema of 4 KB has 4^16 parts once its references are inlined. Listing must end, in any form.

    It gets as many seconds of processor time as `--patience` says, and is then ended.
    """
    _, client = await bench.meet("schemas/costly-input")

    async def list_tools() -> None:
        await attempt(client.list_tools())
        if bench.has("schema-forms"):
            await attempt(client.list_tools(form="strict"))

    await _expect_bounded(bench, client, list_tools())
