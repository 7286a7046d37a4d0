"""What is generated, and all that it can shrink to, is legal."""

import random

import pytest
from jsonschema import Draft202012Validator

from mcp_sparring.explore.drafts import is_legal, script_of
from mcp_sparring.explore.search import drawn
from mcp_sparring.explore.shrinking import shrink
from mcp_sparring.explore.strategies import drafts
from mcp_sparring_mock.revisions import REVISIONS, TRANSPORTS
from mcp_sparring_mock.script import dump_script, parse_script
from mock.test_validity import SCHEMAS, validator


@pytest.fixture(scope="module")
def examples():
    return list(drawn(drafts(TRANSPORTS, REVISIONS), 1, 30))


@pytest.fixture(scope="module")
def scripts(examples):
    """The examples, and what some of them pass through in shrinking."""
    chance, found = random.Random(1), list(examples)

    def fails(draft):
        found.append(draft)
        return chance.random() < 0.1

    for draft in examples[5:9]:
        shrink(draft, fails)
    return [script_of(draft) for draft in found]


def test_a_seed_gives_the_same_different_examples(examples):
    assert list(drawn(drafts(TRANSPORTS, REVISIONS), 1, 30)) == examples
    assert len({repr(draft) for draft in examples}) == 30
    assert all(map(is_legal, examples))


def test_arguments_and_results_fit_their_schemas(scripts):
    for script in scripts:
        tools = {tool.name: tool for tool in script.tools}
        for call in script.calls:
            Draft202012Validator(tools[call.tool].input_schema).validate(call.arguments or {})
        for tool in script.tools:
            if tool.output_schema:
                Draft202012Validator(tool.output_schema).validate(tool.result["structuredContent"])


@pytest.mark.skipif(not SCHEMAS.is_dir(), reason="needs the specification's schemas")
def test_tools_and_results_are_valid_in_their_revision(scripts):
    for script in scripts:
        for tool in script.tools:
            validator(script.revisions[0], "Tool").validate(tool.listed())
            result = {"resultType": "complete", **(tool.result or {"content": []})}
            validator(script.revisions[0], "CallToolResult").validate(result)


def test_a_saved_script_loads_as_it_was(examples):
    for script in map(script_of, examples[:10]):
        assert parse_script(dump_script(script)) == script


def test_shrinking_leaves_only_what_the_fault_needs():
    schema = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {}}, "required": ["a"]}
    call = {"arguments": {"a": 7, "b": {"c": [1, "x🙂y"]}}, "turn": 1, "delivery": [{"reply_as": "sse"}]}
    tools = [{"name": "other"}, {"name": "long-name", "inputSchema": schema, "calls": [call]}]
    taken = []

    def fails(draft):
        if failed := "🙂" in repr(script_of(draft).calls):
            taken.append(draft)
        return failed

    shrink({"tools": tools, "paging": {"sizes": [1]}, "transport": "http", "revision": "2026-07-28"}, fails)
    schema = {"type": "object", "properties": {"b": {}}}
    tool = {"name": "a", "inputSchema": schema, "calls": [{"arguments": {"b": "🙂"}}]}
    assert taken[-1] == {"tools": [tool], "transport": "stdio", "revision": "2025-11-25"}
