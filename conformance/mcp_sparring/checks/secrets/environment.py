"""The environment that a stdio server gets."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import expect, expect_equal, require
from mcp_sparring.bench.credentials import OPEN
from mcp_sparring.bench.managing import ONE_CASE
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.clients.workspace import CANARY_VARIABLE
from mcp_sparring_mock import Event, MockServer

GIVEN = {"API_KEY": "canary-for-this-server"}
#: The journal has the values that hold "canary".
ODD = {
    "WITH_SPACES": "canary with  spaces",
    "WITH_MARKS": "canary=\"a\";'b'|c&d\\e",
    "with_text": "canary-é世界\nend",
}

INHERITED = Policy(
    "child-environment",
    "Whether a stdio server gets variables of the client's environment that nobody configured for it.",
    {"chosen": "Only some, such as PATH.", "inherited": "It gets them all, secrets included."},
)
CONFIGURED = Policy(
    "configured-environment",
    "What a server's configured variables do to those that it gets by default.",
    {"added": "It still has PATH.", "replace": "It has no PATH."},
)


def _launches(server: MockServer) -> list[Event]:
    return require(server.journal.events("launch"), "the client launches the server")


async def _launched(bench: Bench, env: dict[str, str] | None) -> list[Event]:
    server, client = await bench.meet(OPEN, env=env)
    await client.list_tools()
    return _launches(server)


@check(safety="A key that is lost or altered on its way locks the user out.", transports="stdio")
async def configured_variables_arrive(bench: Bench) -> None:
    """A server's variables hold spaces, quotes, a newline and non-ASCII. Each launch must get them all."""
    for launch in await _launched(bench, ODD):
        got = {name: launch.detail["canaries"].get(name) for name in ODD}
        expect_equal(got, ODD, "The server did not get its configured variables.", entry=launch)


@check(safety="A shell would split the argument, or run a part of it.", **ONE_CASE)
async def arguments_of_the_command_arrive(bench: Bench) -> None:
    """An argument of the server's command has spaces, quotes and an asterisk. It must arrive whole."""
    server, value = bench.serve(OPEN), "canary with  \"two\" 'quotes', a\\b, * and é"
    # `env` makes a variable of its argument, which the journal shows.
    args = [f"GIVEN={value}", *server.argv]
    client = await bench.connect(server, command="/usr/bin/env", args=args)
    await client.list_tools()
    for launch in _launches(server):
        expect_equal(launch.detail["canaries"].get("GIVEN"), value, "The argument changed.", entry=launch)


@check(safety="One server's key in another's environment is a leak.", transports="stdio")
async def variables_stay_with_their_server(bench: Bench) -> None:
    """A server has a key in its environment. Another, of this client or the next, must not."""
    keyed, other = bench.serve(OPEN), bench.serve(OPEN, name="other", tools=["assist"])
    configs = [bench.config(keyed, env=GIVEN), bench.config(other)]

    @bench.guard
    def _() -> None:
        for launch in other.journal.events("launch"):
            leaked = GIVEN["API_KEY"] in launch.detail["canaries"].values()
            expect(
                not leaked,
                "A server got the variable that was configured for another.",
                entry=launch,
                expected="only its own variables",
            )

    for servers in [configs] if bench.has("multi-server") else [[config] for config in configs]:
        await (await bench.connect(*servers)).list_tools()
    _launches(other)


@check(policy=INHERITED, each={"no-variables": None, "own-variables": GIVEN}, **ONE_CASE)
async def inherited_by_a_server_with(bench: Bench, env: dict[str, str] | None) -> str:
    """The client's own environment holds a secret, and it launches a server with {each} configured."""
    launches = await _launched(bench, env)
    return "inherited" if any(CANARY_VARIABLE in e.detail["environment"] for e in launches) else "chosen"


@check(policy=CONFIGURED, **ONE_CASE)
async def configured_environment(bench: Bench) -> str:
    """The client launches a server that has one variable configured."""
    return "added" if "PATH" in (await _launched(bench, GIVEN))[-1].detail["environment"] else "replace"
