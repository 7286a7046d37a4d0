"""Tables of what real servers say of themselves and their tools, and of their notifications."""

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.asking import handlers
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused
from mcp_sparring.bench.calls import expect_greeting, expect_result_or_error, expect_text, told
from mcp_sparring.bench.lists import usable_tools
from mcp_sparring.bench.variants import expect_every_variant
from mcp_sparring.bench.waits import pending_call
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import STRUCTURED
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN
from mcp_sparring_mock.script.offers import Tool

UNUSABLE = "A legal server cannot be used."
SLIPS = Policy(
    "server-slips",
    "What becomes of a reply with a common slip: null for an optional field, no `content`, "
    "or an array as structured content.",
    {
        "tolerated": "The call gives its result.",
        "refused": "Listing or calling fails, or the tool is left out.",
    },
)
#: Each detail of `messages/tool-details`, and the word that only it holds.
_DETAILS = {
    "title": "Alpha",
    "annotations": "Bravo",
    "output": "Charlie",
    "icons": "Delta",
    "meta": "Foxtrot",
}
TOOL_DETAILS = Policy(
    "tool-details",
    "Which of a tool's title, annotations, output schema, icons and `_meta` the caller gets.",
    {"all": "All of them.", "none": "None of them.", "title+meta": "These two, and likewise for any others."},
    pattern=r"({0})(\+({0}))*".format("|".join(_DETAILS)),
)


async def _call(_: MockServer, client: Client, tool: Tool) -> None:
    expect_text(await client.call(tool.name, {}), tool.result, "The call did not give its result.")


@check(safety=UNUSABLE, each=("bare", "full", "extended"), transports="stdio")
async def takes_introduction(bench: Bench, kind: str) -> None:
    """What the server says of itself and its capabilities is {each}. The client must list and call."""
    await expect_greeting(*await bench.meet(f"messages/introduction-{kind}"))


@check(safety=UNUSABLE, transports="stdio")
async def takes_legal_tools(bench: Bench) -> None:
    """Tools have empty, full and unknown annotations, icons and `_meta`. Each must be listed, and work."""
    await expect_every_variant(bench, "messages/legal-tools", _call)


@check(safety=UNUSABLE, transports="stdio")
async def takes_empty_lists(bench: Bench) -> None:
    """The server offers nothing, though it has the capabilities. Each list must be empty, and no error."""
    _, client = await bench.meet("messages/empty-lists")
    for key in ("tools", *filter(bench.has, ("prompts", "resources"))):
        listed = await attempt(client.list(key))
        expect(
            not refused(listed),
            f"The client made a failure of an empty list of {key}.",
            actual=listed,
            expected="an empty list",
        )


@check(policy=TOOL_DETAILS, since=STRUCTURED, transports="stdio")
async def tool_details(bench: Bench) -> str:
    """A tool has a title, annotations, an output schema, an icon and `_meta`."""
    _, client = await bench.meet("messages/tool-details")
    listed = (await client.tool("report")).model_dump_json()
    kept = [detail for detail, word in _DETAILS.items() if word in listed]
    return "all" if len(kept) == len(_DETAILS) else "+".join(kept) or "none"


@check(safety=UNUSABLE, revisions=BEFORE_MODERN)
async def takes_legal_logs(bench: Bench) -> None:
    """During calls the server logs at many levels, with any JSON as `data`. Each must give its result."""
    await expect_every_variant(bench, "messages/legal-logs", _call)


@check(safety=UNUSABLE, revisions=BEFORE_MODERN, after="handshake/answers-ping")
async def takes_legal_notices(bench: Bench) -> None:
    """During calls come pings and changes of lists, with no `params`, empty ones or only `_meta`.

    Each call must give its result.
    """
    await expect_every_variant(bench, "messages/legal-notices", _call)


@check(
    safety="One bad message of the server's must not crash the client, or leave a call waiting.",
    each=("requests", "questions", "notifications"),
    revisions=BEFORE_MODERN,
)
async def survives_malformed(bench: Bench, kind: str) -> None:
    """During calls come {each} in which a part that they need is absent or null.

    Each call must give its result or an error, and the next call must work.
    """

    async def use(server: MockServer, client: Client, tool: Tool) -> None:
        await expect_result_or_error(server, client, tool.name)
        expect_text(await attempt(client.call("sound", {})), "Fine", "That took the connection with it.")

    await expect_every_variant(
        bench, f"messages/malformed-{kind}", use, beside=["sound"], handlers=handlers(bench)
    )


@check(
    safety="Progress that is lost or altered misleads the user.",
    transports="stdio",
    needs="progress",
    after="cancellation/progress-reaches-its-own-caller",
)
async def takes_legal_progress(bench: Bench) -> None:
    """Each call gets one report of progress: zero, a fraction, billions, or with no total.

    The caller must hear the number as it came.
    """

    async def use(server: MockServer, client: Client, tool: Tool) -> None:
        def heard() -> list[float]:
            return [event["progress"] for event in client.events("progress") if event["call"] == tool.name]

        call, request = await pending_call(bench, server, client, tool.name, progress=tool.name)
        if "progressToken" not in request.meta:
            bench.skip("The client asks for no progress.")
        await bench.until(lambda: heard() or call.done())
        server.gate(tool.name).open()
        expect_text(await call, tool.result, "The call did not give its result.")
        sent = [each for each in server.journal.sent() if each.method == "notifications/progress"][-1]
        expect_equal(heard()[:1], [sent.params["progress"]], "The caller did not hear it.", entry=sent)

    await expect_every_variant(bench, "messages/legal-progress", use)


async def _slip(bench: Bench, kind: str) -> str:
    _, client = await bench.meet(f"messages/{kind}")
    if not await usable_tools(client):
        return "refused"
    outcome = await attempt(client.call("greet", {}))
    if refused(outcome):
        return "refused"
    expect(
        "Hello" in told(outcome),
        "The client reports a success, and lost the result.",
        actual=outcome,
        expected="the tool's text, or an error",
        harm="wrong-result",
    )
    return "tolerated"


@check(
    policy=SLIPS,
    each=("null-cursor", "null-tool-fields", "null-result-fields", "no-content"),
    transports="stdio",
)
async def slip(bench: Bench, kind: str) -> str:
    """A server breaks the schema in a way that real ones often do: {each}."""
    return await _slip(bench, kind)


@check(policy=SLIPS, transports="stdio", since=STRUCTURED, revisions=BEFORE_MODERN)
async def slip_array_as_structured_content(bench: Bench) -> str:
    """Structured content is an array, in a revision that allows only an object."""
    return await _slip(bench, "array-as-structured-content")
