"""The journal, gates, and what fails a test."""

import asyncio

import pytest

from mcp_sparring_mock import Mock, journal
from mock.peers import HttpPeer


def test_queries_follow_the_conversation(start, mock, transport):
    other = start("http")
    peer = start(transport, tools=3, page_size=2)
    cursor = peer.ask("tools/list")["result"]["nextCursor"]
    peer.ask("tools/list", cursor=cursor)
    peer.call("tool-3", arguments={"a": 1})
    seen = peer.server.journal
    assert [message.method for message in seen.requests("tools/*")] == ["tools/list"] * 2 + ["tools/call"]
    assert seen.cursors_sent == seen.cursors_received == [cursor]
    assert seen.calls("tool-3")[0].reply.result["content"]
    assert (seen.count("initialize"), mock.journal.count("initialize")) == (1, 2)
    assert not other.server.journal.calls()


def test_assertions_return_the_request_or_show_the_journal(start):
    peer = start("http")
    peer.call(arguments={"q": "x", "n": 1})
    seen = peer.server.journal
    assert seen.assert_called("t", {"q": "x", "n": 1}).id == 2
    assert seen.assert_requested("initialize", params={"clientInfo": {"name": "peer"}}, times=1).id == 1
    seen.assert_not_called("u")
    seen.assert_not_requested("*/list")
    seen.assert_no_breaches()
    peer.send({"jsonrpc": "1.0", "id": 9, "method": "ping"})
    peer.read()
    for failing, says in [
        (lambda: seen.assert_called("t", {"q": "x"}), "a call of 't' with {'q': 'x'}, and found none"),
        (lambda: seen.assert_called("t", times=2), "2 times, and found 1"),
        (lambda: seen.assert_not_called("t"), "Expected no call of 't'"),
        (lambda: seen.assert_requested("tools/list"), "a request tools/list"),
        (lambda: seen.assert_not_requested("tools/*"), "Expected no request"),
        (seen.assert_no_breaches, "`message.jsonrpc` is"),
    ]:
        with pytest.raises(AssertionError, match="The journal ends with") as failure:
            failing()
        assert says in str(failure.value)


async def test_async_code_waits_for_gates_and_messages(start, mock):
    peer = start("http", do={"gate": "g"})
    waiting = asyncio.gather(mock.gate("g").reached(), mock.journal.until("tools/call"))
    await asyncio.sleep(0)
    peer.request("tools/call", name="t")
    assert (await waiting)[1].params == {"name": "t"}


def test_a_wait_in_vain_says_what_happened(start, mock):
    with pytest.raises(TimeoutError, match="No client came"):
        mock.journal.wait_for("ping", timeout=0)
    start("http")
    with pytest.raises(TimeoutError, match="notifications/initialized"):
        mock.journal.wait_for("ping", timeout=0)
    with pytest.raises(TimeoutError, match="0 of 1 requests reached gate 'g'"):
        mock.gate("g").wait_reached(timeout=0)


def test_a_gate_can_open_by_itself():
    with Mock(gates_open_after=0) as mock:
        assert HttpPeer(mock.http(rules=[{"do": {"gate": "g"}}])).open().is_quiet()


@pytest.mark.parametrize("place", ["handler", "do", "where"])
def test_what_a_handler_raises_fails_the_test(start, mock, transport, place):
    def fail(_):
        pytest.fail("mine")

    fields = {
        "handler": {"tools": [{"name": "t", "handler": fail}]},
        "do": {"do": fail},
        "where": {"rules": [{"when": {"method": "tools/call", "where": fail}, "do": "silence"}]},
    }
    assert start(transport, **fields[place]).call()["error"]["code"] == -32603
    with pytest.raises(pytest.fail.Exception, match="mine"):
        mock.raise_errors()


def test_a_rule_that_never_fired_can_fail_the_test(start, mock):
    peer = start("http", do="error")
    peer.server.on("ping", do="error", optional=True)
    with pytest.raises(AssertionError, match="tools/call"):
        mock.assert_rules_fired()
    peer.call()
    mock.assert_rules_fired()


def test_a_full_journal_keeps_both_ends_and_counts_on(start, monkeypatch):
    monkeypatch.setattr(journal, "BUDGET", 100_000)
    peer = start("stdio")
    for _ in range(300):
        peer.ask("ping")
    seen = peer.server.journal
    assert len(list(seen)) < 60
    assert seen.dropped > 500
    assert seen.count("ping") == 300
    assert [seen.requests()[0].method, seen.requests()[-1].id] == ["initialize", 301]
