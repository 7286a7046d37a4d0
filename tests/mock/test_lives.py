"""Servers that end alone, and counts that outlive a process."""

import httpx
import pytest

from mcp_sparring_mock import ScriptError
from mock.commands import end, launched
from mock.peers import End


def test_one_server_stops_and_the_others_go_on(mock, start, transport, web):
    stopped, other = start(transport, do={"gate": "g"}), start(transport)
    stopped.request("tools/call", name="t")
    mock.gate("g").wait_reached()
    stopped.server.stop()
    stopped.server.stop()
    assert isinstance(stopped.read(), End)
    assert (mock.holding, "result" in other.call()) == (False, True)
    if transport != "stdio":
        with pytest.raises(httpx.ConnectError):
            web.get(stopped.server.url)


@pytest.mark.slow
def test_only_the_first_start_fails(connect, tmp_path):
    (tmp_path / "s.yaml").write_text("rules: [{when: {event: launch, nth: 1}, do: {exit: 3}}]")
    server = launched("serve", tmp_path / "s.yaml", "--stdio", "--keep-counts", tmp_path / "counts")
    first = connect(server)
    assert (first.read(), end(first)[0]) == (End("eof"), 3)
    second = connect(server).open()
    assert second.ask("ping")["result"] == {}
    assert end(second)[0] == 0


def test_counts_are_shared_at_once_and_belong_to_their_rules(mock, connect, tmp_path):
    def peer(nth):
        server = mock.http(rules=[{"when": {"method": "ping", "nth": nth}, "do": "error"}])
        server.keep_counts(tmp_path / "counts")
        return connect(server).open()

    def fails(*peers):
        return ["error" in each.ask("ping") for each in peers]

    one, another, edited = peer(3), peer(3), peer(1)
    assert fails(one, another, edited, one, another) == [False, False, True, True, False]
    (tmp_path / "counts").unlink()
    assert fails(one, another, another) == [False, False, True]


@pytest.mark.parametrize("text", ["tools: [a]", "{}", '{"a": {}}'])
def test_a_file_that_holds_something_else_is_kept(mock, tmp_path, text):
    (tmp_path / "mine").write_text(text)
    with pytest.raises(ScriptError, match="holds something other than counts"):
        mock.http().keep_counts(tmp_path / "mine")
    assert (tmp_path / "mine").read_text() == text
