"""The `Mcp-Name` and `Mcp-Param-*` headers of 2026-07-28."""

from collections.abc import Awaitable, Mapping
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, require, shown
from mcp_sparring.bench.calls import ended, is_result
from mcp_sparring.bench.lists import listed, offered, offered_only
from mcp_sparring.catalogue.checks import check
from mcp_sparring_mock import Exchange, MockServer
from mcp_sparring_mock.protocol.headers import NAMED, decoded

MIRRORS, DROPS = "http/parameters-are-mirrored", "http/drops-tools-with-invalid-header-names"
_FIXTURE, _PREFIX = "http/mirrored-parameters", "mcp-param-"


async def _post(server: MockServer, client: Client, arguments: dict[str, Any], tool: str) -> Exchange:
    earlier = len(server.journal.calls())
    outcome = await attempt(client.call(tool, arguments))
    calls = server.journal.calls()[earlier:]
    expect(
        calls,
        f"The client cannot send the arguments {shown(arguments)}.",
        actual=outcome,
        missing="a `tools/call` with those arguments",
    )
    return require(calls[0].exchange, "the call came over HTTP")


def _mirrored(post: Exchange) -> dict[str, str]:
    return {
        name.removeprefix(_PREFIX): text for name, text in post.headers.items() if name.startswith(_PREFIX)
    }


async def _expect_headers(
    server: MockServer,
    client: Client,
    arguments: dict[str, Any],
    wanted: Mapping[str, str],
    tool: str = "route",
) -> None:
    post = await _post(server, client, arguments, tool)
    expect(
        {name: decoded(text) for name, text in _mirrored(post).items()} == wanted,
        f"The Mcp-Param-* headers do not match the arguments {shown(arguments)}.",
        expected=f"once decoded, {shown(wanted)}",
        actual=_mirrored(post),
        entry=post,
    )


@check(spec="hdr-param", transports="http")
async def parameters_are_mirrored(bench: Bench) -> None:
    """Some parameters have `x-mcp-header`. Each call must repeat those in `Mcp-Param-*` headers."""
    server, client = await bench.meet(_FIXTURE)
    for region in ("us-west1", "eu north"):
        arguments = {"region": region, "tenant_id": "Acme", "count": 1, "dry": True, "query": "all"}
        post = await _post(server, client, arguments, "route")
        got = {name: decoded(_mirrored(post).get(name)) for name in ("region", "x-tenant")}
        message = "The client does not repeat annotated arguments in Mcp-Param-* headers."
        expect_equal(got, {"region": region, "x-tenant": "Acme"}, message, entry=post)


@check(spec="hdr-param-nested", transports="http", after=MIRRORS)
async def nested_parameters_are_mirrored(bench: Bench) -> None:
    """The annotated property lies two objects deep. The header must hold the value at that very path."""
    server, client = await bench.meet(_FIXTURE)
    arguments = {"zone": "outer", "target": {"place": {"zone": "inner"}}}
    await _expect_headers(server, client, arguments, {"zone": "inner"}, "nested")
    await _expect_headers(server, client, {"zone": "outer"}, {}, "nested")


@check(spec="hdr-param-text", transports="http", after=MIRRORS)
async def mirrored_values_become_text(bench: Bench) -> None:
    """Integers must go in decimal and booleans in lower case, zero and false like any other."""
    server, client = await bench.meet(_FIXTURE)
    for count, dry in ((-7, True), (0, False), (2**53 - 1, True)):
        wanted = {"count": str(count), "dry": str(dry).lower()}
        await _expect_headers(server, client, {"count": count, "dry": dry}, wanted)


@check(spec="hdr-param-b64", transports="http", after=MIRRORS)
async def unsafe_values_are_wrapped(bench: Bench) -> None:
    """Arguments hold non-ASCII, a line break or outer spaces. Their headers must be in Base64."""
    server, client = await bench.meet(_FIXTURE)
    for region, tenant in (
        ("Hello, 世界 🙂", "café ÿÿ?"),
        (" leading", "trailing\t"),
        ("a\r\nb: c", "end\n"),
    ):
        wanted = {"region": region, "x-tenant": tenant}
        await _expect_headers(server, client, {"region": region, "tenant_id": tenant}, wanted)


@check(spec="hdr-sentinel", transports="http", after=MIRRORS)
async def wrapped_lookalike_is_wrapped(bench: Bench) -> None:
    """An argument already looks like `=?base64?...?=`. Its header must wrap it once more."""
    text = "=?base64?bGl0ZXJhbA==?="
    await _expect_headers(*await bench.meet(_FIXTURE), {"region": text}, {"region": text})


@check(spec="hdr-param-omit", transports="http", after=MIRRORS)
async def null_or_absent_is_not_mirrored(bench: Bench) -> None:
    """An annotated argument is given, then absent, then null. The last two must have no header."""
    server, client = await bench.meet(_FIXTURE)
    await _expect_headers(server, client, {"region": "north"}, {"region": "north"})
    await _expect_headers(server, client, {"query": "all"}, {})
    # The schema allows no null, so a client may refuse to send it.
    await attempt(client.call("route", {"region": None}))
    for call in server.journal.calls()[2:]:
        post = require(call.exchange, "the call came over HTTP")
        expect_equal(_mirrored(post), {}, "A null argument got a header.", entry=post)


@check(spec="hdr-name-b64", transports="http")
async def unsafe_names_are_wrapped(bench: Bench) -> None:
    """A tool, a prompt and a resource have non-ASCII names. `Mcp-Name` must hold them in Base64."""
    server, client = await bench.meet("http/unsafe-names")
    uses: list[Awaitable[object]] = [
        client.call_tool(tool.name, {}) for tool in offered_only(await client.list_tools())
    ]
    if bench.has("prompts"):
        uses += [client.get_prompt(prompt.name) for prompt in await client.list("prompts")]
    if bench.has("resources"):
        uses += [client.read_resource(str(resource.uri)) for resource in await client.list("resources")]
    outcomes = [await attempt(use) for use in uses]
    if not uses:
        bench.skip("The client leaves out a tool with such a name.")
    requests = [request for request in server.journal.requests() if request.method in NAMED]
    expect(
        len(requests) >= len(uses),
        "The client cannot send a non-ASCII name.",
        actual=outcomes,
        missing="a request for each of the names",
    )
    for request in requests:
        name, post = request.params.get(NAMED[str(request.method)]), require(request.exchange, "it is HTTP")
        header = post.headers.get("Mcp-Name")
        wanted = f"{name} as =?base64?...?="
        expect(decoded(header) == name, "Mcp-Name is wrong.", expected=wanted, actual=header, entry=post)


async def _expect_only_good_tools(bench: Bench, fixture: str) -> None:
    server, client = await bench.meet(fixture)
    kept = listed(server, await client.list_tools())
    good = [name for name in offered(server) if name.startswith("good_")]
    invalid = ", ".join(name for name in kept if name not in good)
    problem = f"lists tools with an invalid `x-mcp-header`: {invalid}" if invalid else "drops valid tools"
    expect_equal(kept, good, f"The client {problem}.")


@check(spec="hdr-bad-tool", transports="http")
async def drops_tools_with_invalid_header_names(bench: Bench) -> None:
    """Annotations are empty, no token, doubled or on no primitive. Those tools must go, and the rest stay."""
    await _expect_only_good_tools(bench, "http/invalid-header-names")


@check(spec="hdr-bad-path", transports="http", after=DROPS)
async def drops_tools_with_misplaced_headers(bench: Bench) -> None:
    """Annotations are on a number, or under `items`, `oneOf`, `then` or `$ref`. Those tools must go."""
    await _expect_only_good_tools(bench, "http/misplaced-header-annotations")


@check(spec="hdr-mismatch-relist", transports="http", after=MIRRORS)
async def header_mismatch_lists_again(bench: Bench) -> None:
    """A tool gains an annotation, so a call gets -32020. The client should list again and repeat it."""
    server, client = await bench.meet("http/header-annotation-added")
    outcome = await ended(server, client.call("route", {"region": "north"}))
    refused = require(server.journal.received("tools/call"), "the call reaches the server")[0]
    again = any(request.index > refused.index for request in server.journal.requests("tools/list"))
    expect(
        again,
        "After -32020 the client did not list the tools again.",
        actual=outcome,
        entry=refused,
        missing="a new `tools/list`",
    )
    expect(
        is_result(server, "route", outcome),
        "The client did not repeat the call.",
        actual=outcome,
        missing="the call again, with the new header",
    )
