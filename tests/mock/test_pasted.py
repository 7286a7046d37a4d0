"""Tool lists as people paste them."""

import json

import pytest

from mcp_sparring_mock.script import ScriptError, parse_script

TOOL = {"name": "a", "inputSchema": {"type": "object"}}
RESPONSE = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": [TOOL]}})
NOTICE = json.dumps({"jsonrpc": "2.0", "method": "notifications/message"})
NULLS = dict.fromkeys(["title", "outputSchema", "meta", "icons"])


@pytest.mark.parametrize(
    "text",
    [
        f"event: message\ndata: {RESPONSE}\n\n",
        f": ping\r\n\r\nid: 1\r\ndata:\r\n\r\ndata: {NOTICE}\r\n\r\ndata:{RESPONSE}",
        f"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\ndata: {RESPONSE}\n\n",
        f"HTTP/2 200\ncontent-type: application/json\n\n{RESPONSE}",
        json.dumps({"tools": [TOOL | NULLS], "meta": None, "nextCursor": None}),
        json.dumps(
            {
                "tools": [{"name": "a", "input_schema": {"type": "object"}}],
                "next_cursor": None,
                "ttl_ms": None,
            }
        ),
    ],
)
def test_it_loads_as_it_is(text):
    assert [tool.listed() for tool in parse_script(text).tools] == [TOOL]


@pytest.mark.parametrize("key", ["x-vendor", "securitySchemes", "com.example/cost"])
def test_a_vendors_key_is_listed_again(key):
    assert parse_script(json.dumps({"tools": [TOOL | {key: 1}]})).tools[0].listed() == TOOL | {key: 1}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (repr({"tools": [TOOL | NULLS]}), "how Python prints"),
        (repr({"tools": [TOOL | {"description": "a\nb"}]}), "how Python prints"),
        ("meta=None nextCursor=None tools=[Tool(name='a')]", "how Python prints"),
        ("[Tool(name='a')]", "how Python prints"),
        ('{"mcpServers": {"fs": {"command": "npx"}}}', "a client's configuration"),
        ('{"servers": {"fs": {"type": "http", "url": "http://localhost"}}}', "a client's configuration"),
        (f"data: {RESPONSE}\n\ndata: {RESPONSE}\n\n", "has 2 responses"),
        (json.dumps({"tools": [TOOL], "next_cursor": "2"}), "one page of a longer list"),
        (json.dumps({"tools": [TOOL | {"descripton": "x"}]}), "Did you mean 'description'"),
        (f"// from the log\n{RESPONSE}", ":1: .*JSON has no comments"),
        ("tools: [{name: a, returns: b}]", "unknown key 'returns'"),
    ],
)
def test_the_true_cause_is_named(text, says):
    with pytest.raises(ScriptError, match=says):
        parse_script(text)
