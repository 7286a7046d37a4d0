"""Structured content and `_meta`."""

from typing import Any

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused
from mcp_sparring.bench.calls import told
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.catalogue.revisions import STRUCTURED
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.comparing import contains
from mcp_sparring_mock.revisions import MODERN

STRUCTURED_CONTENT = Policy(
    "structured-content",
    "What the caller gets of a result whose text and structured content differ.",
    {"both": "Both.", "text": "The text alone.", "structured": "The structured content alone."},
)
RESULT_META = Policy(
    "result-meta",
    "Whether the caller gets a result's `_meta`.",
    {"kept": "It does.", "dropped": "It does not."},
)
OBJECT_KEYS = Policy(
    "object-keys",
    "What becomes of structured content with the keys `__proto__` and `constructor`.",
    {"kept": "The caller gets them.", "dropped": "The caller gets the rest.", "refused": "The call fails."},
)
DIRECT_RESULT = Policy(
    "direct-result",
    "What a direct call, by the server's and the tool's own names, gives of a result.",
    {
        "whole": "Its blocks, `isError`, structured content and `_meta`, as they came.",
        "partial": "Some of that is lost or changed.",
        "error": "The call raises, because the result has `isError`.",
    },
    profiles={"dexto": "whole"},
)


def _expect_unchanged(result: CallResult, sent: Any) -> None:
    if "structured_content" in result.model_fields_set:
        expect_equal(result.structured_content, sent, "The client changed the structured content.")


def _sent(server: MockServer) -> dict[str, Any]:
    """The result of the last call."""
    calls = server.journal.calls()
    expect(calls, "The client gave a result without calling the server.", missing="a `tools/call`")
    return calls[-1].reply.result if calls[-1].reply else {}


@check(safety="The tool's whole answer is lost or altered.", since=STRUCTURED, transports="stdio")
async def keeps_lone_structured_content(bench: Bench) -> None:
    """A result has no blocks, and structured content with nulls, empty values and odd keys.

    The caller must get it: as text, or unchanged.
    """
    server, client = await bench.meet("results/structured-only")
    result = await client.call("report", {})
    expect(
        "Bergen" in told(result),
        "The client dropped the structured content.",
        actual=result,
        expected="the structured content, as data or as text",
    )
    _expect_unchanged(result, _sent(server)["structuredContent"])


@check(
    safety="A model takes a full answer for an empty one.",
    since=STRUCTURED,
    transports="stdio",
    needs="rendered",
    after="results/keeps-lone-structured-content",
)
async def lone_structured_content_reaches_the_model(bench: Bench) -> None:
    """A result has structured content and no blocks. What a model gets to read must hold that content."""
    _, client = await bench.meet("results/structured-only")
    result = await client.call("report", {})
    expect(
        "Bergen" in f"{result.rendered} {result.text}",
        "The caller gets the structured content, and the model gets nothing of it.",
        actual=result,
        expected="the structured content, as text",
    )


@check(safety="A legal result is refused or altered.", revisions=MODERN, transports="stdio")
async def structured_content_may_be_any_value(bench: Bench) -> None:
    """Structured content is an array, a string, 0, false and null. The client must take each as it is."""
    server, client = await bench.meet("results/structured-values")
    for tool in server.script.tools or ():
        outcome = await attempt(client.call(tool.name, {}))
        expect(
            not refused(outcome),
            f"The client refused the structured content of {tool.name}.",
            actual=outcome,
            expected="a success",
        )
        if not isinstance(outcome, ClientError):
            _expect_unchanged(outcome, tool.result["structuredContent"])


@check(policy=STRUCTURED_CONTENT, since=STRUCTURED, transports="stdio")
async def structured_content(bench: Bench) -> str:
    """A result has a summary as its text, and other facts as its structured content."""
    _, client = await bench.meet("results/annotated")
    result = told(await client.call("summary", {}))
    values = {(True, True): "both", (True, False): "text", (False, True): "structured"}
    return values.get(("A summary" in result, "Bergen" in result), "other")


@check(policy=RESULT_META, since=STRUCTURED, transports="stdio")
async def result_meta(bench: Bench) -> str:
    """A result has a key of the server's own in `_meta`."""
    _, client = await bench.meet("results/annotated")
    return (
        "kept"
        if contains((await client.call("summary", {})).meta, {"example.com/trace": "abc"})
        else "dropped"
    )


@check(policy=OBJECT_KEYS, since=STRUCTURED, transports="http")
async def object_keys(bench: Bench) -> str:
    """Structured content has the keys `__proto__` and `constructor`."""
    _, client = await bench.meet("results/object-keys")
    await client.list_tools()
    outcome = await attempt(client.call("report", {}))
    return "refused" if refused(outcome) else "kept" if "Bergen" in told(outcome) else "dropped"


@check(policy=DIRECT_RESULT, since=STRUCTURED, transports="stdio", needs="direct-call")
async def direct_result(bench: Bench) -> Trait | str:
    """A result has `isError`, structured content, `_meta` and a block with annotations."""
    server, client = await bench.meet("results/annotated")
    got = (await client.call_tool("report", {}, server=server.name)).model_dump(by_alias=True)
    sent = (server.script.tools or [])[0].result
    lost = [key for key in sent if not contains(got[key], sent[key])]
    return Trait("partial", f"The client lost or changed {', '.join(lost)}.") if lost else "whole"
