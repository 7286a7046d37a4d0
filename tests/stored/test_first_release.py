"""What users made with the first release still opens and works.

That release wrote the files in `first`, save adapter.mjs, which uses its kit. Never change them.
"""

import json
import shutil
from pathlib import Path

import pytest
from mcp import Client

from mcp_sparring.clients.adapter.driver import Driver
from mcp_sparring.clients.launch import Launch, python_launch
from mcp_sparring.report.files import read_report, write_reports
from mcp_sparring.settings import Settings
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.runner import Runner
from reference.running import running

FIRST = Path(__file__).with_name("first")


@pytest.mark.parametrize("entry", [0, 3])
def test_each_known_failure_excuses_the_check_that_it_was_merged_into(tmp_path, entry):
    head, *entries = (FIRST / "known-failures.toml").read_text().split("[[failure]]")
    (path := tmp_path / "known.toml").write_text(f"{head}[[failure]]{entries[entry]}")
    settings = {"known_failures": str(path), "option": ["defect=drops-invalid-replies"], "patience": "0.2"}
    with running(**settings) as runner:
        case = runner.plan.catalogue.cases["stdio/call-ends-when-result-is-null[stdio-2025-11-25]"]
        result = runner.run(case).result
    assert (result.outcome, result.unexpected) == ("failed", False)


@pytest.mark.parametrize(("behave", "outcome"), [("", "passed"), ("nulls=drop-optional", "failed")])
def test_a_profile_holds_the_client_to_its_traits(behave, outcome):
    with running(profile=str(FIRST / "profile.toml"), option=[f"behave={behave}"]) as runner:
        case = runner.plan.catalogue.cases["nulls/optional-null-nullable[stdio-2025-11-25]"]
        assert runner.run(case).result.outcome == outcome


def test_a_report_opens_whole_under_todays_ids(tmp_path):
    stored, report = json.loads((FIRST / "report.json").read_text()), read_report(FIRST / "report.json")
    for old, new in zip(stored["results"], report.results, strict=True):
        assert new.model_dump(mode="json", exclude_unset=True, include=set(old)) == old | {
            "id": new.id,
            "check": new.check,
        }
    assert {result.check for result in report.results} <= Plan(Settings()).catalogue.checks.keys()
    write_reports(report, tmp_path)
    assert read_report(tmp_path) == report
    assert all(each.keyword in each.sentence for result in report.results for each in result.clauses)
    assert "stdio/call-ends-when-result-is-null" in (tmp_path / "report.html").read_text()


async def test_a_recording_replays(mcp_mock):
    async with Client(mcp_mock.http(FIRST / "recording.yaml").url) as client:
        page = await client.list_tools()
        result = await client.call_tool("weather", {"city": "Oslo"})
    assert (page.tools[0].name, page.next_cursor, result.content[0].text) == ("weather", "tools.1", "Sunny")


@pytest.mark.parametrize(
    "launch",
    [
        python_launch(f"{FIRST / 'adapter.py'}:MyClient"),
        pytest.param(
            Launch(["node", str(FIRST / "adapter.mjs")]),
            marks=pytest.mark.skipif(not shutil.which("node"), reason="it needs `node` on PATH"),
        ),
    ],
    ids=["python", "javascript"],
)
def test_an_adapter_gets_verdicts(launch):
    checks = ["handshake/connects", "messages/fit-the-schema", "naming/reaches-name-with-dots"]
    with Runner(Plan(Settings(only=checks)), Driver(launch, 3)) as runner:
        runner.greet()
        cases = [case for case in runner.plan.cases if not runner.plan.lacks(case)]
        assert [runner.run(case).result.outcome for case in cases] == ["passed"] * 3
