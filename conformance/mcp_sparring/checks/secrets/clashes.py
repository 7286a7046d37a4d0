"""Settings that meet something of the client's own: its environment, or its error messages."""

import os

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect_equal, require, shown
from mcp_sparring.bench.calls import told
from mcp_sparring.bench.credentials import ONE_HTTP_CASE, OPEN, SECRET
from mcp_sparring.bench.lists import offered_only
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.errors import ClientError

URL_IN_ERRORS = Policy(
    "url-in-errors",
    "Whether an error, which may go to a model, shows a key in the query of the server's URL.",
    {"withheld": "It does not.", "shown": "It does, or its cause does."},
)


@check(
    safety="The server runs with another PATH or HOME than its user gave it.",
    transports="stdio",
    after="secrets/configured-variables-arrive",
)
async def configured_variables_beat_inherited_ones(bench: Bench) -> None:
    """A server's variables include PATH and HOME, which the client has too. The configured ones must win."""
    given = {"PATH": os.pathsep.join([*os.get_exec_path(), "/canary"]), "HOME": str(bench.home / "canary")}
    server, client = await bench.meet(OPEN, env=given)
    await client.list_tools()
    for launch in require(server.journal.events("launch"), "the client launches the server"):
        got = {name: launch.detail["canaries"].get(name) for name in given}
        expect_equal(got, given, "The client's own variables won over the configured ones.", entry=launch)


@check(
    policy=URL_IN_ERRORS,
    each={"call": "results/gateway-down", "connecting": "results/no-way-in"},
    **ONE_HTTP_CASE,
)
async def url_in_errors_of(bench: Bench, fixture: str) -> Trait | str:
    """The server's URL has a key in its query, and a gateway's HTTP error ends the {each}."""
    server = bench.serve(fixture)
    client = await bench.connect(bench.config(server, url=f"{server.url}?key={SECRET}"))
    tools = await attempt(client.list_tools())
    failed_early = isinstance(tools, ClientError) or not offered_only(tools)
    outcome = tools if failed_early else await attempt(client.call("search", {}))
    said = shown(outcome) if isinstance(outcome, list) else told(outcome)
    return Trait("shown", shown(outcome)) if SECRET in said else "withheld"
