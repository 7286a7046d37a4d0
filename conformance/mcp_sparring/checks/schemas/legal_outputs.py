"""Tables of legal output schemas, each with a result that fits."""

from collections.abc import Iterator
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import expect, expect_equal, same, shown
from mcp_sparring.bench.calls import told
from mcp_sparring.bench.variants import expect_every_variant, expect_success, leaves
from mcp_sparring.catalogue.checks import check
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN
from mcp_sparring_mock.script.offers import Tool

LOST = "A result that fits its schema is refused or lost."
OUTPUTS = (
    *("of-pydantic", "of-zod", "of-openapi", "with-recursion", "with-patterns", "with-open-objects"),
    *("with-odd-keywords", "with-encoded-data", "with-nothing"),
    *("with-unions", "with-conditions", "with-shared-names"),
)
#: What a client makes of these does not depend on the revision, so one is enough.
KEYWORDS = (
    *("tuples", "unique-items", "bounds", "defaults", "literals", "no-type", "further-keys", "composition"),
    *("escaped-references", "indirect-references", "a-reference-as-root", "a-wrapper", "fractional-bounds"),
    "mutual-recursion",
)


def _plain(value: Any) -> list[Any]:
    """The leaves that are spelled alike in any type. A date or an address may be written anew."""
    return [
        leaf
        for leaf in leaves(value)
        if isinstance(leaf, int | float) or (isinstance(leaf, str) and leaf.isalpha())
    ]


def _lists(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, list):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _lists(each)


def _expect_typed(typed: Any, sent: Any) -> None:
    """A typed value may name its fields anew and fill in defaults, so only its values are compared."""
    expect(typed is not None, "The caller got no typed value.", expected=shown(sent))
    kept = [*leaves(typed)]
    for leaf in _plain(sent):
        place = next((number for number, each in enumerate(kept) if same(leaf, each)), -1)
        expect(place >= 0, f"The typed value lacks {shown(leaf)}.", expected=shown(sent), actual=typed)
        del kept[place]
    for row in (row for row in _lists(sent) if same(row, _plain(row))):
        ordered = any(same(row, each) for each in _lists(typed))
        expect(ordered, f"The typed value has changed {shown(row)}.", expected=shown(sent), actual=typed)


async def _take(_: MockServer, client: Client, tool: Tool) -> None:
    result, sent = await expect_success(client, tool.name), tool.result.get("structuredContent", tool.result)
    if "structured_content" in result.model_fields_set:
        expect_equal(result.structured_content, sent, "The structured content changed.")
    elif sent is tool.result:
        # The server has sent it as text too.
        lost = [word for word in _plain(sent) if isinstance(word, str) and word not in told(result)]
        expect(not lost, f"The caller did not get {shown(lost)}.", expected=shown(sent), actual=result)
    if "typed" in result.model_fields_set:
        _expect_typed(result.typed, sent)


@check(safety=LOST, each=OUTPUTS, transports="stdio")
async def takes_outputs(bench: Bench, table: str) -> None:
    """Tools have output schemas as real servers write them ({each}), and results that fit.

    Each must be a success. Neither its structured content nor a typed value made of it may lack anything.
    """
    await expect_every_variant(bench, f"schemas/outputs-{table}", _take)


@check(safety=LOST, each=KEYWORDS, revisions=BEFORE_MODERN, transports="stdio")
async def takes_outputs_with(bench: Bench, table: str) -> None:
    """Tools have output schemas with {each}, and results that fit.

    Each must be a success. Neither its structured content nor a typed value made of it may lack anything.
    """
    await expect_every_variant(bench, f"schemas/outputs-with-{table}", _take)
