"""What the client does with the server's requests and notifications."""

import json

from mcp_sparring.bench import Bench
from mcp_sparring.bench.asking import pose_requests
from mcp_sparring.bench.assertions import attempt, expect, expect_equal, require, shown
from mcp_sparring.bench.calls import expect_result
from mcp_sparring.bench.traffic import Traffic
from mcp_sparring.catalogue.checks import Judged, check, traffic_rule
from mcp_sparring.catalogue.revisions import ALWAYS
from mcp_sparring.clients.errors import ClientError
from mcp_sparring_mock import Message
from mcp_sparring_mock.protocol.shapes import ERROR, RESULTS, misfit
from mcp_sparring_mock.revisions import BEFORE_MODERN

PINGS = "handshake/answers-ping"


async def _notified(bench: Bench) -> None:
    _, client = await bench.meet("messages/notifications")
    for tool in ("odd", "plain"):
        await attempt(client.call(tool, {}))
    await attempt(client.close())


async def _asked(bench: Bench) -> None:
    await pose_requests(bench, "messages/unknown-method")


@check(safety="Servers gain notifications with every revision and extension.")
async def ignores_unknown_notifications(bench: Bench) -> None:
    """Notifications that no client knows come during a call. It and the next must give their results."""
    server, client = await bench.meet("messages/notifications")
    for tool in ("odd", "plain"):
        await expect_result(server, client, tool)


@traffic_rule(spec="msg-notif-noreply", since=ALWAYS, exercise=_notified)
def notification_gets_no_reply(traffic: Traffic) -> Judged:
    """The server sends notifications, known and unknown. The client must answer none."""
    if {message.kind for message in traffic.sent} == {"notification", "response"}:
        for message in traffic.messages:
            yield message, "The client answered a notification." if message.kind == "response" else None


@traffic_rule(spec="msg-no-responses")
def sends_no_responses(traffic: Traffic) -> Judged:
    """From 2026-07-28 on, the client must send only requests and notifications."""
    # A server that makes a request has broken the protocol first. Notifications have a rule of their own.
    if all(message.kind == "response" for message in traffic.sent):
        for message in traffic.messages:
            yield message, "The client sent a response." if message.kind == "response" else None


def _reply_problem(response: Message, methods: dict[str, str]) -> str | None:
    method = methods.get(json.dumps(response.id))
    if "error" in response.body and "result" in response.body:
        return "A reply has both `result` and `error`."
    if "error" in response.body:
        # JSON-RPC has a null id for a request that could not be read.
        if method or response.id is None:
            return misfit(response.body["error"], ERROR, "error")
    elif method:
        problem = misfit(response.body["result"], RESULTS.get(method, dict), "result")
        return problem and f"In the reply to {method}, {problem}"
    return f"A reply has the id {shown(response.id)}, which no request had."


@traffic_rule(spec="msg-reply-shape", since=ALWAYS, exercise=_asked)
def reply_is_well_formed(traffic: Traffic) -> Judged:
    """A reply must have its request's id, and either a result or an error with a code and a message."""
    methods = {json.dumps(sent.id): str(sent.method) for sent in traffic.sent if sent.kind == "request"}
    for message in traffic.messages:
        if methods and message.kind == "response":
            yield message, _reply_problem(message, methods)


@check(spec="msg-reply-shape", since=ALWAYS, after=PINGS)
async def echoes_any_id(bench: Bench) -> None:
    """Pings have ids such as 0, "", "007", 2^53-1 and that of the pending call. Each must come back."""
    server, requests = await pose_requests(bench, "messages/odd-ids")
    echoed = [json.dumps(response.id) for response in server.journal.responses()]
    for request in requests:
        message = f"The ping with the id {shown(request.id)} got no reply with that id."
        expect(
            json.dumps(request.id) in echoed,
            message,
            actual=echoed,
            entry=request,
            missing=f"a response with the id {json.dumps(request.id)}",
        )


@check(spec="msg-jsonrpc", since=ALWAYS, revisions=BEFORE_MODERN, after=PINGS)
async def unknown_method_gets_an_error(bench: Bench) -> None:
    """The server makes a request that no client knows. JSON-RPC demands a reply, which must be an error."""
    _, [request, *_] = await pose_requests(bench, "messages/unknown-method")
    expect(
        request.reply,
        "The client never answered a request with an unknown method.",
        entry=request,
        missing="an error for that request",
    )
    reply = require(request.reply, "the client answers")
    expect(
        "error" in reply.body,
        "The client answered an unknown method with a result.",
        entry=reply,
        expected="an error, such as -32601",
    )


@check(
    safety="A server takes -32601 to mean that the client lacks the method, and any other code for a fault.",
    transports="stdio",
    revisions=BEFORE_MODERN,
    after="messages/unknown-method-gets-an-error",
)
async def unknown_method_gets_its_code(bench: Bench) -> None:
    """The server makes a request that no client knows. JSON-RPC has the code -32601 for that."""
    _, [request, *_] = await pose_requests(bench, "messages/unknown-method")
    reply = require(request.reply if request.reply and request.reply.error else None, "the client refuses")
    expect_equal(reply.error.get("code"), -32601, "The error is not `Method not found`.", entry=reply)


@check(spec="msg-jsonrpc", since="2025-03-26", revisions="2025-03-26", after=PINGS)
async def reads_a_batch(bench: Bench) -> None:
    """A notification and a ping come in one batch. A client of 2025-03-26 must read it, and answer."""
    outcome = await attempt(pose_requests(bench, "messages/batch"))
    require(bench.journal.calls(), "the call reaches the server")
    expect(
        await bench.until(lambda: any(r.id == "in-a-batch" for r in bench.journal.responses())),
        "The client agreed to 2025-03-26, which has batches, and did not answer a ping in one.",
        actual=outcome if isinstance(outcome, ClientError) else ...,
        missing="a response to the ping",
    )
