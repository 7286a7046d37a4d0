"""The actions that mean something on every transport."""

import json

import pytest

from mcp_sparring_mock.revisions import META, MODERN
from mock.peers import End, text_of

REPLY = '{"jsonrpc":"2.0","id":2,"result":{"content":[{"type":"text","text":"hé"}]}}'.encode()
CONTENT = {"content": [{"type": "text", "text": "hé"}]}


@pytest.mark.parametrize(
    ("do", "expected"),
    [
        ({"result": {"mine": "{{request.id}}"}}, {"id": 2, "result": {"mine": 2}}),
        ({"result": None}, {"id": 2, "result": None}),
        ({"merge": {"isError": True}}, {"id": 2, "result": CONTENT | {"isError": True}}),
        ({"merge": {"a": 1}, "omit": "content"}, {"id": 2, "result": {"a": 1}}),
        ("error", {"id": 2, "error": {"code": -32603, "message": "Scripted error"}}),
        (
            {"error": {"code": 7, "message": "no", "data": [1]}, "wrong_id": "other"},
            {"id": "other", "error": {"code": 7, "message": "no", "data": [1]}},
        ),
        ("wrong_id", {"id": 1_000_002, "result": CONTENT}),
        ({"wrong_id": None}, {"id": None, "result": CONTENT}),
    ],
)
def test_an_action_changes_one_reply(start, transport, do, expected):
    peer = start(transport, do=do)
    assert peer.call() == {"jsonrpc": "2.0", **expected}
    assert peer.call()["result"] == CONTENT


def test_an_error_keeps_the_tool_from_running(start, transport):
    peer = start(transport, do={"error": -32000})
    assert peer.call()["error"]["code"] == -32000
    assert not peer.server.journal.events("call")


def test_twice_batch_and_pad_compose(start, transport):
    peer = start(transport, do=["twice", "batch", {"pad": "200KB"}])
    peer.request("tools/call", name="t")
    first, second = peer.read_raw(), peer.read_raw()
    assert first == second
    assert len(first) == 200_000
    assert text_of(json.loads(first)[0]).lstrip("x") == "hé"


@pytest.mark.parametrize(
    "do", [{}, {"error": 1}, {"result": {"_meta": None}}, {"result": 5}, {"spell": {"multiline": True}}]
)
def test_any_reply_can_be_padded(start, do):
    peer = start("stdio", rules=[{"when": "tools/list", "do": do | {"pad": 5000}}])
    peer.request("tools/list")
    line = peer.read_raw()
    assert len(line) == 5000
    assert json.loads(line)["id"] == 2


def test_raw_bytes_replace_the_reply(start, transport):
    before, after = {"stdio": ("", "\n"), "http": ("", ""), "sse": ("data: ", "\n\n")}[transport]
    parts = [before + "id={{request.id}}", {"text": "ab", "size": 5}, b"\x21", after]
    peer = start(transport, do={"raw": parts})
    peer.request("tools/call", name="t")
    assert peer.read_raw() == b"id=2ababa!"


@pytest.mark.parametrize("do", [{"split": [1, -8]}, {"drip": {"bytes": 20, "every": 0}}])
def test_a_reply_in_parts_is_whole(start, transport, do):
    peer = start(transport, do=do)
    peer.request("tools/call", name="t")
    assert peer.read_raw() == REPLY


def test_the_parts_of_an_event_are_separate_chunks(start):
    peer = start("http", do={"reply_as": "sse", "split": [3, -10], "drip": {"bytes": 50, "every": 0}})
    peer.call()
    assert [len(chunk) for chunk in peer.chunks] == [3, 50, 36, 10]


def test_truncate_then_exit_leaves_half_a_reply(start, transport):
    peer = start(transport, do=[{"truncate": 20}, {"exit": 3}])
    peer.request("tools/call", name="t")
    while not isinstance(peer.read_raw(), End):
        pass
    assert b"".join(peer.chunks) == (b"event: message\ndata:" if transport == "sse" else REPLY[:20])
    if transport == "stdio":
        assert peer.process.wait() == 3


@pytest.mark.parametrize("do", ["exit", "close"])
def test_a_death_with_no_reply(start, transport, do):
    assert start(transport, do=do).call() == End("eof" if transport == "stdio" else "dropped")


def test_a_reply_can_go_before_other_actions(start, transport):
    peer = start(transport, do=["reply", {"notify": "late"}])
    if transport == "http":
        peer.listen()
    peer.request("tools/call", name="t")
    assert {peer.read().get("method"), peer.read().get("method")} == {None, "late"}


def test_a_gate_holds_one_reply_while_others_pass(start, mock, transport):
    peer = start(transport, do={"gate": "g"})
    held = peer.request("tools/call", name="t")
    mock.gate("g").wait_reached()
    assert peer.is_quiet()
    assert mock.holding
    mock.gate("g").open()
    assert peer.read()["id"] == held


def test_a_delay_is_accounted_for(start, mock, transport):
    assert text_of(start(transport, do={"delay": 0.02}).call()) == "hé"
    assert mock.delayed >= 0.02


def test_a_reply_is_overtaken(start, transport):
    peer = start(transport, do="overtaken")
    first = peer.request("tools/call", name="t")
    peer.server.journal.wait_for(lambda: peer.server.journal.events("rule"))
    second = peer.request("tools/call", name="t")
    peer.read(), peer.read()
    assert [message.id for message in peer.server.journal.sent()][-2:] == [second, first]


def test_silence_answers_nothing_and_serves_on(start, transport):
    peer = start(transport, do="silence")
    peer.request("tools/call", name="t")
    call = peer.server.journal.wait_for("tools/call")
    assert peer.is_quiet()
    assert call.reply is None


def test_notifications_come_before_the_reply(start, transport):
    steps = [{"progress": {"progress": 1, "total": 2}}, {"log": "busy"}, {"notify": "x/y"}]
    peer = start(transport, do=steps)
    assert peer.call(_meta={"progressToken": 0})["params"] == {"progressToken": 0, "progress": 1, "total": 2}
    assert peer.read()["params"] == {"level": "info", "data": "busy"}
    assert peer.read() == {"jsonrpc": "2.0", "method": "x/y"}
    assert text_of(peer.read()) == "hé"


def test_progress_and_logs_are_sent_only_when_wanted(start):
    rules = [{"when": "tools/call", "do": [{"progress": 1}, {"log": "busy"}]}]
    modern, legacy = start("stdio", MODERN, rules=rules), start("stdio", rules=rules)
    assert text_of(modern.call()) == "hé"
    assert modern.call(_meta={f"{META}logLevel": "info"})["method"] == "notifications/message"
    legacy.ask("logging/setLevel", level="error")
    assert text_of(legacy.call()) == "hé"


def test_a_server_request_waits_for_its_answer(start, transport):
    peer = start(transport, do={"request": {"method": "roots/list", "id": 2}})
    asked = peer.call()
    assert asked == {"jsonrpc": "2.0", "id": 2, "method": "roots/list"}
    assert peer.is_quiet()
    peer.answer(asked, {"roots": []})
    assert text_of(peer.read()) == "hé"
    assert peer.server.journal.sent("roots/list")[0].reply.result == {"roots": []}


def test_noise_goes_before_the_reply(start, transport):
    peer = start(transport, do={"write": "noise\n" if transport == "stdio" else "data: noise\n\n"})
    peer.request("tools/call", name="t")
    assert [peer.read_raw(), peer.read_raw()] == [b"noise", REPLY]


def test_a_cancelled_request_gets_no_reply(start, mock, transport):
    peer = start(transport, do={"gate": "g"})
    held = peer.request("tools/call", name="t")
    mock.gate("g").wait_reached()
    peer.notify("notifications/cancelled", requestId=held)
    if transport == "http":
        assert peer.read() == End("finished")
    assert peer.is_quiet()
    assert not mock.holding


def test_a_cancellation_can_be_ignored(start, mock, transport):
    peer = start(transport, do={"gate": "g"})
    peer.server.on("notifications/cancelled", do="ignore")
    held = peer.request("tools/call", name="t")
    mock.gate("g").wait_reached()
    peer.notify("notifications/cancelled", requestId=held)
    assert peer.is_quiet()
    mock.gate("g").open()
    assert peer.read()["id"] == held


def test_a_callable_returns_further_actions(start, transport):
    async def choose(message):
        return {"result": message.params["arguments"]}

    assert start(transport, do=choose).call(arguments={"a": 1})["result"] == {"a": 1}


def test_a_test_acts_unasked(start, transport):
    peer = start(transport)
    if transport == "http":
        peer.listen()
    peer.server.do({"notify": "x/y"}).result()
    assert peer.read()["method"] == "x/y"
    peer.server.do("exit").result()
    assert isinstance(peer.read(), End)


def test_http_actions_change_nothing_over_stdio(start):
    assert text_of(start("stdio", do={"status": 500, "redirect": "/x", "raw_http": "x"}).call()) == "hé"
