"""A plain script works, and one that cannot is refused at once."""

import jsonschema
import pytest

from mcp_sparring_mock import ScriptError
from mock.peers import text_of

NODE = {
    "type": "object",
    "properties": {"next": {"anyOf": [{"$ref": "#/$defs/node"}, {"type": "null"}]}},
    "required": ["next"],
}


def holding(part):
    return {"type": "object", "properties": {"a": part}, "required": ["a"], "$defs": {"node": NODE}}


@pytest.mark.parametrize(
    "part",
    [
        True,
        {"type": "boolean"},
        {"type": ["string", "integer"], "minLength": 9},
        {"type": "string", "format": "date"},
        {"type": "string", "pattern": "^A-1$", "examples": ["A-1"]},
        {"type": "integer", "exclusiveMinimum": 7, "multipleOf": 5},
        {"type": "integer", "exclusiveMaximum": -3},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "array", "items": {"enum": ["x", "y"]}, "minItems": 2, "uniqueItems": True},
        {"type": "array", "prefixItems": [{"const": 1}, {"type": "string"}]},
        {"allOf": [{"$ref": "#/$defs/node"}, {"required": ["more"]}]},
    ],
)
def test_a_tool_with_no_result_keeps_its_output_schema(start, part):
    result = start("http", tools=[{"name": "t", "outputSchema": holding(part)}]).call()["result"]
    jsonschema.validate(result["structuredContent"], holding(part), format_checker=jsonschema.FormatChecker())


@pytest.mark.parametrize(
    "part", [{"type": "string", "pattern": "^A-1$"}, {"$ref": "#"}, {"type": "array", "minItems": 10**12}]
)
def test_it_says_when_it_cannot(start, part):
    reply = start("http", tools=[{"name": "t", "outputSchema": holding(part)}]).call()
    assert (reply["result"]["isError"], "Give the tool a `result`" in text_of(reply)) == (True, True)


@pytest.mark.parametrize(
    ("auth", "control", "says"),
    [
        ({"bearer": "abc"}, "expire_tokens", "needs a server with OAuth"),
        (None, "forget_clients", "needs a server with OAuth"),
        ({"oauth": True}, {"swap_issuer": "nobody"}, "names 'nobody'"),
    ],
)
def test_an_oauth_action_that_cannot_work_is_refused(mock, auth, control, says):
    with pytest.raises(ScriptError, match=says):
        mock.http(auth=auth, rules=[{"do": {"oauth": control}}])
    with pytest.raises(ScriptError, match=says):
        mock.http(auth=auth).on(do={"oauth": control})


def test_waits_work_on_trio(start):
    trio = pytest.importorskip("trio")
    peer = start("http", do={"gate": "g"})

    async def wait():
        with pytest.raises(TimeoutError, match="0 of 1 requests"):
            await peer.server.gate("g").reached(timeout=0)
        peer.request("tools/call", name="t")
        await peer.server.gate("g").reached()
        return await peer.server.journal.until("tools/call")

    assert trio.run(wait).params == {"name": "t"}
