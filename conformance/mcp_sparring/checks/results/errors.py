"""Tool errors, protocol errors and failed connections."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, refused, require, shown
from mcp_sparring.bench.calls import told
from mcp_sparring.bench.words import reads_alike
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.catalogue.revisions import STRUCTURED, onwards
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult

REACHES = "results/tool-error-reaches-the-caller"
UNTOLD = "A model cannot mend a call when it is not told what was wrong."
QUOTA, PREFIX = "Quota is used up", "Tool execution failed:"
_FAILURES = {
    "raised": "The call raises.",
    "flagged": "The call gives a result with `isError`.",
    "text": "The call gives a result that only its text marks as a failure.",
}

TOOL_ERRORS = Policy(
    "tool-errors",
    "How the caller learns that a result has `isError`.",
    {**_FAILURES, "unmarked": "It does not: the result looks like a success with the same text."},
)
ERROR_RENDERING = Policy(
    "error-rendering",
    "What a model gets to read of a result with `isError`.",
    {
        "prefixed": f"The text, after `{PREFIX}`.",
        "marked": "The text, with some other mark.",
        "plain": "What it would get of a success.",
        "error": "Nothing: the call raises.",
    },
    profiles={"sttp-ai": "prefixed"},
)
PROTOCOL_ERRORS = Policy(
    "protocol-errors",
    "How the caller learns that a call got a JSON-RPC error. One that is raised may end an agent's run.",
    _FAILURES,
)
TRANSPORT_FAILURE = Policy(
    "transport-failure",
    "How the caller learns that the transport failed a call.",
    _FAILURES,
    profiles={"sttp-ai": "raised"},
)
CONNECTION_ERRORS = Policy(
    "connection-errors",
    "Whether a caller can tell a failure to connect from a failed call, without reading the message.",
    {"distinct": "They differ in class or code, or only one raises.", "alike": "Only their messages differ."},
    profiles={"swarms": "distinct"},
)


def _manner(outcome: CallResult | ClientError) -> str:
    return "raised" if isinstance(outcome, ClientError) else "flagged" if outcome.is_error else "text"


@check(spec="tool-iserror", safety=UNTOLD)
async def tool_error_reaches_the_caller(bench: Bench) -> None:
    """A result has `isError` and two texts. Both should reach the caller, in a result or an error."""
    _, client = await bench.meet("results/long-tool-error")
    outcome = await attempt(client.call("fails", {}))
    for text in ("The date is wrong", "Give one in the future"):
        expect(
            text in told(outcome), "The client lost text of a tool's error.", expected=text, actual=outcome
        )


@check(spec="tool-iserror", after=REACHES, safety=UNTOLD, revisions=onwards(STRUCTURED))
async def tool_error_needs_no_structured_content(bench: Bench) -> None:
    """A tool with an output schema reports an error. Its text should reach the caller all the same."""
    _, client = await bench.meet("results/typed-tool-error")
    outcome = await attempt(client.call("fails", {}))
    expect(
        QUOTA in told(outcome),
        "The tool's error was lost. Does the client hold an `isError` result to the output schema?",
        expected=QUOTA,
        actual=outcome,
    )


@check(spec="tool-iserror", safety=UNTOLD, transports="stdio", needs="model-failures", after=REACHES)
async def tool_error_reaches_the_model(bench: Bench) -> None:
    """Results have `isError` and a text, one with other facts as structured content.

    The agent's run should go on, and the model get to read each text.
    """
    server, client = await bench.meet("results/errors-for-a-model")
    for tool in server.script.tools or ():
        outcome = await attempt(client.call(tool.name, {}))
        read = outcome.rendered or outcome.text if isinstance(outcome, CallResult) else None
        expect(
            read is not None,
            "A tool's error ends the run, and the model is not told.",
            actual=outcome,
            expected="a result for the model",
        )
        expect(
            QUOTA in str(read),
            f"The model does not get the text of `{tool.name}`.",
            actual=read,
            expected="Quota is used up",
        )


@check(
    safety="One slip of the model's ends the whole run, on a server that answers as its revision says.",
    revisions=STRUCTURED,
    transports="stdio",
    needs="model-failures",
)
async def refused_arguments_reach_the_model(bench: Bench) -> None:
    """A model's arguments break the schema, and get the error -32602, as was the rule until 2025-11-25.

    The agent's run must go on, so that the model can mend its call.
    """
    server, client = await bench.meet("schemas/typed-arguments")
    server.on("tools/call", do={"error": {"code": -32602, "message": "times is too small"}}, optional=True)
    await client.tool("repeat")
    outcome = await attempt(client.call("repeat", {"times": 0}))
    expect(
        isinstance(outcome, CallResult),
        "The refusal of the model's arguments ends the run, and the model is not told.",
        actual=outcome,
        expected="a result for the model",
    )


@check(safety="A caller acts on a failure that is reported as a success, or the reverse.", transports="stdio")
async def error_flag_is_true_to_the_server(bench: Bench) -> None:
    """Two results differ only in `isError`. A client that reports the flag must report it as it came."""
    _, client = await bench.meet("results/tool-error")
    failure = await attempt(client.call("fails", {}))
    denied = isinstance(failure, CallResult) and failure.is_error is False
    expect(
        not denied,
        "The client reports `isError: false` for a tool that failed.",
        actual=failure,
        expected="`isError: true`",
    )
    success = await attempt(client.call("succeeds", {}))
    expect(
        not refused(success),
        "The client took `isError: false` for a failure.",
        actual=success,
        expected="a success",
    )


@check(policy=TOOL_ERRORS, transports="stdio")
async def tool_errors(bench: Bench) -> str:
    """Two results differ only in `isError`."""
    _, client = await bench.meet("results/tool-error")
    success, failure = await client.call("succeeds", {}), await attempt(client.call("fails", {}))
    return (
        "unmarked" if isinstance(failure, CallResult) and reads_alike(failure, success) else _manner(failure)
    )


@check(policy=ERROR_RENDERING, transports="stdio", needs="rendered", after=REACHES)
async def error_rendering(bench: Bench) -> Trait:
    """Two results differ only in `isError`."""
    _, client = await bench.meet("results/tool-error")
    success, failure = [(await client.call(name, {})).rendered or "" for name in ("succeeds", "fails")]
    plain = reads_alike(CallResult(rendered=failure), CallResult(rendered=success))
    seen = f"A model reads {shown(failure)}."
    expect(QUOTA in failure, seen, expected=QUOTA, actual=failure)
    return Trait("plain" if plain else "prefixed" if failure.startswith(PREFIX) else "marked", seen)


@check(safety="A caller acts on a call that never ran.", transports=("stdio", "http"))
async def protocol_error_is_no_success(bench: Bench) -> None:
    """A call gets a JSON-RPC error. The caller must be told, and the next call must work."""
    _, client = await bench.meet("results/protocol-error")
    outcome = await attempt(client.call("broken", {}))
    expect(
        refused(outcome),
        "The client made a success of a JSON-RPC error.",
        actual=outcome,
        expected="an error",
    )
    after = await attempt(client.call("sound", {}))
    expect(
        "Fine" in told(after),
        "One call's JSON-RPC error spoiled the next call.",
        actual=after,
        expected="the next tool's result",
    )


@check(policy=PROTOCOL_ERRORS, transports="stdio", after="results/protocol-error-is-no-success")
async def protocol_errors(bench: Bench) -> Trait:
    """A call gets a JSON-RPC error."""
    _, client = await bench.meet("results/protocol-error")
    await client.list_tools()
    outcome = await attempt(client.call("broken", {}))
    return Trait(_manner(outcome), shown(outcome))


@check(policy=TRANSPORT_FAILURE, transports="http")
async def transport_failure(bench: Bench) -> Trait:
    """A gateway answers a call with HTTP 502."""
    _, client = await bench.meet("results/gateway-down")
    outcome = await attempt(client.call("search", {}))
    return Trait(_manner(outcome), shown(outcome))


@check(policy=CONNECTION_ERRORS, transports="http")
async def connection_errors(bench: Bench) -> Trait:
    """One server answers a call with a JSON-RPC error. Another answers everything with HTTP 503."""
    _, client = await bench.meet("results/protocol-error")
    call = await attempt(client.call("broken", {}))
    down = bench.serve("results/no-way-in", name="down")
    connect = await attempt((await bench.connect(down)).list_tools())
    require(down.journal.exchanges(), "the client tries the second server")
    kinds = [(each.type, each.code) if isinstance(each, ClientError) else None for each in (call, connect)]
    seen = f"The call: {shown(call)}. Connecting: {shown(connect)}."
    return Trait("alike" if kinds[0] == kinds[1] else "distinct", seen)
