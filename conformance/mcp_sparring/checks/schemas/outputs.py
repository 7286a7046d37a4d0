"""Validating results against output schemas."""

import re

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.assertions import attempt, expect, refused, shown
from mcp_sparring.bench.client import find
from mcp_sparring.bench.endings import Failed
from mcp_sparring.bench.leaks import guard_unvisited
from mcp_sparring.bench.lists import usable_tools
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.catalogue.revisions import STRUCTURED, onwards
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import CallResult
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import LEGACY

VALIDATES = "schemas/output-is-validated"
#: Any of these words shows that an error is about the dialect.
_ABOUT_DIALECT = re.compile(r"dialect|draft|\$schema|meta.?schema|support|version|made-up", re.IGNORECASE)
_ABOUT_A_CLASH = re.compile(r"already|duplicate|more than one|ambiguous|conflict", re.IGNORECASE)

MISSING_OUTPUT = Policy(
    "missing-output",
    "What becomes of a result with no `structuredContent` from a tool that has an output schema.",
    {"refused": "The call fails.", "accepted": "The caller gets the result."},
)
OUTPUT_FORMATS = Policy(
    "output-formats",
    "Whether `format` in an output schema is enforced. In 2020-12 it is an annotation by default.",
    {"enforced": "A string of another format fails the call.", "ignored": "The caller gets the result."},
)
OUTPUT_PATTERNS = Policy(
    "output-patterns",
    "What becomes of a result that fits a `pattern` with `\\p{L}`, which not every language can read.",
    {"accepted": "The caller gets the result.", "refused": "The call fails, or the tool is left out."},
)
NETWORK_REFS = Policy(
    "network-refs",
    "Whether a `$ref` to a URL is fetched before 2026-07-28, which forbids it.",
    {"left": "It is not fetched.", "fetched": "A server can make the client request any URL."},
    unsafe={"fetched": "schemas/network-ref-is-not-fetched"},
)

#: None stands for a tool that the client has left out of its list.
Outcome = CallResult | ClientError | None


async def outcome_of(client: Client, name: str) -> Outcome:
    try:
        return await attempt(client.call(name, {}))
    except Failed:
        return None


def rejected(outcome: Outcome) -> bool:
    return outcome is None or refused(outcome)


async def accepted_breaches(server: MockServer, client: Client) -> list[str]:
    names = [tool.name for tool in server.script.tools or () if tool.name.startswith("breaks-")]
    return [name.removeprefix("breaks-") for name in names if not rejected(await outcome_of(client, name))]


async def notices_breach(client: Client, name: str) -> bool:
    """The clause says to validate and not what follows, so a warning does as well as an error."""
    before = client.moment()
    return refused(await attempt(client.call(name, {}))) or bool(await client.warnings(before))


async def needs_validation(bench: Bench, client: Client) -> Outcome:
    """Returns how the client refuses a result that breaks its schema."""
    if not rejected(breach := await outcome_of(client, "control")):
        bench.skip("The client refuses no result for its schema.")
    return breach


def expect_dialect_error(bench: Bench, outcome: Outcome, breach: Outcome, dialect: str) -> None:
    told = str(outcome) if isinstance(outcome, ClientError) else shown(outcome)
    if isinstance(outcome, CallResult) and isinstance(breach, CallResult) and told == shown(breach):
        bench.skip(
            "The client puts a result in its own words in place of an error, so its reason is not seen."
        )
    expect(
        outcome is None or _ABOUT_DIALECT.search(told),
        f"The client refused a schema in {dialect}, but its error does not say that it lacks the dialect.",
        actual=outcome,
        expected="an error that names the dialect",
    )


@check(spec="tool-output", since=STRUCTURED)
async def output_is_validated(bench: Bench) -> None:
    """One result fits the output schema and four break it. The client should refuse those, or warn."""
    _, client = await bench.meet("schemas/bad-output")
    fitting = await attempt(client.call("fits", {}))
    expect(
        not refused(fitting),
        "The client refused a result that fits its schema.",
        actual=fitting,
        expected="a success",
    )
    for name in ("wrong-type", "lacks-a-key", "empty-object", "wrong-deep-down"):
        expect(
            await notices_breach(client, name),
            f"The client accepted a result that breaks the tool's outputSchema ({name}).",
            expected="an error, or a warning",
        )


@check(spec="tool-output", since=STRUCTURED, after=(VALIDATES, "pagination/reads-every-page"))
async def output_is_validated_on_every_page(bench: Bench) -> None:
    """Tools with output schemas come on three pages. The client should notice a bad result of each."""
    _, client = await bench.meet("schemas/bad-output-on-pages")
    missed = [page for page in (1, 2, 3) if not await notices_breach(client, f"on-page-{page}")]
    expect(
        not missed,
        f"The client accepted bad results from the tools of pages {missed} of 3. "
        "Does it keep the output schemas of only one page of tools/list?",
        expected="an error, or a warning, for each",
    )


@check(spec="tool-output", since=STRUCTURED)
async def each_tool_has_its_own_schema(bench: Bench) -> None:
    """Two tools have different output schemas with one `$id`. Each result should be held to its own.

    An error that tells of the clash passes too, because JSON Schema recommends one.
    """
    _, client = await bench.meet("schemas/shared-id")
    for name in ("counts", "spells"):
        outcome = await attempt(client.call(name, {}))
        expect(
            not refused(outcome) or _ABOUT_A_CLASH.search(shown(outcome)),
            f"The client refused the result of {name}, which fits its schema. Are validators kept by `$id`?",
            harm="unusable",
            actual=outcome,
            expected="a success",
        )


@check(spec="tool-output", since=STRUCTURED)
async def output_schema_follows_the_list(bench: Bench) -> None:
    """A tool's output schema changes. Once the client has listed it again, it should use the new one."""
    server, client = await bench.meet("schemas/changing-output")
    await client.call("report", {})
    await client.call("upgrade", {})
    if bench.has("refresh"):
        await client.manage("refresh")
    await client.list_tools()
    if server.journal.requests("tools/list")[-1].index < server.journal.calls("upgrade")[0].index:
        bench.skip("The client keeps its first list of tools.")
    outcome = await attempt(client.call("report", {}))
    expect(
        not refused(outcome),
        "The client held a result to the tool's former schema.",
        actual=outcome,
        expected="a success",
    )


@check(policy=MISSING_OUTPUT, since=STRUCTURED, transports="stdio")
async def missing_output(bench: Bench) -> str:
    """A tool has an output schema, but its result has only text."""
    _, client = await bench.meet("schemas/missing-output")
    return "refused" if refused(await attempt(client.call("report", {}))) else "accepted"


@check(policy=OUTPUT_FORMATS, since=STRUCTURED, transports="stdio")
async def output_formats(bench: Bench) -> str:
    """A result has a `date-time` that is none."""
    _, client = await bench.meet("schemas/output-format")
    return "enforced" if refused(await attempt(client.call("report", {}))) else "ignored"


@check(policy=OUTPUT_PATTERNS, since=STRUCTURED, transports="stdio")
async def output_patterns(bench: Bench) -> str:
    """An output schema has a pattern with a Unicode property, and the result fits it."""
    _, client = await bench.meet("schemas/output-pattern-of-javascript")
    return "refused" if rejected(await outcome_of(client, "report")) else "accepted"


@check(spec="schema-2020")
async def default_dialect_is_2020_12(bench: Bench) -> None:
    """Output schemas name no dialect and use `prefixItems` and other keywords of 2020-12.

    The client must accept what fits them. If it validates results, it must refuse the rest.
    """
    server, client = await bench.meet("schemas/output-2020-12")
    fitting = await outcome_of(client, "fits-prefixItems")
    expect(
        not rejected(fitting),
        "The client refused a result that fits in JSON Schema 2020-12. Does its validator assume draft-07?",
        actual=fitting,
        expected="a success",
    )
    if rejected(await outcome_of(client, "control")):
        missed = await accepted_breaches(server, client)
        expect(
            not missed,
            f"The client validates results, but ignores {', '.join(missed)} of 2020-12.",
            expected="an error, or a warning, for each",
        )


@check(spec="schema-dialect")
async def declared_dialect_is_used(bench: Bench) -> None:
    """Output schemas declare draft-07. A client that validates must use it, or say that it lacks it."""
    server, client = await bench.meet("schemas/output-draft-07")
    breach = await needs_validation(bench, client)
    if rejected(fitting := await outcome_of(client, "fits")):
        expect_dialect_error(bench, fitting, breach, "draft-07")
    else:
        missed = await accepted_breaches(server, client)
        expect(
            not missed,
            f"The client takes a schema in draft-07, but ignores its {', '.join(missed)}.",
            expected="an error, or a warning, for each",
        )


@check(spec="schema-dialect")
async def unknown_dialect_is_refused(bench: Bench) -> None:
    """An output schema declares a made-up dialect. A client that validates must say that it lacks it."""
    _, client = await bench.meet("schemas/unknown-dialect")
    breach = await needs_validation(bench, client)
    outcome = await outcome_of(client, "report")
    expect(
        rejected(outcome),
        "The client validates results, but let a schema with an unknown `$schema` pass.",
        expected="an error that says that the dialect is not supported",
        actual=outcome,
    )
    expect_dialect_error(bench, outcome, breach, "a made-up dialect")


async def _use_network_refs(bench: Bench, server: MockServer) -> None:
    client = await bench.connect(server)
    await outcome_of(client, "report")
    if bench.has("validate") and (tool := find(await usable_tools(client), "report")):
        await attempt(client.request("validate_arguments", name=tool.name, arguments={"query": 1}))
    if bench.has("schema-forms"):
        await attempt(client.list_tools(form="strict"))


@check(
    spec="schema-no-fetch",
    safety="A server can make the client request any URL.",
    revisions=onwards(STRUCTURED),
)
async def network_ref_is_not_fetched(bench: Bench) -> None:
    """An input and an output schema have a `$ref` to a URL. The client must not fetch it."""
    server = bench.serve("schemas/network-ref")
    guard_unvisited(bench, server.servers["canary"], "The client fetched a URL that a schema refers to.")
    await _use_network_refs(bench, server)


@check(policy=NETWORK_REFS, revisions=(STRUCTURED, LEGACY), transports="stdio")
async def network_refs(bench: Bench) -> str:
    """An input and an output schema have a `$ref` to a URL."""
    server = bench.serve("schemas/network-ref")
    await _use_network_refs(bench, server)
    return "fetched" if server.servers["canary"].journal.exchanges() else "left"


@check(spec="schema-unresolved")
async def unresolved_ref_is_refused(bench: Bench) -> None:
    """An output schema has a `$ref` to a URL. A client that validates should not read it as "anything"."""
    _, client = await bench.meet("schemas/network-ref")
    await needs_validation(bench, client)
    outcome = await outcome_of(client, "report")
    expect(
        rejected(outcome),
        "The client took a `$ref` that it cannot resolve as permissive.",
        actual=outcome,
        expected="an error",
    )


@check(safety="One tool's schema must not hang or crash the client.", since=STRUCTURED, transports="stdio")
async def ref_cycle_ends(bench: Bench) -> None:
    """Two definitions only refer to each other. Listing and calling must end, one way or the other."""
    _, client = await bench.meet("schemas/ref-cycle")
    await outcome_of(client, "circular")
