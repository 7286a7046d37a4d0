"""A server's requests for a model's completion."""

from mcp_sparring.bench import Bench
from mcp_sparring.catalogue.checks import check
from mcp_sparring.checks.features.asking import ALWAYS, ANSWERS, DECLARED, ask, capability, decline
from mcp_sparring.checks.features.elicitation import INVALID_PARAMS
from mcp_sparring.findings import expect

SAMPLES = {"sampling": ANSWERS["sampling"]}


@check(spec="samp-tools", needs="sampling", after=DECLARED)
async def undeclared_sampling_tools_are_refused(bench: Bench) -> None:
    """Sampling requests have `tools` or `toolChoice`. Without `sampling.tools`, the client must refuse."""
    server, client = await bench.meet("features/sampling-with-tools", handlers=SAMPLES)
    if "tools" in (await capability(bench, server, client, "sampling") or {}):
        bench.skip("The client declares `sampling.tools`.")
    for field in ("tools", "toolChoice"):
        answer = await ask(bench, server, client, f"with-{field}")
        expect(
            answer.result is None,
            f"The client has not declared `sampling.tools`, but served a request with `{field}`.",
            expected="an error",
            entry=answer.entry,
        )


@check(spec="samp-errors", since=ALWAYS, needs="sampling", after=DECLARED)
async def refused_sampling_is_an_error(bench: Bench) -> None:
    """The sampling handler fails, as when the user says no. The server should get an error.

    Any code passes, because it is the caller who knows that -1 is meant.
    """
    server, client = await bench.meet("features/questions", handlers={"sampling": decline})
    answer = await ask(bench, server, client, "sampling")
    expect(answer.result is None, "The user refused, but the server got a result.", entry=answer.entry)


@check(spec="samp-errors", needs="sampling", after=DECLARED)
async def bad_sampling_history_is_refused(bench: Bench) -> None:
    """A tool use has no result, or one that is mixed with text. The client should answer -32602.

    Any error passes from a client that has not declared `sampling.tools`.
    """
    server, client = await bench.meet("features/sampling-bad-history", handlers=SAMPLES)
    has_tools = "tools" in (await capability(bench, server, client, "sampling") or {})
    for fault in ("missing", "mixed"):
        answer = await ask(bench, server, client, fault)
        expect(
            answer.code == INVALID_PARAMS if has_tools else answer.result is None,
            f"The client did not refuse a history with a {fault} tool result.",
            expected="the error -32602",
            actual=answer.seen,
            entry=answer.entry,
        )
