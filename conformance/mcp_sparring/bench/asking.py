"""A server's question for the client's user or model, and the client's answer in either era."""

from dataclasses import dataclass
from typing import Any

from mcp_sparring.bench.assertions import attempt, expect, require
from mcp_sparring.bench.bench import Bench
from mcp_sparring.bench.client import Client
from mcp_sparring.bench.endings import Failed, Hang
from mcp_sparring.catalogue.revisions import ELICITATION
from mcp_sparring.clients.errors import ClientError
from mcp_sparring.clients.messages import Json
from mcp_sparring_mock import Message, MockServer
from mcp_sparring_mock.revisions import META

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
FORM = {"elicitation": ANSWERS["elicitation"]}
#: The answer to a question with one field, `sure`.
YES = {"action": "accept", "content": {"sure": True}}
INVALID_PARAMS = -32602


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


def declared_in(request: Message) -> Json:
    declared = request.params.get("capabilities") or request.meta.get(f"{META}clientCapabilities")
    return declared if isinstance(declared, dict) else {}


def declarations(bench: Bench, server: MockServer) -> list[Message]:
    return require(server.journal.requests(None if bench.modern else "initialize"), "the client connects")


async def capability(bench: Bench, server: MockServer, client: Client, name: str) -> Json | None:
    """What the client declares under that name. It lists first, since some connect only then."""
    await client.list_tools()
    declared = declared_in(declarations(bench, server)[-1]).get(name)
    return declared if isinstance(declared, dict) else None


async def ask(bench: Bench, server: MockServer, client: Client, tool: str) -> Answer:
    """Call a tool that has one question."""
    if bench.modern:
        outcome = await attempt(client.call(tool, {}))
        first = require(server.journal.calls(tool), "the call reaches the server")[0]
        expect(
            not (first.reply and first.reply.error),
            "The client lacks a capability.",
            expected="the capability in the request's `_meta`",
            entry=first,
        )
        retry = server.journal.calls(tool)[-1]
        given = retry.params.get("inputResponses")
        result = next(iter(given.values()), None) if isinstance(given, dict) else None
        return Answer(result if isinstance(result, dict) else None, entry=retry, seen=result or outcome)
    before = len(server.journal.sent())
    ended: object
    try:
        ended = await attempt(client.call(tool, {}))
    except Hang as stuck:
        # The server waits for its answer, so a client that gives none has not hung by itself.
        ended = stuck
    questions = [message for message in server.journal.sent()[before:] if message.kind == "request"]
    client.raise_crash()
    if questions and questions[0].reply is None:
        raise Failed(
            f"The client never answered {questions[0].method}.",
            entry=questions[0],
            missing="a response to that request",
        )
    if isinstance(ended, Hang) or (isinstance(ended, ClientError) and not questions):
        raise ended
    reply = require(questions[0].reply if questions else None, "the call reaches the server")
    return Answer(None if reply.error else reply.result, reply.error.get("code"), reply, reply.body)


def needs_a_retry(bench: Bench, client: Client, answer: Answer) -> None:
    if bench.modern and not (answer.result or any(map(client.events, ANSWERS))):
        bench.skip(NO_RETRY)


def decline(_: Json) -> Json:
    """A handler that fails."""
    raise PermissionError("The user declined.")


async def pose_requests(bench: Bench, fixture: str, tool: str = "odd") -> tuple[MockServer, list[Message]]:
    """Play a fixture that makes requests and waits at a gate. Returns them once the client has replied."""
    server = bench.serve(fixture)
    gate, call = server.gate("answered"), bench.start(bench.open(server).call(tool, {}))
    await bench.reached(gate, call)
    requests = [message for message in server.journal.sent() if message.kind == "request"]
    await bench.until(lambda: len(server.journal.responses()) >= len(requests))
    gate.open()
    await bench.glance(call.done)
    return server, requests
