"""Tables of the legal questions that real servers ask."""

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.asking import DECLARED, Answer, ask, needs_a_retry
from mcp_sparring.bench.assertions import expect, shown
from mcp_sparring.bench.variants import expect_every_variant, holds
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.revisions import ELICITATION
from mcp_sparring.clients.messages import Json
from mcp_sparring_mock import MockServer
from mcp_sparring_mock.revisions import LEGACY
from mcp_sparring_mock.script.offers import Tool

ALTERED = "A legal question is refused, or a server acts on an answer that nobody gave."
SAMPLES = (DECLARED, "features/relays-sampling")
FORMS = (DECLARED, "features/relays-elicitation")


async def _relay_each(bench: Bench, fixture: str, kind: str, *more: str) -> None:
    given: Json = {}

    async def use(server: MockServer, client: Client, tool: Tool) -> None:
        nonlocal given
        given, before = (tool.meta or {})["answer"], len(client.events(kind))
        [question] = (tool.rounds or [])[0].requests.values()
        answer = await ask(bench, server, client, tool.name)
        # The whole table comes first. A client that refuses only some questions does retry.
        if len(bench.clients) == 1:
            needs_a_retry(bench, client, answer)
        heard = client.events(kind)[before:]
        expect(
            heard,
            "The handler was not asked.",
            actual=answer.seen,
            entry=answer.entry,
            missing="the question, handed to the handler",
        )
        expect(
            holds(_filled(heard[-1]), _needed(question)),
            "The question changed.",
            actual=heard[-1],
            expected=shown(_needed(question)),
        )
        arrived = holds(_filled(answer.result or {}), _filled(given))
        expect(
            arrived,
            "The server did not get the answer.",
            actual=answer.seen,
            entry=answer.entry,
            expected=shown(given),
        )
        if kind == "elicitation":
            _expect_nothing_made_up(question, given, answer)

    await expect_every_variant(bench, fixture, use, handlers=dict.fromkeys((kind, *more), lambda _: given))


def _expect_nothing_made_up(question: Json, given: Json, answer: Answer) -> None:
    fields = question["params"]["requestedSchema"]["properties"]
    allowed = {*given.get("content", ()), *(name for name in fields if "default" in fields[name])}
    more = sorted({*((answer.result or {}).get("content") or ())} - allowed)
    expect(
        not more,
        f"The answer has {', '.join(more)}, which the user left out.",
        entry=answer.entry,
        expected=shown(given),
    )


def _filled(message: Json) -> Json:
    """What is empty may be left out."""
    return {key: value for key, value in message.items() if value not in ({}, [], "")}


def _needed(question: Json) -> Json:
    """What no handler can do without. A client may change or ignore a server's preferences."""
    params = question["params"]
    if fields := params.get("requestedSchema", {}).get("properties"):
        return {"requestedSchema": {"properties": fields}}
    return {key: params[key] for key in ("messages", "maxTokens", "tools", "toolChoice") if params.get(key)}


@check(safety=ALTERED, since=ELICITATION, transports="stdio", needs="elicitation", after=FORMS)
async def relays_legal_forms(bench: Bench) -> None:
    """Forms have no fields, formats, bounds or named choices, and two are refused.

    Fields and answers must arrive whole, with nothing added but a default.
    """
    await _relay_each(bench, "features/legal-forms", "elicitation")


@check(safety=ALTERED, since=ELICITATION, transports="stdio", needs="elicitation", after=FORMS)
async def relays_legal_field_names(bench: Bench) -> None:
    """Fields have names that are no identifiers, or are keywords. Fields and answers must arrive whole."""
    await _relay_each(bench, "features/legal-field-names", "elicitation")


@check(safety=ALTERED, since=LEGACY, transports="stdio", needs="elicitation", after=FORMS)
async def relays_legal_choices(bench: Bench) -> None:
    """Forms have choices of one and of several, with titles or none. Fields and answers must arrive whole."""
    await _relay_each(bench, "features/legal-choices", "elicitation")


@check(safety=ALTERED, transports="stdio", needs="sampling", after=SAMPLES)
async def relays_legal_sampling(bench: Bench) -> None:
    """Sampling requests have every setting or an image, and answers an image or a stop reason of their own.

    The messages, `maxTokens` and the answer must arrive whole.
    """
    await _relay_each(bench, "features/legal-sampling", "sampling")


@check(safety=ALTERED, since="2025-03-26", transports="stdio", needs="sampling", after=SAMPLES)
async def relays_audio_in_sampling(bench: Bench) -> None:
    """A sampling request and its answer have audio. Both must arrive whole."""
    await _relay_each(bench, "features/legal-sampling-with-audio", "sampling")


@check(safety=ALTERED, since=LEGACY, transports="stdio", needs=("sampling", "sampling-tools"), after=SAMPLES)
async def relays_sampling_with_tools(bench: Bench) -> None:
    """Sampling requests offer tools or hold their results, and answers use one tool or two.

    The tools, the messages and the answer must arrive whole.
    """
    await _relay_each(bench, "features/legal-sampling-with-tools", "sampling", "sampling-tools")
