"""All that a script with no faults sends is valid by the specification's own JSON Schemas."""

import json
import os
from functools import cache
from pathlib import Path

import pytest
from jsonschema.validators import validator_for

from mcp_sparring_mock.revisions import LISTS, META, MODERN, REVISIONS, TRANSPORTS

SCHEMAS = Path(os.environ.get("MCP_SCHEMA_DIR") or Path(__file__).parents[3] / "shared" / "mcp-schema")
pytestmark = pytest.mark.skipif(
    not SCHEMAS.is_dir(),
    reason=f"no {SCHEMAS}: set MCP_SCHEMA_DIR to a folder with the specification's schemas as REVISION.json",
)

SAMPLING = {"messages": [{"role": "user", "content": {"type": "text", "text": "Hi"}}], "maxTokens": 5}
NEEDS = {"roots": {"method": "roots/list"}, "words": {"method": "sampling/createMessage", "params": SAMPLING}}
SCRIPT = {
    "instructions": "Be kind",
    "page_size": 2,
    "tools": [
        "echo",
        {"name": "data", "result": {"n": 1}, "outputSchema": {"type": "object"}},
        {"name": "picky", "inputSchema": {"type": "object", "required": ["q"]}},
        {"name": "asking", "rounds": [{"requests": NEEDS}]},
        {"name": "busy", "result": ["a", {"type": "image", "data": "AA==", "mimeType": "image/png"}]},
    ],
    "prompts": [{"name": "p", "arguments": ["topic"]}],
    "resources": ["r"],
    "resourceTemplates": ["t"],
    "rules": [{"when": {"params": {"name": "busy"}}, "do": [{"progress": 0.5}, {"log": "busy"}]}],
}
WATCHED = "mock://resources/r"
RESULTS = {
    "initialize": "Initialize",
    "server/discover": "Discover",
    "tools/list": "ListTools",
    "prompts/list": "ListPrompts",
    "resources/list": "ListResources",
    "resources/templates/list": "ListResourceTemplates",
    "tools/call": "CallTool",
    "prompts/get": "GetPrompt",
    "resources/read": "ReadResource",
    "completion/complete": "Complete",
    "subscriptions/listen": "SubscriptionsListen",
}


@cache
def validator(revision, name):
    schema = json.loads((SCHEMAS / f"{revision}.json").read_text())
    home = "$defs" if "$defs" in schema else "definitions"
    return validator_for(schema)(schema | {"$ref": f"#/{home}/{name}"})


def converse(peer):
    def ask(method, **params):
        answer = peer.ask(method, **params)
        while "method" in answer:
            if "id" in answer:
                peer.answer(answer, {})
            answer = peer.read()
        return answer.get("result", {})

    for method in LISTS:
        page = ask(method)
        while "nextCursor" in page:
            page = ask(method, cursor=page["nextCursor"])
    for name in ("echo", "data", "picky", "asking", "busy", "unknown"):
        ask("tools/call", name=name, _meta={"progressToken": "p", f"{META}logLevel": "info"})
    ask("tools/list", cursor="unknown")
    ask("prompts/get", name="p", arguments={"topic": "x"})
    for uri in (WATCHED, "mock://t/1", "mock://unknown"):
        ask("resources/read", uri=uri)
    ask(
        "completion/complete",
        ref={"type": "ref/prompt", "name": "p"},
        argument={"name": "topic", "value": ""},
    )
    ask("logging/setLevel", level="info")
    ask("ping")
    if peer.revision == MODERN:
        ask("server/discover")
        wanted = {f"{kind}ListChanged": True for kind in ("tools", "prompts", "resources")}
        peer.ask("subscriptions/listen", notifications=wanted | {"resourceSubscriptions": [WATCHED]})
    else:
        ask("resources/subscribe", uri=WATCHED)
        if peer.server.transport == "http":
            peer.listen()
    change = {"tools": 1, "prompts": 1, "resources": 1, "updated": WATCHED}
    peer.server.do({"change": change}, *(["end_session"] if peer.revision == MODERN else []))
    for _ in range(5 if peer.revision == MODERN else 4):
        peer.read()


@pytest.mark.parametrize("revision", REVISIONS[3:])
@pytest.mark.parametrize("data", [b"{not json", b"5", b'{"jsonrpc":"2.0","id":null,"method":"ping"}'])
def test_an_error_for_no_request_is_valid(start, revision, data):
    peer = start("stdio", revision, revisions=revision)
    peer.send(data)
    validator(revision, "JSONRPCErrorResponse").validate(peer.read())


@pytest.mark.parametrize(
    ("transport", "revision"), [(t, r) for t in TRANSPORTS for r in REVISIONS if (t, r) != ("sse", MODERN)]
)
def test_every_message_is_valid(start, transport, revision):
    capabilities = {"completions": {}, "logging": {}, "resources": {"listChanged": True, "subscribe": True}}
    capabilities |= {"tools": {"listChanged": True}, "prompts": {"listChanged": True}}
    peer = start(transport, revision, revisions=revision, capabilities=capabilities, **SCRIPT)
    converse(peer)
    journal = peer.server.journal
    assert len(journal.sent()) >= 25
    for message in journal.sent():
        body = json.loads(message.raw)
        validator(revision, "JSONRPCMessage").validate(body)
        if message.method:
            validator(revision, f"Server{message.kind.title()}").validate(body)
    for request in journal.requests():
        if "result" in request.reply.body:
            pending = request.reply.result.get("resultType") == "input_required"
            name = "InputRequired" if pending else RESULTS.get(request.method, "Empty")
            validator(revision, f"{name}Result").validate(request.reply.result)
    assert not validator(revision, "CallToolResult").is_valid({})
