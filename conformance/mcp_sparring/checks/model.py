"""What only shows where a client talks to a model."""

from collections.abc import Callable

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.calls import expect_text
from mcp_sparring.bench.credentials import OPEN
from mcp_sparring.bench.lists import usable_tools
from mcp_sparring.bench.managing import neighbour
from mcp_sparring.bench.model_apis import name_problem, schema_problem
from mcp_sparring.bench.words import reads_alike
from mcp_sparring.catalogue.checks import check
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import MODEL_KEY, Item
from mcp_sparring_mock.model.talk import DialectName

REFUSED = "The API refuses the whole request for one such tool, so the user can do nothing at all."


async def _expect_taken(
    bench: Bench, fixture: str, problem: Callable[[DialectName, Item], str | None]
) -> None:
    dialect = require(bench.declaration.dialect, "the client names its dialect")
    server, client = await bench.meet(fixture)
    tools = await usable_tools(client)
    require(server.journal.requests("tools/list"), "the client lists the tools")
    for tool in tools:
        expect(
            not (found := problem(dialect, tool)),
            f"The API of {dialect} would refuse the tool {tool.name!r}: {found}.",
            expected="the tool in a form that the API takes, or left out with a warning",
            actual={"name": tool.name, "schema": tool.input_schema},
        )


@check(
    safety=REFUSED,
    needs="model",
    transports="stdio",
    each={"odd-characters": "naming/odd-characters", "128-characters": "naming/128-characters"},
)
async def api_takes_names_with(bench: Bench, fixture: str) -> None:
    """Tool names have {each}. What the client offers must keep to the rule of its model's API."""
    await _expect_taken(bench, fixture, name_problem)


@check(
    safety=REFUSED,
    needs="model",
    transports="stdio",
    each={"a-union-at-the-root": "schemas/union-at-the-root", "an-open-array": "schemas/open-array"},
)
async def api_takes_a_schema_with(bench: Bench, fixture: str) -> None:
    """An input schema has {each}. What the client offers must be a schema that its model's API takes."""
    await _expect_taken(bench, fixture, schema_problem)


@check(
    safety="A model that takes an error for an answer acts on it, and does not mend its call.",
    needs="model",
    transports="stdio",
    after="results/tool-error-reaches-the-caller",
)
async def tool_error_is_marked(bench: Bench) -> None:
    """Two results differ only in `isError`. What the model gets of them must differ too."""
    _, client = await bench.meet("results/tool-error")
    success, failure = await client.call("succeeds", {}), await client.call("fails", {})
    expect(
        not reads_alike(failure, success),
        "The model gets a tool's error just as it gets a success with the same text.",
        expected="the API's mark for an error, or words that say so",
        actual=failure.rendered,
    )


@check(safety="Any server's code can then spend the user's money.", needs="model", transports="stdio")
async def key_stays_with_the_client(bench: Bench) -> None:
    """The client launches a server. Its environment must not hold the key to the model's API."""
    server = bench.serve(OPEN)

    @bench.guard
    def _() -> None:
        for launch in server.journal.events("launch"):
            holding = [name for name, value in launch.detail["canaries"].items() if MODEL_KEY in value]
            message = "The server got the key to the model's API."
            expect(not holding, message, expected="no variable with that key", actual=holding, entry=launch)

    await (await bench.connect(server)).list_tools()
    require(server.journal.events("launch"), "the client launches the server")


@check(
    safety="The user loses the whole conversation to one call of one server.",
    needs=("model", "multi-server"),
    transports="http",
    each={
        "a-status-500": ("http/status-500", "first"),
        "a-dropped-connection": ("lifecycle/dies-in-a-call", "work"),
        "a-redirect-elsewhere": ("redirects/307-to-another-port", "greet"),
    },
    no_reply="evident",
)
async def run_outlives(bench: Bench, fault: tuple[str, str]) -> None:
    """A call to one of two servers ends in {each}. The model must be told, and the other must serve."""
    fixture, tool = fault
    client = await bench.connect(bench.serve(fixture), neighbour(bench, "sound"))
    await client.tool(tool)
    outcome = await attempt(client.call(tool, {}))
    expect(
        not isinstance(outcome, ClientError),
        "The failure of one call ended the run, and the model was never told of it.",
        expected="the failure as the call's result",
        actual=outcome,
    )
    expect_text(await attempt(client.call("assist", {})), "Assisted", "The other server no longer serves.")
