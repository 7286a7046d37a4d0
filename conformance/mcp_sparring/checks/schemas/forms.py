"""The forms in which a client hands input schemas to a model."""

from collections.abc import Callable, Iterator
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, same, shown
from mcp_sparring.bench.client import find
from mcp_sparring.bench.lists import listed_schema, offered_only
from mcp_sparring.bench.variants import expect_every_variant, expect_success
from mcp_sparring.bench.words import shows
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy, Trait
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import Item
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import BEFORE_MODERN
from mcp_sparring_mock.script.offers import Tool

USABLE = "schemas/rich-input-schemas-are-usable"
#: The objects with an optional property in `schemas/optional-properties`, and arguments that have one.
ITEM, NULLED = {"needed": "x", "optional": "a"}, {"needed": "x", "optional": None}
PLACES: dict[str, Callable[[Any], Any]] = {
    "flat": lambda item: item,
    "nested": lambda item: {"one": item, "many": [ITEM]},
    "nested items": lambda item: {"one": ITEM, "many": [item]},
    "referenced": lambda item: {"one": item},
}
INPUTS = (
    *("of-pydantic", "of-zod", "of-openapi"),
    *(
        "with-open-objects",
        "with-an-open-root",
        "with-composed-objects",
        "with-references",
        "with-odd-keywords",
    ),
)
FORMS = {"default-form": {}, "strict-form": {"form": "strict"}}
_KEPT = {"untouched": "They are as the server sent them.", "rewritten": "They differ from the server's."}

LISTED_SCHEMAS = Policy("listed-schemas", "What the client does to input schemas by default.", _KEPT)
PASS_THROUGH = Policy(
    "pass-through-form",
    "What the client does to input schemas when the strict form is off.",
    _KEPT,
    profiles={"sttp-ai": "untouched"},
)
STRICT_FORM = Policy(
    "strict-form",
    "What the strict form makes of objects with optional properties.",
    {
        "nullable": "No other properties are allowed, all are required, and the optional ones may be null.",
        "required": "No other properties are allowed and all are required, so none is optional any more.",
        "partial": "Some object still allows other properties, or lets one be left out.",
    },
    profiles={"sttp-ai": "nullable"},
)
MISSING_TYPE = Policy(
    "missing-type",
    "What the pass-through form makes of an input schema with no `type`, which the protocol requires.",
    {
        "added": "It becomes `object`.",
        "refused": "Listing fails, or the tool is left out.",
        "added-or-refused": "Either: no model gets a schema without it.",
        "absent": "It stays without one.",
    },
    profiles={"sttp-ai": "added-or-refused"},
)


def violation(schema: Any, value: Any) -> str | None:
    """Why the value does not fit the schema, or the schema cannot be used."""
    # These take a tenth of a second to import. An empty registry keeps a `$ref` from being fetched.
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    try:
        dialect = validators.validator_for(schema, default=Draft202012Validator)
        error = next(dialect(schema, registry=Registry()).iter_errors(value), None)
    except Exception as broken:
        return f"the schema is broken: {str(broken).partition(' within ')[0]}"
    return f"{error.json_path}: {error.message}" if error else None


def property_names(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        if isinstance(properties := schema.get("properties"), dict):
            yield from properties
        schema = [each for keyword, each in schema.items() if keyword != "examples"]
    if isinstance(schema, list):
        for each in schema:
            yield from property_names(each)


def _keys(value: Any) -> set[str]:
    if isinstance(value, dict):
        return {*value}.union(*map(_keys, value.values()))
    return set[str]().union(*map(_keys, value)) if isinstance(value, list) else set()


def _with_nulls(schema: Any) -> Any:
    """Some model APIs write a type that allows null as OpenAPI does."""
    if isinstance(schema, list):
        return list(map(_with_nulls, schema))
    if not isinstance(schema, dict):
        return schema
    inner = {key: _with_nulls(value) for key, value in schema.items()}
    nullable = schema.get("nullable") is True and isinstance(schema.get("type"), str)
    return inner | {"type": [schema["type"], "null"]} if nullable else inner


def _expect_nothing_lost(offered: Tool, tools: list[Item]) -> None:
    tool, [arguments] = find(tools, offered.name), offered.input_schema["examples"]
    expect(tool, f"The client left out {offered.name}.", expected=f"a list that has {offered.name}")
    schema = tool and tool.input_schema
    problem = violation(_with_nulls(schema), arguments)
    if problem and isinstance(schema, dict) and (dialect := offered.input_schema.get("$schema")):
        # Some APIs refuse `$schema`, and a model reads the rest as it was meant.
        problem = violation({"$schema": dialect} | _with_nulls(schema), arguments)
    expect(
        not problem,
        f"Valid arguments of {offered.name} no longer fit: {problem}",
        actual=schema,
        expected="a schema that those arguments fit",
    )
    named = _keys(arguments) & {*property_names(offered.input_schema)}
    lost = sorted(named - {*property_names(schema)})
    expect(
        not lost,
        f"The schema of {offered.name} has lost {', '.join(lost)}.",
        actual=schema,
        expected=f"a schema that has {', '.join(lost)}",
    )


async def _compare(server: MockServer, client: Client, **params: Any) -> Trait | str:
    tools = await client.list_tools(**params)
    for offered in server.script.tools or ():
        tool = find(tools, offered.name)
        if not (tool and same(tool.input_schema, offered.input_schema)):
            return Trait(
                "rewritten", f"The schema of {offered.name} became {shown(tool and tool.input_schema)}"
            )
    return "untouched"


@check(
    safety="A model cannot fill in a parameter that it is not shown, or whose `$ref` leads nowhere.",
    each=FORMS,
    transports="stdio",
    after=USABLE,
)
async def nothing_is_lost_in(bench: Bench, params: dict[str, str]) -> None:
    """Input schemas have `$defs`, recursion and properties that are named like keywords.

    What the client makes of them ({each}) must have each parameter, and allow arguments that fitted before.
    """
    if params:
        bench.needs("schema-forms")
    server, client = await bench.meet("schemas/rich-inputs")
    tools = await attempt(client.list_tools(**params))
    if isinstance(tools, ClientError):
        expect(
            params,
            "The client cannot list tools whose schemas are legal.",
            actual=tools,
            expected="the list of tools",
        )
        bench.skip(f"The client says that these schemas have no strict form: {tools}")
    for offered in server.script.tools or ():
        _expect_nothing_lost(offered, tools)


@check(safety="A tool with a legal schema cannot be used.", each=INPUTS, transports="stdio")
async def takes_inputs(bench: Bench, table: str) -> None:
    """Tools have input schemas as real servers write them ({each}).

    Arguments that fitted must fit what the client lists, and must reach the server unchanged.
    """

    async def use(server: MockServer, client: Client, tool: Tool) -> None:
        _expect_nothing_lost(tool, [await client.tool(tool.name)])
        [arguments] = tool.input_schema["examples"]
        await expect_success(client, tool.name, arguments)
        sent = [call.params.get("arguments") or {} for call in server.journal.calls(tool.name)]
        expect_equal(sent, [arguments], "The arguments changed.")

    await expect_every_variant(bench, f"schemas/inputs-{table}", use)


@check(
    safety="A model that is held to the strict form cannot give arguments that the tool needs.",
    each=INPUTS,
    transports="stdio",
    needs="schema-forms",
)
async def strict_form_keeps_inputs(bench: Bench, table: str) -> None:
    """Tools have input schemas as real servers write them ({each}).

    Arguments that fitted must fit the strict form. The client may leave a schema as it is, or refuse it.
    """

    async def use(_: MockServer, client: Client, tool: Tool) -> None:
        tools = await attempt(client.list_tools(form="strict"))
        if not isinstance(tools, ClientError):
            _expect_nothing_lost(tool, tools)

    await expect_every_variant(bench, f"schemas/inputs-{table}", use)


def _descriptions(schema: Any) -> Iterator[str]:
    for each in _objects(schema):
        if isinstance(each.get("description"), str):
            yield each["description"]


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects(each)


@check(
    safety="A model that is not told a parameter's type, choices or meaning has to guess them.",
    each=FORMS,
    revisions=BEFORE_MODERN,
    transports="stdio",
    after=USABLE,
)
async def constraints_are_kept_in(bench: Bench, params: dict[str, str]) -> None:
    """Parameters have types, choices and descriptions, and one is required: nested, optional or by reference.

    What the client makes of them ({each}) must have each description, and refuse what did not fit before.
    """
    if params:
        bench.needs("schema-forms")

    async def use(_: MockServer, client: Client, offered: Tool) -> None:
        if params:
            await client.list_tools(**params)
        tool = await client.tool(offered.name)
        schema, listed = _with_nulls(tool.input_schema), tool.model_dump_json()
        for text in [*_descriptions(offered.input_schema), *(offered.description or "").splitlines()]:
            expect(shows(listed, text.strip()), "A description is lost.", expected=text, actual=tool)
        for misfit in (offered.meta or {})["misfits"]:
            expect(
                violation(schema, misfit),
                f"The schema now allows {shown(misfit)}.",
                actual=tool.input_schema,
                expected="a schema that those arguments do not fit",
            )

    await expect_every_variant(bench, "schemas/constraints", use)


@check(
    safety="A model's API refuses the whole request for a strict tool with an open object.",
    revisions=BEFORE_MODERN,
    transports="stdio",
    needs="schema-forms",
)
async def strict_form_is_closed(bench: Bench) -> None:
    """Objects are nullable, within a union, or have no `type`. A tool marked as strict must close each."""

    async def use(_: MockServer, client: Client, offered: Tool) -> None:
        tools = await attempt(client.list_tools(form="strict"))
        if isinstance(tools, ClientError) or not (tool := find(tools, offered.name)):
            return
        if (strict := (tool.model_extra or {}).get("strict")) is None:
            bench.skip("The client does not tell which of its tools are strict.")
        objects = [each for each in _objects(tool.input_schema) if "properties" in each]
        expect(
            not strict or all(each.get("additionalProperties") is False for each in objects),
            "The tool is marked as strict, and an object of its schema is open.",
            actual=tool.input_schema,
            expected="`additionalProperties: false` in each object, or a tool that is not strict",
        )

    await expect_every_variant(bench, "schemas/hard-to-close", use)


@check(
    safety="A model gets a schema that is neither the server's nor a strict one.",
    transports="stdio",
    needs="schema-forms",
)
async def strict_form_leaves_the_list_alone(bench: Bench) -> None:
    """Some input schemas have no strict form. Asking for it must not change what the client lists without."""
    _, client = await bench.meet("schemas/inputs-with-open-objects")

    async def schemas() -> dict[str, Any]:
        return {tool.name: tool.input_schema for tool in await client.list_tools(form="pass-through")}

    before = await schemas()
    await attempt(client.list_tools(form="strict"))
    for name, schema in (await schemas()).items():
        expect_equal(schema, before.get(name), f"Making the strict form changed the schema of {name}.")


@check(policy=LISTED_SCHEMAS, transports="stdio", after=USABLE)
async def listed_schemas(bench: Bench) -> Trait | str:
    """Input schemas have `$defs`, recursion and composition."""
    return await _compare(*await bench.meet("schemas/rich-inputs"))


@check(policy=PASS_THROUGH, transports="stdio", needs="schema-forms", after=USABLE)
async def pass_through_form(bench: Bench) -> Trait | str:
    """Input schemas have `$defs`, recursion and composition. The caller has had the strict form before."""
    server, client = await bench.meet("schemas/rich-inputs")
    await attempt(client.list_tools(form="strict"))
    return await _compare(server, client, form="pass-through")


@check(policy=STRICT_FORM, transports="stdio", needs="schema-forms")
async def strict_form(bench: Bench) -> Trait | str:
    """Objects have an optional property: at the top, nested, in an array and under `$defs`."""
    _, client = await bench.meet("schemas/optional-properties")
    trait: Trait | str = "nullable"
    for place, around in PLACES.items():
        schema = await listed_schema(client, place.split()[0], form="strict")
        seen = f"The {place} schema became {shown(schema)}"
        expect(
            not violation(schema, around(ITEM)) and violation(schema, around(ITEM | {"needed": None})),
            seen,
            expected="a schema that takes the same arguments",
            actual=schema,
        )
        if not all(violation(schema, around(item)) for item in ({"needed": "x"}, ITEM | {"stray": "x"})):
            return Trait("partial", seen)
        if violation(schema, around(NULLED)):
            trait = Trait("required", seen)
    return trait


@check(policy=MISSING_TYPE, transports="stdio")
async def missing_type(bench: Bench) -> Trait | str:
    """An input schema has `properties` but no `type`."""
    _, client = await bench.meet("schemas/no-type")
    listed = await attempt(
        client.list_tools(**({"form": "pass-through"} if bench.has("schema-forms") else {}))
    )
    if isinstance(listed, ClientError) or not (tools := offered_only(listed)):
        return Trait("refused", also=("added-or-refused",))
    schema = tools[0].input_schema
    typed = isinstance(schema, dict) and schema.get("type") == "object"
    return Trait("added", also=("added-or-refused",)) if typed else "absent"
