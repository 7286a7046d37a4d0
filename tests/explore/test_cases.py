"""Each invariant fails on a client that breaks it, and spares one that makes a legal choice."""

import json
from pathlib import Path

import pytest

from mcp_sparring.clients.adapter.driver import Driver
from mcp_sparring.clients.launch import python_launch
from mcp_sparring.errors import UsageError
from mcp_sparring.scripted.cases import as_check, read_case, write_case
from mcp_sparring.settings import Settings
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.profiles import Profile
from mcp_sparring.suite.runner import Runner
from mcp_sparring_mock import Script

SCHEMA = {"type": "object", "properties": {"a": {}, "b": {"default": 5}}}
TEXT = {"type": "text", "text": " one two "}
CALL = {
    "tools": [
        {"name": "t", "inputSchema": SCHEMA, "result": {"content": [TEXT], "structuredContent": {"a": 1}}}
    ],
    "calls": [{"tool": "t", "arguments": {"a": None}}],
}
#: It does with the reference client's calls what the option `twist` says.
TWISTED = """
from reference.adapter import Reference

class Twisted(Reference):
    options = Reference.options | {"twist": {"description": "An expression.", "default": "call()"}}
    features = []

    async def connect(self, config):
        self.twist = config.options["twist"]
        await super().connect(config)

    async def call_tool(self, name, arguments=None):
        call = lambda name=name, arguments=arguments: Reference.call_tool(self, name, arguments)
        exec(f"async def twisted(): return {self.twist}", names := {"call": call})
        return await names["twisted"]()
"""


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapter")
    (folder / "twisted.py").write_text(TWISTED)
    launch = python_launch("twisted:Twisted", env={"PYTHONPATH": f"{folder}:{Path(__file__).parents[1]}"})

    def judge(fields, twist="await call()", defect="", **policies):
        runner.plan.options, runner.plan.profile = {"twist": twist, "defect": defect}, Profile(policies)
        script = Script.model_validate({"transport": "stdio", "revisions": "2025-11-25", **fields})
        result = runner.run(as_check(script).cases[0]).result
        return f"{result.outcome}: {result.message}"

    with Runner(Plan(Settings()), Driver(launch, 3)) as runner:
        runner.greet()
        yield judge


@pytest.mark.parametrize(
    ("twist", "told"),
    [
        ("await call() and await call()", "more than once"),
        ("await call('u')", "another tool"),
        ("await call(arguments={'a': 0})", "arguments did not arrive"),
        ("await call(arguments={'a': None, 'c': None})", "arguments did not arrive"),
        ("await call(arguments={'a': None, 'b': 6})", "arguments did not arrive"),
        ("{'content': []}", "without reaching"),
        ("1 / 0", "refuses a valid call"),
        ("await call() and 1 / 0", "though the server sent a legal result"),
        ("await call() | {'isError': True}", "an error as a success"),
        ("await call() | {'structuredContent': {'a': True}}", "structured content did not"),
        ("await call() | {'content': [{'type': 'text', 'text': 'one two'}]}", "The content did not"),
    ],
)
def test_a_fault_is_named(judge, twist, told):
    verdict = judge(CALL, twist)
    assert verdict.startswith("failed")
    assert told in verdict


@pytest.mark.parametrize(
    ("sent", "nulls", "outcome"),
    [
        ({"a": None, "b": 5}, "forwards", "passed"),
        ({}, None, "passed"),
        ({}, "drop-optional", "passed"),
        ({}, "drop-all", "passed"),
        ({}, "forwards", "failed"),
        ({"a": None}, "drop-top-level", "failed"),
    ],
)
def test_only_a_declared_policy_decides_on_nulls(judge, sent, nulls, outcome):
    assert judge(CALL, f"await call(arguments={sent})", **{"nulls": nulls} if nulls else {}).startswith(
        outcome
    )


def test_a_name_that_no_model_takes_may_be_refused(judge):
    assert judge({"tools": ["a b"], "calls": [{"tool": "a b"}]}, "1 / 0").startswith("passed")


def test_a_missing_tool_fails_unless_the_client_declares_that_it_does_not_page(judge):
    paged = {"tools": ["a", "b"], "page_size": 1, "calls": [{"tool": "a"}, {"tool": "b"}]}
    assert "silently missing" in judge(paged, defect="first-page-only")
    assert judge(paged, defect="first-page-only", pages="first").startswith("passed")


def test_a_client_may_make_one_call_at_a_time(judge):
    held = {
        "tools": ["a"],
        "calls": [{"tool": "a"}] * 2,
        "rules": [{"when": "tools/call", "do": {"gate": "g"}}],
    }
    lock = "__import__('sys').__dict__.setdefault('one_call', __import__('asyncio').Lock())"
    assert judge(held, f"[await {lock}.acquire(), await call(), {lock}.release()][1]").startswith("passed")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("tools: [a]", "no regression case"),
        ("tools: [search]\ncalls: [{tool: serch}]", "Did you mean 'search'"),
        ("calls: [{name: a}]", "case.yaml:1"),
        ("calls: []\ntransport: sse\nrevisions: 2026-07-28", "no transport and revision"),
    ],
)
def test_a_bad_file_is_refused(text, told):
    Path("case.yaml").write_text(text)
    with pytest.raises(UsageError, match=told):
        read_case(Path("case.yaml"))


def test_json_from_a_windows_editor_is_a_case():
    Path("my bug.json").write_text(json.dumps(CALL, indent=1), encoding="utf-8-sig", newline="\r\n")
    assert read_case(Path("my bug.json")).id == "explore/my-bug"


def test_a_finding_that_cannot_be_saved_is_shown():
    Path("taken").write_text("")
    with pytest.raises(UsageError, match=r"(?s)--save.*calls:"):
        write_case(Script.model_validate(CALL), "lost", Path("taken"))


def test_a_folder_gives_its_cases_and_leaves_other_scripts():
    Path("kept.yaml").write_text("tools: [a]\ncalls: [{tool: a}]")
    Path("also.json").write_text(json.dumps(CALL))
    Path("fixture.yaml").write_text("tools: [a]")
    checks = Plan(Settings(checks=[str(Path.cwd())])).catalogue.checks
    assert [name for name in checks if name.startswith("explore/")] == ["explore/also", "explore/kept"]
