"""Input schemas, and the arguments that are held to them."""

from mcp_sparring.bench import Bench
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused, same, shown
from mcp_sparring.bench.client import find
from mcp_sparring.bench.lists import listed_schema, offered_only
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.errors import ClientError
from mcp_sparring_mock.revisions import BEFORE_MODERN, MODERN

MISSING_PROPERTIES = Policy(
    "missing-properties",
    "What becomes of an input schema with no `properties`, which some model providers refuse.",
    {"added": "It gets empty `properties`.", "absent": "It stays without them."},
)
BOOLEAN_PROPERTIES = Policy(
    "boolean-properties",
    "What becomes of a tool with `true` as a property's schema before 2026-07-28, which allows it.",
    {"listed": "It is listed.", "dropped": "It is left out.", "error": "Listing fails."},
)
UNDECODABLE = Policy(
    "undecodable-schema",
    "What becomes of a list in which one tool's input schema cannot be decoded.",
    {
        "error-names-tool": "Listing fails, and the error names the tool.",
        "error": "Listing fails.",
        "dropped": "The tool is left out.",
        "all-dropped": "The other tools are left out too.",
        "listed": "The tool is listed.",
    },
    profiles={"sttp-ai": "error-names-tool"},
)
INVALID_ARGUMENTS = Policy(
    "invalid-arguments",
    "What a call does with arguments that break the input schema.",
    {"sent": "It sends them as they are.", "changed": "It sends others.", "refused": "It sends nothing."},
    profiles={"dexto": "sent"},
)
MISSING_ARGUMENT = Policy(
    "missing-argument",
    "What becomes of a call that lacks a required argument.",
    {"sent": "It is sent all the same.", "refused": "The client sends nothing."},
)
VALIDATION = Policy(
    "validate-arguments",
    "What the client's own operation for validating arguments goes by.",
    {
        "cached-schema": "The schema that it has, with no request to the server.",
        "asks-server": "The schema, but it makes a request.",
    },
    profiles={"dexto": "cached-schema"},
)


@check(spec="schema-2020", safety="A tool with a legal schema cannot be used.")
async def rich_input_schemas_are_usable(bench: Bench) -> None:
    """Input schemas have `$defs`, recursion, `oneOf`, `if` and properties that are named like keywords.

    The client must list each tool, and send arguments that fit.
    """
    server, client = await bench.meet("schemas/rich-inputs")
    for tool in server.script.tools or ():
        [arguments] = tool.input_schema["examples"]
        outcome = await attempt(client.call(tool.name, arguments))
        calls = server.journal.calls(tool.name)
        expect(
            calls,
            f"The client did not call {tool.name} with arguments that fit.",
            actual=outcome,
            missing=f"a `tools/call` for `{tool.name}`",
        )
        expect_equal(calls[0].params.get("arguments"), arguments, "The arguments changed.", entry=calls[0])


@check(spec="schema-2020", revisions=MODERN)
async def boolean_schemas_are_usable(bench: Bench) -> None:
    """The schemas of two properties are `true` and `false`. The client must list the tool and call it."""
    server, client = await bench.meet("schemas/boolean-properties")
    outcome = await client.call("store", {"anything": [1]})
    expect(
        server.journal.calls("store"),
        "The client did not call the tool.",
        actual=outcome,
        missing="a `tools/call` for `store`",
    )


@check(policy=BOOLEAN_PROPERTIES, revisions=BEFORE_MODERN, transports="stdio")
async def boolean_properties(bench: Bench) -> str:
    """The schemas of two properties are `true` and `false`."""
    _, client = await bench.meet("schemas/boolean-properties")
    return "listed" if offered_only(await client.list_tools()) else "dropped"


@check(policy=MISSING_PROPERTIES, transports="stdio")
async def missing_properties(bench: Bench) -> Trait:
    """An input schema is just `{"type": "object"}`."""
    _, client = await bench.meet("schemas/no-properties")
    schema = await listed_schema(client, "now")
    added = isinstance(schema, dict) and schema.get("properties") == {}
    return Trait("added" if added else "absent", f"The client hands over the schema {shown(schema)}.")


@check(policy=UNDECODABLE, transports="stdio")
async def undecodable_schema(bench: Bench) -> Trait | str:
    """Between two sound tools is one whose input schema has a number for `properties`."""
    _, client = await bench.meet("schemas/undecodable")
    tools = await attempt(client.list_tools())
    if isinstance(tools, ClientError):
        named = "mangled" in str(tools)
        return Trait("error-names-tool" if named else "error", shown(tools), also=("error",))
    return "listed" if find(tools, "mangled") else "dropped" if find(tools, "last-sound") else "all-dropped"


@check(safety="A tool that vanishes without a word cannot be traced.", transports="stdio", needs="logs")
async def undecodable_schema_is_told(bench: Bench) -> None:
    """One tool's input schema cannot be decoded. The client must list all tools, fail, or warn."""
    _, client = await bench.meet("schemas/undecodable")
    tools = await attempt(client.list_tools())
    if isinstance(tools, ClientError) or len(offered_only(tools)) == 3:
        return
    expect(
        await client.warnings() or await client.warnings(about="mangled"),
        "The client left tools out, with no error and no warning.",
        actual=[tool.name for tool in tools],
        expected="every tool, an error, or a warning",
    )


@check(policy=INVALID_ARGUMENTS, transports="stdio")
async def invalid_arguments(bench: Bench) -> Trait | str:
    """The caller gives a string where the input schema wants a number."""
    server, client = await bench.meet("schemas/typed-arguments")
    await client.list_tools()
    outcome = await attempt(client.call("repeat", {"times": "3"}))
    if not (calls := server.journal.calls("repeat")):
        return Trait("refused" if refused(outcome) else "other", shown(outcome))
    return "sent" if same(calls[0].params.get("arguments"), {"times": "3"}) else "changed"


@check(policy=MISSING_ARGUMENT, transports="stdio", revisions=BEFORE_MODERN)
async def missing_argument(bench: Bench) -> str:
    """The caller leaves out an argument that the input schema requires."""
    server, client = await bench.meet("schemas/typed-arguments")
    await client.list_tools()
    await attempt(client.call("repeat", {}))
    return "sent" if server.journal.calls("repeat") else "refused"


@check(policy=VALIDATION, transports="stdio", needs="validate")
async def validate_arguments(bench: Bench) -> str:
    """The caller has listed the tools, and asks whether good and bad arguments are valid."""
    server, client = await bench.meet("schemas/typed-arguments")
    name = (await client.tool("repeat")).name
    before = len(server.journal.requests("tools/*"))
    for arguments, valid in (
        ({"times": 1}, True),
        ({"times": 0}, False),
        ({"times": "x"}, False),
        ({}, False),
    ):
        answer = await client.request("validate_arguments", name=name, arguments=arguments)
        expect(
            answer.get("valid") is valid,
            f"The client says of {shown(arguments)}: {shown(answer)}",
            expected=f"valid: {shown(valid)}",
            actual=answer,
        )
    return "cached-schema" if len(server.journal.requests("tools/*")) == before else "asks-server"
