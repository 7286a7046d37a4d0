"""Multi round-trip requests: `input_required` results and their retries. A client need not retry."""

import asyncio
from collections.abc import Awaitable
from itertools import pairwise
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.bench.asking import ANSWERS, DECLARED, FORM, NO_RETRY, handlers
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, refused, require
from mcp_sparring.bench.client import Handlers
from mcp_sparring.bench.lists import offered_only
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.clients.messages import Json
from mcp_sparring_mock import Message, MockServer
from mcp_sparring_mock.revisions import MODERN

ECHOES = "features/request-state-is-echoed"
#: The mock asks again when a retry is wrong. After this many calls it refuses, so that the case ends.
ENOUGH = 12
ENDLESS = 110
_OF_A_RETRY = {"requestState", "inputResponses"}

ENDLESS_ROUNDS = Policy(
    "endless-rounds",
    "What becomes of a call that gets `input_required` every time. The specification sets no bound.",
    {"gives-up": "The call fails.", "goes-on": f"The client passes {ENDLESS} rounds."},
)


async def _meet(
    bench: Bench, fixture: str, given: Handlers | None = None, most: int = ENOUGH
) -> tuple[MockServer, Client]:
    server = bench.serve(fixture)
    for method in ("tools/call", "prompts/get", "resources/read"):
        server.on(method, after=most, do={"error": "That is enough rounds"}, optional=True)
    return server, await bench.connect(server, handlers=given)


async def _retries(
    bench: Bench, server: MockServer, operation: Awaitable[Any], method: str = "tools/call"
) -> list[tuple[Message, Json, Message]]:
    """Each request that got `input_required`, that result, and the retry."""
    before = len(server.journal.requests(method))
    await attempt(operation)
    requests = require(server.journal.requests(method)[before:], "the request reaches the server")
    rounds = [
        (request, request.reply.result, retry)
        for request, retry in pairwise(requests)
        if request.reply and request.reply.result.get("resultType") == "input_required"
    ]
    if not rounds:
        bench.skip(NO_RETRY)
    return rounds


def _expect_echoed(rounds: list[tuple[Message, Json, Message]]) -> None:
    for _, asked, retry in rounds:
        state = retry.params.get("requestState")
        expect_equal(state, asked["requestState"], "The retry lacks the exact `requestState`.", entry=retry)


@check(spec="mrtr-inputs", after=DECLARED)
async def retry_has_every_input(bench: Bench) -> None:
    """One round asks for elicitation, sampling and roots. A retry must answer each under its key.

    A client that has only some of these is asked for one.
    """
    if not (given := handlers(bench)):
        bench.skip("The client has no handlers for a server's questions.")
    server, client = await _meet(bench, "features/questions", given)
    tool = "everything" if len(given) == len(ANSWERS) else next(iter(given))
    _, asked, retry = (await _retries(bench, server, client.call(tool, {})))[0]
    responses = retry.params.get("inputResponses")
    for key in asked["inputRequests"]:
        response = responses.get(key) if isinstance(responses, dict) else None
        fits = isinstance(response, dict) and next(iter(ANSWERS[key])) in response
        expect(
            fits,
            f"The retry has no result for the input {key!r}.",
            actual=responses,
            entry=retry,
            expected=f"a result under {key!r} in `inputResponses`",
        )


@check(spec="mrtr-echo")
async def request_state_is_echoed(bench: Bench) -> None:
    """`requestState` looks like JSON or a number, is empty, or changes between rounds.

    A retry must have the last one exactly.
    """
    server, client = await _meet(bench, "features/request-states")
    for tool in ("like-json", "twice"):
        _expect_echoed(await _retries(bench, server, client.call(tool, {})))
    await attempt(client.call("empty", {}))
    for retry in server.journal.calls("empty")[1:]:
        expect_equal(retry.params.get("requestState"), "", "The retry lacks the empty state.", entry=retry)


@check(spec="mrtr-echo", each={"prompts": "prompts/get", "resources": "resources/read"}, after=ECHOES)
async def request_state_is_echoed_for(bench: Bench, method: str) -> None:
    """One of the {each} gets `input_required` with a `requestState`. A retry must have it exactly."""
    bench.needs(key := method.partition("/")[0])
    server, client = await _meet(bench, "features/request-states")
    [item] = offered_only(await client.list(key))
    operation = client.get_prompt(item.name) if key == "prompts" else client.read_resource(str(item.uri))
    _expect_echoed(await _retries(bench, server, operation, method))


@check(spec="mrtr-no-state", needs="elicitation", after=DECLARED)
async def no_request_state_is_made_up(bench: Bench) -> None:
    """A round has no `requestState`, though one before it may have had. The retry must have none."""
    server, client = await _meet(bench, "features/two-rounds", FORM)
    for tool in ("stateless", "book"):
        for _, asked, retry in await _retries(bench, server, client.call(tool, {})):
            expect(
                "requestState" in asked or "requestState" not in retry.params,
                "The retry has a `requestState`, though the result that it answers had none.",
                actual=retry.params.get("requestState"),
                entry=retry,
                expected="no `requestState`",
            )


@check(spec="mrtr-new-id")
async def retry_has_a_new_id(bench: Bench) -> None:
    """A call gets `input_required`. A retry must have another id."""
    server, client = await _meet(bench, "features/request-states")
    for request, _, retry in await _retries(bench, server, client.call("like-json", {})):
        expect(
            retry.id != request.id,
            "The retry has the id of the request before it.",
            entry=retry,
            expected="a new id",
            actual=retry.id,
        )


@check(spec="mrtr-isolate", needs="elicitation", after=DECLARED)
async def round_stays_with_its_call(bench: Bench) -> None:
    """Other calls are made during each round of a call, and after it. None may have its state or inputs."""

    async def call_and_answer(_: Json) -> Json:
        others.append(bench.start(attempt(client.call("plain", {}))))
        await bench.glance(others[-1].done)
        return ANSWERS["elicitation"]

    others: list[asyncio.Task[Any]] = []
    server, client = await _meet(bench, "features/two-rounds", {"elicitation": call_and_answer})
    await _retries(bench, server, client.call("book", {}))
    await asyncio.gather(*others, attempt(client.call("plain", {})))
    for request in server.journal.requests():
        leaked = sorted(key for key in _OF_A_RETRY if request.params.get(key))
        own = request.params.get("name") == "book"
        expect(
            own or not leaked,
            f"Another request has the call's {' and '.join(leaked)}.",
            entry=request,
            expected="none of the other call's state or inputs",
        )


@check(
    safety="The tool runs with other arguments than its caller gave.",
    revisions=MODERN,
    transports="stdio",
    needs="elicitation",
    after=DECLARED,
)
async def retry_keeps_the_arguments(bench: Bench) -> None:
    """A call with arguments takes two rounds. Each retry must have the same arguments."""
    server, client = await _meet(bench, "features/two-rounds", FORM)
    for *_, retry in await _retries(bench, server, client.call("book", {"seat": "12A"})):
        expect_equal(retry.params.get("arguments"), {"seat": "12A"}, "The arguments changed.", entry=retry)


@check(safety="A caller acts on a call that never ran.", revisions=MODERN)
async def input_required_is_no_success(bench: Bench) -> None:
    """A call gets `input_required`. The client must retry or tell its caller, not feign a result."""
    _, client = await _meet(bench, "features/request-states")
    outcome = await attempt(client.call("like-json", {}))
    expect(
        refused(outcome) or any(word in repr(outcome) for word in ("Done", "input_required")),
        "The client handed over `input_required` as if the tool had run.",
        actual=outcome,
        expected="a retry, or an error",
    )


@check(policy=ENDLESS_ROUNDS, revisions=MODERN, transports="stdio", needs="elicitation", after=DECLARED)
async def endless_rounds(bench: Bench) -> str:
    """Every call gets `input_required` with a form, which the user always fills in."""
    server, client = await _meet(bench, "features/endless-rounds", FORM, ENDLESS)
    await attempt(client.call("insatiable", {}))
    return "goes-on" if server.journal.count("tools/call") > ENDLESS else "gives-up"
