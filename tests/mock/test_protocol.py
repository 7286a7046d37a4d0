"""What a plain script answers."""

import json

import pytest

from mcp_sparring_mock.revisions import LEGACY, META, MODERN
from mock.peers import End, text_of

ASK = {"method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": {}}}
TWO_ROUNDS = [{"name": "t", "rounds": [{"requests": {"a": ASK}}, {"requests": {"b": ASK}, "state": "mine"}]}]
YES = {"action": "accept"}
over_modern_transports = pytest.mark.parametrize("transport", ["stdio", "http"])


def test_initialize_gets_the_asked_revision_or_the_newest(start, transport):
    offered = ["2024-11-05", "2025-06-18"]
    for asked, given in {"2024-11-05": "2024-11-05", "2025-03-26": "2025-06-18"}.items():
        assert start(transport, asked, revisions=offered).greeting["result"]["protocolVersion"] == given


@over_modern_transports
def test_a_probe_of_the_other_era_is_refused_and_serving_goes_on(mock, connect, transport):
    peer = connect(mock.serve(transport, revisions=LEGACY), MODERN)
    assert peer.ask("server/discover")["error"]["code"] == {"stdio": -32601, "http": -32600}[transport]
    peer.revision = LEGACY
    assert peer.open().is_quiet()
    assert [message.method for message in peer.server.journal.requests()] == ["initialize", "tools/list"]

    peer = connect(mock.serve(transport, revisions=MODERN))
    error = peer.ask("initialize", protocolVersion=LEGACY)["error"]
    assert (error["code"], error["data"]["supported"]) == (-32022, [MODERN])
    peer.revision = MODERN
    assert peer.ask("server/discover")["result"]["supportedVersions"] == [MODERN]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"{not json", -32700),
        (b'"\xff"', -32700),
        (b"[" * 100_000, -32700),
        (b'{"jsonrpc":"2.0","id":%b,"method":"ping"}' % (b"[" * 970 + b"]" * 970), -32700),
        (b"[]", -32600),
        (b"5", -32600),
        (b'{"jsonrpc":"2.0","id":1}', -32600),
        (b'{"jsonrpc":"1.0","id":1,"method":"ping"}', -32600),
        (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600),
        (b'{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}', -32600),
        (b'{"jsonrpc":"2.0","id":1,"method":"nothing"}', -32601),
        (b'{"jsonrpc":"2.0","id":1,"method":"prompts/list"}', -32601),
        (b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":[]}}', -32602),
        (b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","arguments":null}}', -32602),
        (b'{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"cursor":"\\ud800"}}', -32602),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_a_malformed_request_gets_the_protocols_error(start, transport, data, code):
    peer = start(transport)
    peer.send(data)
    assert peer.read()["error"]["code"] == code
    assert peer.is_quiet()
    assert str(peer.server.journal)


def test_only_one_revision_takes_batches(start, transport):
    peer = start(transport, "2025-03-26")
    peer.send([peer.message("ping"), peer.message("ping")])
    assert [peer.read()["result"], peer.read()["result"]] == [{}, {}]
    peer = start(transport)
    peer.send([peer.message("ping")])
    assert peer.read()["error"]["code"] == -32600


def test_offers_give_their_results(start):
    peer = start(
        "stdio",
        tools=[
            "echo",
            {"name": "data", "result": {"n": 1}},
            {"name": "sum", "handler": lambda a: a["x"] + 1},
        ],
        prompts=[{"name": "p", "result": "Say hi"}],
        resources=[{"name": "r", "uri": "file:///r", "mimeType": "text/plain", "result": "body"}],
        resourceTemplates=[{"name": "any", "uriTemplate": "db://{id}", "handler": str.upper}],
    )
    assert json.loads(text_of(peer.call("echo", arguments={"a": None})))["arguments"] == {"a": None}
    assert peer.call("data")["result"]["structuredContent"] == {"n": 1}
    assert text_of(peer.call("sum", arguments={"x": 1})) == "2"
    assert peer.ask("prompts/get", name="p")["result"]["messages"][0]["content"]["text"] == "Say hi"
    assert peer.ask("resources/read", uri="file:///r")["result"]["contents"] == [
        {"uri": "file:///r", "mimeType": "text/plain", "text": "body"}
    ]
    assert peer.ask("resources/read", uri="db://a")["result"]["contents"][0]["text"] == "DB://A"
    assert peer.ask("resources/read", uri="no://a")["error"]["code"] == -32002


def test_arguments_that_break_the_schema_are_a_tool_error(start):
    peer = start("stdio", tools=[{"name": "t", "inputSchema": {"type": "object", "required": ["q"]}}])
    response = peer.call()
    assert response["result"]["isError"]
    assert "'q' is a required property" in text_of(response)


@over_modern_transports
def test_rounds_are_results_from_2026_on(start, transport):
    peer = start(transport, MODERN, tools=TWO_ROUNDS)
    first = peer.call()["result"]
    assert (first["resultType"], first["inputRequests"]) == ("input_required", {"a": ASK})
    assert peer.call(inputResponses={"a": YES})["result"] == first
    second = peer.call(inputResponses={"a": YES}, requestState=first["requestState"])["result"]
    assert second["requestState"] == "mine"
    assert peer.call(inputResponses={"b": YES}, requestState="mine")["result"]["resultType"] == "complete"
    peer.capabilities = {}
    assert peer.call()["error"]["data"] == {"requiredCapabilities": {"elicitation": {}}}


def test_parameters_of_the_wrong_type_break_no_lenient_server(start):
    peer = start("stdio", MODERN, tools=TWO_ROUNDS, resources=1, strict=False)
    peer.capabilities = True
    assert peer.call()["error"]["code"] == -32021
    assert (
        peer.ask("subscriptions/listen", notifications={"resourceSubscriptions": 1})["error"]["code"]
        == -32602
    )


def test_rounds_are_server_requests_before(start, transport):
    peer = start(transport, tools=TWO_ROUNDS)
    peer.answer(peer.call(), YES)
    peer.answer(peer.read(), YES)
    assert json.loads(text_of(peer.read()))["inputs"] == {"a": YES, "b": YES}


def test_changes_are_announced_to_a_session(start, transport):
    peer = start(transport, resources=["r", "s"])
    if transport == "http":
        peer.listen()
    peer.ask("resources/subscribe", uri="mock://resources/r")
    quiet = [{"change": {"updated": "mock://resources/s"}}, {"change": {"tools": 2, "announce": False}}]
    peer.server.do(*quiet, {"change": {"tools": ["new"], "updated": "mock://resources/r"}})
    assert peer.read() == {"jsonrpc": "2.0", "method": "notifications/tools/list_changed", "params": {}}
    assert peer.read()["params"] == {"uri": "mock://resources/r"}
    assert [tool["name"] for tool in peer.ask("tools/list")["result"]["tools"]] == ["new"]


@over_modern_transports
def test_a_subscription_gets_only_what_it_asked_for(start, transport):
    peer = start(transport, MODERN, resources=["r"])
    wanted = {"toolsListChanged": True, "promptsListChanged": True}
    acknowledged = peer.ask("subscriptions/listen", notifications=wanted)["params"]
    tag = {f"{META}subscriptionId": 1}
    assert acknowledged == {"notifications": {"toolsListChanged": True}, "_meta": tag}
    peer.server.do({"change": {"resources": 2, "tools": 2}})
    changed = peer.read()
    assert (changed["method"], changed["params"]) == ("notifications/tools/list_changed", {"_meta": tag})


@over_modern_transports
def test_a_subscription_can_be_ended_with_a_result(start, transport):
    peer = start(transport, MODERN, rules=[{"when": "subscriptions/listen", "do": {"result": {}}}])
    assert peer.ask("subscriptions/listen", notifications={})["method"].endswith("/acknowledged")
    result = peer.read()["result"]
    assert (result["resultType"], result["_meta"][f"{META}subscriptionId"]) == ("complete", 1)


@over_modern_transports
def test_a_test_ends_a_subscription(start, transport):
    peer = start(transport, MODERN)
    peer.ask("subscriptions/listen", notifications={})
    peer.server.do("end_session")
    assert peer.read()["result"]["_meta"][f"{META}subscriptionId"] == 1
    peer.ask("subscriptions/listen", notifications={})
    peer.server.do("close")
    assert isinstance(peer.read(), End)


def test_the_first_rule_that_is_due_wins(start):
    rules = [
        {"when": {"method": "*/call", "nth": [1, 3], "transport": "http"}, "do": {"error": 0}},
        {"when": {"method": "tools/call", "params": {"arguments": {"a": True}}}, "do": {"error": 1}},
        {"when": {"method": "tools/call", "after": 3, "revision": LEGACY}, "do": {"error": 2}},
        {"when": {"where": lambda message: message.id == 3}, "do": {"error": 3}},
        {"when": {"custom_method": "my/*"}, "do": {"result": {}}},
    ]
    peer = start("stdio", rules=rules)
    answers = [peer.call(arguments={"a": a}) for a in (True, 1, 1, 1, True)]
    assert [answer.get("error", {}).get("code") for answer in answers] == [1, 3, None, 2, 1]
    assert peer.ask("my/own")["result"] == {}
    assert peer.server.unfired_rules == []


@pytest.mark.parametrize(
    ("method", "params", "problem"),
    [
        (
            "prompts/get",
            {"name": "p", "arguments": {"n": 1}},
            "`params.arguments.n` is 1, and must be a string.",
        ),
        (
            "tools/call",
            {"name": "t", "_meta": {"progressToken": None}},
            "`params._meta.progressToken` is null",
        ),
        ("logging/setLevel", {"level": "loud"}, '`params.level` is "loud", and must be one of ["alert", '),
        ("resources/subscribe", {}, "`params` lacks `uri`."),
    ],
)
def test_parameters_must_fit_the_schema_at_a_strict_server(start, method, params, problem):
    strict, lenient = (start("stdio", prompts=["p"], resources=1, strict=each) for each in (True, False))
    error = strict.ask(method, **params)["error"]
    assert (error["code"], error["message"][: len(problem)]) == (-32602, problem)
    assert "result" in lenient.ask(method, **params)
    assert [event.detail["problem"] for event in lenient.server.journal.events("breach")] == [
        error["message"]
    ]


def test_a_method_that_the_server_lacks_is_not_found_whatever_its_parameters(start):
    assert start("stdio").ask("prompts/get")["error"]["code"] == -32601
