"""What elicitation, sampling and roots share: a server's question, and the client's answer in either era."""

import asyncio
from dataclasses import dataclass
from typing import Any

from mcp_sparring.bench import Bench, Client
from mcp_sparring.catalogue.checks import check
from mcp_sparring.catalogue.policies import Policy
from mcp_sparring.findings import ClientError, Failed, Stuck, attempt, expect, require, same
from mcp_sparring_mock import Message, MockServer
from mcp_sparring_mock.revisions import META, REVISIONS, Revision

Json = dict[str, Any]

ALWAYS = REVISIONS[0]
ELICITATION: Revision = "2025-06-18"
DECLARED = "features/handlers-are-declared"
NO_RETRY = "The client does not retry after `input_required`."
#: What the caller answers to the questions of `features/questions`.
ANSWERS: dict[str, Json] = {
    "elicitation": {
        "action": "accept",
        "content": {"name": "Zoë", "age": 0, "weight": 61.5, "insured": False},
    },
    "sampling": {
        "role": "assistant",
        "content": {"type": "text", "text": "Tromsø"},
        "model": "small",
        "stopReason": "endTurn",
    },
    "roots": {"roots": [{"uri": "file:///srv/my%20project", "name": "Mine"}, {"uri": "file:///srv/other"}]},
}

WHILE_ASKING = Policy(
    "while-asking",
    "What becomes of other calls while the user has a form open.",
    {"go-on": "They get their results.", "wait": "They wait for the user."},
)


@dataclass(frozen=True)
class Answer:
    """What the server got for its question. From 2026-07-28 on a client refuses by not retrying."""

    result: Json | None
    code: Any = None
    entry: Message | None = None
    #: For the reader of a failure.
    seen: Any = None


def handlers(bench: Bench) -> dict[str, Json]:
    """The answers to every kind of question that the client and the revision have."""
    kinds = [kind for kind in ANSWERS if kind != "elicitation" or bench.revision >= ELICITATION]
    return {kind: ANSWERS[kind] for kind in kinds if bench.has(kind)}


def root(bench: Bench, name: str) -> Json:
    """A root whose folder exists, since a client should offer no other."""
    folder = bench.home.resolve() / name
    folder.mkdir(exist_ok=True)
    return {"uri": folder.as_uri(), "name": name}


def _declared_in(request: Message) -> Json:
    declared = request.params.get("capabilities") or request.meta.get(f"{META}clientCapabilities")
    return declared if isinstance(declared, dict) else {}


def _declarations(bench: Bench, server: MockServer) -> list[Message]:
    return require(server.journal.requests(None if bench.modern else "initialize"), "the client connects")


async def capability(bench: Bench, server: MockServer, client: Client, name: str) -> Json | None:
    """What the client declares under that name. It lists first, since some connect only then."""
    await client.list_tools()
    declared = _declared_in(_declarations(bench, server)[-1]).get(name)
    return declared if isinstance(declared, dict) else None


async def ask(bench: Bench, server: MockServer, client: Client, tool: str) -> Answer:
    """Call a tool that has one question."""
    if bench.modern:
        outcome = await attempt(client.call(tool, {}))
        first = require(server.journal.calls(tool), "the call reaches the server")[0]
        expect(not (first.reply and first.reply.error), "The client lacks a capability.", entry=first.reply)
        retry = server.journal.calls(tool)[-1]
        given = retry.params.get("inputResponses")
        result = next(iter(given.values()), None) if isinstance(given, dict) else None
        return Answer(result if isinstance(result, dict) else None, entry=retry, seen=result or outcome)
    before = len(server.journal.sent())
    ended: object
    try:
        ended = await attempt(client.call(tool, {}))
    except Stuck as stuck:
        # The server waits for its answer, so a client that gives none has not hung by itself.
        ended = stuck
    questions = [message for message in server.journal.sent()[before:] if message.kind == "request"]
    client.raise_crash()
    if questions and questions[0].reply is None:
        raise Failed(f"The client never answered {questions[0].method}.", entry=questions[0])
    if isinstance(ended, Stuck) or (isinstance(ended, ClientError) and not questions):
        raise ended
    reply = require(questions[0].reply if questions else None, "the call reaches the server")
    return Answer(None if reply.error else reply.result, reply.error.get("code"), reply, reply.body)


def needs_a_retry(bench: Bench, client: Client, answer: Answer) -> None:
    if bench.modern and not (answer.result or any(map(client.events, ANSWERS))):
        bench.skip(NO_RETRY)


def decline(_: Json) -> Json:
    """A handler that fails."""
    raise PermissionError("The user declined.")


@check(spec="cap-declare", since=ALWAYS)
async def handlers_are_declared(bench: Bench) -> None:
    """The caller gives handlers for elicitation, sampling and roots. The client must declare each.

    From 2026-07-28 on, it must do so in every request.
    """
    if not (given := handlers(bench)):
        bench.skip("The client has no handlers for a server's questions.")
    server, client = await bench.meet("features/questions", handlers=given)
    await client.call("plain", {})
    for request in _declarations(bench, server):
        lacking = [kind for kind in given if not isinstance(_declared_in(request).get(kind), dict)]
        expect(not lacking, f"The client does not declare {', '.join(lacking)}.", entry=request)


@check(
    safety="A server acts on an answer that nobody gave.",
    each=[*ANSWERS],
    transports=("stdio", "sse"),
    after=DECLARED,
)
async def relays(bench: Bench, kind: str) -> None:
    """During a call the server asks for {each}. The question and the caller's answer must arrive whole."""
    if kind not in handlers(bench):
        bench.skip(f"The client does not declare {kind} in {bench.revision}.")
    given = {"roots": [root(bench, "my project"), root(bench, "other")]} if kind == "roots" else ANSWERS[kind]
    server, client = await bench.meet("features/questions", handlers={kind: given})
    answer = await ask(bench, server, client, kind)
    needs_a_retry(bench, client, answer)
    [tool] = [tool for tool in server.script.tools or () if tool.name == kind]
    question = (tool.rounds or [])[0].requests[kind].get("params", {})
    heard = client.events(kind)
    expect(heard and _holds(heard[-1], question), "The handler did not get the whole question.", actual=heard)
    message = "The server did not get the caller's answer."
    expect(_holds(answer.result, given), message, actual=answer.seen, entry=answer.entry)


def _holds(whole: Any, part: Any) -> bool:
    """Equality, save that objects may have further keys."""
    if isinstance(part, list):
        return isinstance(whole, list) and len(whole) == len(part) and all(map(_holds, whole, part))
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(_holds(whole.get(key), part[key]) for key in part)
    return same(whole, part)


@check(
    safety="A server waits for ever, or takes a failure for consent.",
    since=ELICITATION,
    transports=("stdio", "http"),
    needs="elicitation",
    after=DECLARED,
)
async def failing_handler_is_no_consent(bench: Bench) -> None:
    """The elicitation handler fails. The call must end with no `accept`, and the next call must work."""
    server, client = await bench.meet("features/questions", handlers={"elicitation": decline})
    answer = await ask(bench, server, client, "elicitation")
    accepted = (answer.result or {}).get("action") == "accept"
    expect(not accepted, "The client accepted a form that nobody had filled in.", entry=answer.entry)
    await client.call("plain", {})


@check(policy=WHILE_ASKING, since=ELICITATION, transports="stdio", needs="elicitation", after=DECLARED)
async def while_asking(bench: Bench) -> str:
    """The user has a form open, and the caller makes another call."""

    async def think(_: Json) -> Json:
        await decided.wait()
        return ANSWERS["elicitation"]

    decided = asyncio.Event()
    _, client = await bench.meet("features/questions", handlers={"elicitation": think})
    await client.list_tools()
    asking = bench.start(attempt(client.call("elicitation", {})))
    await bench.until(lambda: asking.done() or client.events("elicitation"))
    if not client.events("elicitation"):
        bench.skip("The client did not ask its user.")
    other = bench.start(client.call("plain", {}))
    if went_on := await bench.until(other.done, patience=0.3):
        other.result()
    decided.set()
    return "go-on" if went_on else "wait"
