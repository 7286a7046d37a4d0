"""Arguments: nulls are a choice, and everything else must arrive as the caller gave it."""

from collections.abc import Callable
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.arguments import without_nulls
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused, same, shown
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.messages import Json
from mcp_sparring_mock import Message, MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN

LOST = "A tool that runs with other arguments than it was given does the wrong thing, and nobody is told."
REQUIRED_ARRIVES = "nulls/required-null-arrives"

NULLS = Policy(
    "nulls",
    "What becomes of an argument that is null. Models in strict mode send null for what they leave out.",
    {
        "forwards": "Every null is sent.",
        "drop-optional": "A top-level null is dropped unless the schema requires its key. Nested nulls stay.",
        "drop-top-level": "Every top-level null is dropped.",
        "drop-all": "Nulls are dropped at every depth.",
        "error": "A null that the schema does not allow fails the call.",
    },
    profiles={"sttp-ai": "drop-optional"},
    unsafe={"drop-top-level": REQUIRED_ARRIVES, "drop-all": REQUIRED_ARRIVES},
)
NULL_ARGUMENTS = Policy(
    "null-arguments",
    "What becomes of a call for which a model writes `null`, and no object.",
    {"sent": "The tool runs with its defaults.", "refused": "The client sends nothing."},
)


def schema_of(server: MockServer) -> Json:
    return dict((server.script.tools or [])[0].input_schema)


async def arrival(server: MockServer, client: Client, arguments: Json | None) -> Message:
    """The call as the server got it. The arguments fit the schema, so the client may not refuse them."""
    before = len(server.journal.calls())
    outcome = await attempt(client.call("record", arguments))
    calls = server.journal.calls()[before:]
    expect(
        calls,
        f"A call with the valid arguments {shown(arguments)} never reached the server.",
        actual=outcome,
        missing="a `tools/call` with those arguments",
    )
    return calls[0]


async def expect_unchanged(server: MockServer, client: Client, arguments: Json) -> None:
    call = await arrival(server, client, arguments)
    got = call.params.get("arguments") or {}
    lost = [key for key in arguments if key not in got]
    message = (
        f"The client silently lost the arguments {lost}." if lost else "The client changed the arguments."
    )
    # Defaults that it fills in, and nulls that it makes up, have a check of their own.
    expect_equal({key: got[key] for key in arguments if key in got}, arguments, message, entry=call)


@check(policy=NULLS, each=["not-nullable", "nullable", "any-of", "undeclared"], transports="stdio")
async def optional_null(bench: Bench, fixture: str) -> Trait:
    """The caller gives null for an optional key ({each}), for a required one, and inside an object."""
    server, client = await bench.meet(f"nulls/optional-{fixture}")
    given = {"query": "tea", "note": None, "owner": None, "filter": {"colour": None}}
    await client.call("record", given)
    got = server.journal.calls()[0].params.get("arguments") if server.journal.calls() else None
    required = schema_of(server)["required"]
    forms: dict[str, Callable[[str, Any], bool]] = {
        "forwards": lambda key, value: True,
        "drop-optional": lambda key, value: value is not None or key in required,
        "drop-top-level": lambda key, value: value is not None,
    }
    sent = {name: {k: v for k, v in given.items() if keeps(k, v)} for name, keeps in forms.items()}
    sent["drop-all"] = without_nulls(given)
    value = next((name for name, form in sent.items() if same(form, got)), "other")
    return Trait(
        value, f"The caller gave {shown(given)}, with `note` optional, and the server got {shown(got)}."
    )


@check(policy=NULL_ARGUMENTS, revisions=BEFORE_MODERN, transports="stdio", needs="any-arguments")
async def null_arguments(bench: Bench) -> str:
    """A model writes `null` in place of the arguments of a tool that requires none."""
    server, client = await bench.meet("nulls/all-optional")
    await attempt(client.request("call_tool", name=(await client.tool("record")).name, arguments=None))
    return "sent" if server.journal.calls() else "refused"


@check(safety=LOST, transports=["stdio", "http"])
async def required_null_arrives(bench: Bench) -> None:
    """A required, nullable key is null. It must arrive."""
    await expect_unchanged(*await bench.meet("nulls/optional-nullable"), {"query": "tea", "owner": None})


@check(safety=LOST, transports=["stdio", "http"], after=REQUIRED_ARRIVES)
async def nested_null_arrives(bench: Bench) -> None:
    """Nulls sit in a list, and under required keys of objects within it. They must keep their places."""
    rows = [{"value": None}, None, {"value": 3}]
    await expect_unchanged(*await bench.meet("nulls/nested"), {"rows": rows, "patch": {"value": None}})


@check(safety=LOST, transports=["stdio", "http"])
async def empty_values_arrive(bench: Bench) -> None:
    """Optional keys hold `false`, `0`, `""`, `[]` and `{}`. None of them is null, and each must arrive."""
    given = {"flag": False, "count": 0, "text": "", "items": [], "table": {}}
    await expect_unchanged(*await bench.meet("nulls/all-optional"), given)


@check(safety=LOST, transports=["stdio", "http"])
async def values_keep_their_types(bench: Bench) -> None:
    """Strings look like null, numbers and JSON, and numbers are large or small. All must arrive as given."""
    server, client = await bench.meet("nulls/all-optional")
    for text in ("null", "007", '{"a": 1}', " None "):
        await expect_unchanged(
            server, client, {"text": text, "count": 2**53 - 1, "items": [text, -1.5e-7, True]}
        )


@check(safety=LOST, transports=["stdio", "http"])
async def no_null_is_invented(bench: Bench) -> None:
    """The caller leaves out optional keys. The client may fill in a default, and must add nothing else."""
    server, client = await bench.meet("nulls/all-optional")
    for given in ({"text": "tea"}, {}, None):
        call = await arrival(server, client, given)
        properties, got = schema_of(server)["properties"], call.params.get("arguments") or {}
        defaults = {
            key: part["default"] for key, part in properties.items() if "default" in part and key in got
        }
        expect_equal(got, defaults | (given or {}), "The client made up an argument.", entry=call)


@check(safety=LOST, transports=["stdio", "http"])
async def call_without_arguments_arrives(bench: Bench) -> None:
    """A tool has no parameters, and the caller gives no arguments. The call must arrive with none."""
    server, client = await bench.meet("nulls/no-parameters")
    call = await arrival(server, client, None)
    expect_equal(call.params.get("arguments") or {}, {}, "The client made up an argument.", entry=call)


@check(safety=LOST, each=["framework-words", "object-keys", "odd-characters"], transports="stdio")
async def argument_arrives_named_like(bench: Bench, fixture: str) -> None:
    """Parameters have names with {each}. Each must arrive."""
    server, client = await bench.meet(f"nulls/{fixture}")
    arguments: Json = dict.fromkeys(schema_of(server)["properties"], "given")
    # To refuse this one key openly is a defence against prototype pollution.
    if "__proto__" in arguments and refused(await attempt(client.call("record", arguments))):
        del arguments["__proto__"]
    await expect_unchanged(server, client, arguments)


@check(safety=LOST, transports="stdio")
async def undeclared_argument_arrives(bench: Bench) -> None:
    """The schema allows further keys, and the caller gives one. It must arrive."""
    await expect_unchanged(*await bench.meet("nulls/open-schema"), {"text": "tea", "extra": 1})
