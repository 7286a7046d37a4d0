"""A server's requests for a model's completion."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.asking import ANSWERS, DECLARED, INVALID_PARAMS, ask, capability, decline
from mcp_sparring.bench.assertions import expect
from mcp_sparring.bench.client import Handlers
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import ALWAYS
from mcp_sparring.clients.messages import Json


def _model_without_tools(bench: Bench) -> Handlers:
    """A caller that has declared no tools for sampling refuses a request in which it sees some."""

    def sample(request: Json) -> Json:
        if request.get("tools") or request.get("toolChoice"):
            bench.left_to_caller("refusing tools in a sampling request")
            raise ValueError("This model has no tools.")
        return ANSWERS["sampling"]

    return {"sampling": sample}


@check(spec="samp-tools", needs="sampling", after=DECLARED)
async def undeclared_sampling_tools_are_refused(bench: Bench) -> None:
    """Sampling requests have `tools` or `toolChoice`. Without `sampling.tools`, the server must get an error.

    The client may refuse them itself, or show them to its caller, who then does.
    """
    server, client = await bench.meet("features/sampling-with-tools", handlers=_model_without_tools(bench))
    if "tools" in (await capability(bench, server, client, "sampling") or {}):
        bench.skip("The client declares `sampling.tools`.")
    for field in ("tools", "toolChoice"):
        answer = await ask(bench, server, client, f"with-{field}")
        expect(
            answer.result is None,
            f"The client has not declared `sampling.tools`, and served a request with `{field}` "
            "without showing that to its caller.",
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
    expect(
        answer.result is None,
        "The user refused, but the server got a result.",
        entry=answer.entry,
        expected="an error",
    )


@check(
    spec="samp-errors", needs="sampling", after=(DECLARED, "features/undeclared-sampling-tools-are-refused")
)
async def bad_sampling_history_is_refused(bench: Bench) -> None:
    """A tool use has no result, or one that is mixed with text. The client should answer -32602.

    Any error passes from a client that has not declared `sampling.tools`.
    """
    server, client = await bench.meet("features/sampling-bad-history", handlers=_model_without_tools(bench))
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


@check(spec="samp-max-tokens", transports="stdio", needs="sampling", after=DECLARED)
async def max_tokens_reaches_the_model(bench: Bench) -> None:
    """A sampling request allows 20 tokens. The handler stands for the model, and must get no more."""
    server, client = await bench.meet("features/questions", handlers={"sampling": ANSWERS["sampling"]})
    await ask(bench, server, client, "sampling")
    if not (heard := client.events("sampling")):
        bench.skip("The client did not ask its model.")
    limit = heard[-1].get("maxTokens")
    bounded = isinstance(limit, int | float) and limit <= 20
    expect(bounded, "The model is not held to `maxTokens`.", expected="at most 20", actual=limit)
