"""Settings that meet something of the client's own: its environment, or its error messages."""

import os

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect_equal, require, shown
from mcp_sparring.bench.calls import told
from mcp_sparring.bench.credentials import ONE_HTTP_CASE, OPEN, SECRET
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.lists import offered_only
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.errors import ClientError

#: Short and plain, so that it would outlast being made into a name.
_PLAIN_KEY = "qz7x"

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
    safety="What a model is given goes to its provider, and can come out in its answers.",
    needs="rendered",
    **ONE_HTTP_CASE,
)
async def key_in_the_url_stays_from_the_model(bench: Bench) -> None:
    """The server's URL has a key in its query, and a call fails with HTTP 502.

    The key must be neither in the tools that a model is shown, nor in what it reads of the failure.
    """
    server = bench.serve("results/gateway-down")
    client = await bench.connect(server, url=f"{server.url}?k={_PLAIN_KEY}")
    given = [
        tool.model_dump_json(include={"name", "description", "input_schema"})
        for tool in await client.list_tools()
    ]
    if not isinstance(outcome := await attempt(client.call("search", {})), ClientError):
        given.append(outcome.rendered or "")
    for text in given:
        if _PLAIN_KEY in text:
            raise Failed(
                "A model gets the key of the server's URL.",
                actual=shown(text),
                harm="leak",
                expected="no key in what a model reads",
            )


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
