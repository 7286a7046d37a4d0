"""The tables that declare actions and methods agree with the code and the lists that rest on them."""

from dataclasses import fields

import pytest

from mcp_sparring_mock.actions import Play
from mcp_sparring_mock.protocol.methods import METHODS, Method
from mcp_sparring_mock.reply import Reply
from mcp_sparring_mock.revisions import (
    LEGACY,
    LEGACY_REQUESTS,
    MODERN,
    MODERN_REQUESTS,
    SKILL_REQUESTS,
    TASK_REQUESTS,
)
from mcp_sparring_mock.script import LEAVES_REPLY_INTACT, MAY_BREAK_PROTOCOL
from mcp_sparring_mock.script.actions import PLAYED


@pytest.mark.parametrize("name", PLAYED)
def test_an_action_is_played_as_it_is_declared(name):
    if PLAYED[name].how == "setting":
        assert name in {field.name for field in fields(Reply)}
    else:
        assert callable(getattr(Play, f"_{name}"))


def test_what_actions_do_to_a_reply():
    on_bytes = {"raw", "raw_http", "write", "truncate"}
    assert on_bytes | {"wrong_id", "twice", "batch", "omit", "result", "merge"} == MAY_BREAK_PROTOCOL
    waits, extras = (
        {"delay", "gate", "overtaken"},
        {"notify", "progress", "log", "request", "change", "stderr"},
    )
    assert waits | extras | {"oauth", "split", "drip", "reply_as", "open", "reply"} == LEAVES_REPLY_INTACT


@pytest.mark.parametrize(("era", "requests"), [("legacy", LEGACY_REQUESTS), ("modern", MODERN_REQUESTS)])
def test_every_request_of_an_era_is_served(era, requests):
    served = {name for name, method in METHODS.items() if method.era in (era, "both")}
    assert served - TASK_REQUESTS - SKILL_REQUESTS == requests


def test_an_entry_in_the_table_adds_a_method(start, monkeypatch):
    async def echo(incoming):
        return {"said": incoming.message.params["word"]}

    monkeypatch.setitem(METHODS, "x/echo", Method(echo, "modern", "x", cacheable=False))
    assert start("http", MODERN, capabilities={"x": {}}).ask("x/echo", word="a")["result"]["said"] == "a"
    for peer in (start("http", MODERN), start("http", LEGACY, capabilities={"x": {}})):
        assert peer.ask("x/echo", word="a")["error"]["code"] == -32601
