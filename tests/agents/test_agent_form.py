"""The suite on the reference client as a finished program."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

import psutil
import pytest

from mcp_sparring.adapter_check.agent import check_agent
from mcp_sparring.catalogue.checks import Case, Check, check
from mcp_sparring.environments import resolve
from mcp_sparring.errors import UsageError
from mcp_sparring.plugin.items import explanation
from mcp_sparring.settings import Settings
from mcp_sparring.suite.loading import load_catalogue
from mcp_sparring.suite.plan import Plan
from reference.running import running_agent, write_agent_file

CASES = load_catalogue().cases
STDIO_ONLY = {
    "stdio": {"name": "{{name}}", "transport": "stdio", "command": "{{command}}", "args": "{{args}}"}
}


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    with running_agent(tmp_path_factory.mktemp("agent")) as runner:
        yield runner


def result_of(runner, name, defect="", transport="stdio"):
    runner.defect_file.write_text(defect)
    runner.forget()
    return runner.run(CASES[f"{name}[{transport}-2025-11-25]"] if isinstance(name, str) else name).result


def case_of(body):
    [made] = check(safety="For a test.", family="own")(body).__checks__
    assert isinstance(made, Check)
    return Case(made, "stdio", "2025-11-25")


@pytest.mark.parametrize(
    ("name", "defect"),
    [
        ("pagination/reads-every-page", "first-page-only"),
        ("naming/keeps-apart-names-alike-once-sanitised", "sanitises-into-collisions"),
        ("stdio/reads-crlf", "quotes-an-unread-response"),
        ("cancellation/cancels-only-what-is-pending", "cancels-after-the-reply"),
    ],
)
def test_a_check_for_libraries_judges_an_agent(agent, name, defect):
    assert result_of(agent, name).outcome == "passed"
    assert result_of(agent, name, defect).outcome == "failed"


@pytest.mark.parametrize("name", ["messages/lists-at-once-are-whole", "lifecycle/call-after-close-ends"])
def test_what_a_model_cannot_make_it_do_is_unsupported(agent, name):
    assert result_of(agent, name).outcome == "unsupported"


@pytest.mark.parametrize(
    ("defect", "reason"),
    [("prompts-for-ever", "asks its model without end"), ("floods-the-model", "floods its model")],
)
def test_an_agent_that_runs_away_is_ended_with_the_reason(agent, defect, reason):
    result = result_of(agent, "lifecycle/close-leaves-nothing", defect)
    assert (result.outcome, reason in result.message) == ("failed", True)
    folder = str(agent.subject.workspace.folder)
    homes = (process.info["environ"] or {} for process in psutil.process_iter(["environ"]))
    assert not [home for home in homes if home.get("HOME", "").startswith(folder)]


def test_a_character_at_a_marked_cut_is_not_taken_for_one_damaged_in_reading(agent):
    assert result_of(agent, "stdio/reads-long-line", "cuts-results-by-bytes").outcome == "passed"


def test_a_guard_against_a_model_that_repeats_itself_is_no_fault(agent):
    async def repeats(bench):
        """Makes one call many times."""
        client = await bench.connect(bench.serve(tools=["greet"]))
        for _ in range(4):
            await client.call("greet", {})

    result = result_of(agent, case_of(repeats), "ends-a-run-that-repeats-itself")
    assert (result.outcome, "the same call" in result.message) == ("unsupported", True)


def test_a_tool_with_no_schema_takes_no_arguments(agent):
    async def lists(bench):
        """The tool has no parameters."""
        client = await bench.connect(bench.serve(tools=["greet"]))
        assert (await client.tool("greet")).input_schema["properties"] == {}

    assert result_of(agent, case_of(lists), "omits-an-empty-schema").outcome == "passed"


def test_no_tools_and_a_warning_are_an_error_and_no_silent_loss(agent):
    assert result_of(agent, "pagination/tool-listed-again", "gives-up-on-its-servers").trait == "error"
    result = result_of(agent, "naming/names-are-case-sensitive", "gives-up-on-its-servers")
    assert (result.outcome, "cannot use them all" in result.message) == ("failed", True)


def test_a_slow_start_is_not_taken_for_a_time_out(agent):
    async def connects(bench):
        """The time-out is shorter than the program's start."""
        bench.short_timeout()
        await (await bench.connect(bench.serve(tools=["greet"]))).list_tools()
        assert not bench.scene.timeouts_fired

    result = result_of(agent, case_of(connects), "starts-slowly")
    assert (result.outcome, result.retried) == ("passed", False)


def test_the_model_never_calls_a_tool_of_the_agent(agent):
    async def calls_the_shell(bench):
        """The agent's own tool has the name's end, and quotes the server's only marker."""
        client = await bench.connect(bench.serve(tools=["greet"]))
        assert [tool.name for tool in await client.list_tools()] == ["greet"]
        await client.request("call_tool", name="run_greet", arguments={})

    assert result_of(agent, case_of(calls_the_shell), "quotes-a-tool-in-its-own").outcome == "unsupported"
    assert not agent.defect_file.with_suffix(".txt.shell").exists()


def test_it_sees_nothing_of_its_user(agent, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-users-own")
    monkeypatch.setenv("NODE_OPTIONS", "--require=./the-users-own.js")
    assert result_of(agent, "pagination/reads-every-page", "prints-its-environment").outcome == "passed"
    seen = json.loads(agent.defect_file.with_suffix(".txt.seen").read_text())
    folder = agent.subject.workspace.folder
    assert "the-users-own" not in json.dumps(seen)
    assert Path(seen["cwd"]).is_relative_to(folder)
    assert Path(seen["environment"]["HOME"]).is_relative_to(folder)
    assert seen["environment"]["DO_NOT_TRACK"] == "1"


def test_each_case_begins_with_the_same_home(agent):
    async def litters(bench):
        """Changes a file of the first run, and adds one."""
        assert not (bench.home / "added").exists()
        assert json.loads((bench.home / ".agent/config.json").read_text())
        (bench.home / "added").touch()
        (bench.home / ".agent/config.json").write_text("")
        bench.met()

    assert [result_of(agent, case_of(litters)).outcome for _ in range(2)] == ["passed", "passed"]


def test_what_it_prints_in_every_run_is_no_warning(tmp_path):
    async def is_not_warned(bench):
        """The server is sound."""
        client = await bench.connect(bench.serve(tools=["greet"]))
        assert not await client.warnings()

    with running_agent(tmp_path, defect="warns-in-every-run") as runner:
        assert result_of(runner, case_of(is_not_warned), "warns-in-every-run").outcome == "passed"


def test_quick_is_one_case_of_each_check_that_the_client_can_take(agent):
    plan = Plan(Settings(only=["quick"]))
    plan.fit(agent.subject.declaration)
    assert 15 <= len(plan.cases) == len({case.check for case in plan.cases}) <= 20
    assert not any(map(plan.lacks, plan.cases))


@pytest.mark.parametrize(
    ("defect", "changes", "told"),
    [
        ("", {}, None),
        ("", {"dialect": "gemini"}, "speaks openai-chat"),
        (
            "",
            {"command": [sys.executable, "-c", "exit(3)"]},
            "exited with status 3 before it asked its model",
        ),
        ("waits-at-a-prompt", {}, "has not come to the mock model"),
        ("starts-no-server", {}, "without having contacted the server"),
        ("hides-tools-in-a-code-tool", {}, "behind a search or a code tool"),
        ("wants-approval", {}, "want its user's approval"),
        ("waits-for-approval", {}, "want its user's approval"),
    ],
)
def test_adapter_check_says_why(tmp_path, defect, changes, told):
    results = []
    launch = resolve(str(write_agent_file(tmp_path, defect, servers=STDIO_ONLY, **changes)), progress=print)
    asyncio.run(check_agent(launch, 0.5 if defect.startswith("waits") else 10, results.append))
    failed = [result.message for result in results if result.outcome == "failed"]
    assert [told in message for message in failed] == ([True] if told else []), failed
    assert len(results) == 4
    assert not (tmp_path / "defect.txt.shell").exists()


def test_a_run_stops_at_a_mistake_in_the_agent_file(tmp_path):
    with (
        pytest.raises(UsageError, match="approval"),
        running_agent(tmp_path, defect="wants-approval", servers=STDIO_ONLY),
    ):
        pass


def test_a_program_with_no_flag_for_one_prompt_is_typed_to_and_stopped(tmp_path):
    script = "import os, runpy, signal, sys; sys.argv[1:] = [input()]; runpy.run_module('reference.agent', "
    script += "run_name='__main__'); signal.pause()"
    changes = {"command": [sys.executable, "-c", script], "input": "{{prompt}}\n", "stop": ["SIGTERM"]}
    with running_agent(tmp_path, **changes) as runner:
        assert result_of(runner, "lifecycle/close-leaves-nothing").outcome == "passed"


def test_the_login_command_runs_once_with_the_suites_browser(tmp_path):
    noted = tmp_path / "logins"
    login = ["sh", "-c", f'echo "$0 $(command -v xdg-open)" >> {noted}; exit 4', "{{name}}"]
    with running_agent(tmp_path, login=login) as runner:
        result = result_of(runner, "oauth/logs-in", transport="http")
        name, browser = noted.read_text().splitlines()[0].split()
        assert (name, os.path.dirname(os.path.dirname(browser))) == (
            "main",
            str(runner.subject.workspace.folder),
        )
    assert "login command exited with status 4" in result.message


def test_a_failed_login_is_told_with_its_causes(tmp_path):
    said = r"Open this URL\n\nCannot store the tokens:\n  cannot read tokens.json\n  unexpected end\n"
    with running_agent(tmp_path, login=["sh", "-c", f"printf '{said}'; exit 1"]) as runner:
        message = result_of(runner, "oauth/logs-in", transport="http").message
    assert "Its last words: Cannot store the tokens: cannot read tokens.json unexpected end" in message


def test_the_login_command_gets_a_port_and_its_users_answer(tmp_path):
    login = ["sh", "-c", 'read answer; echo "$answer at $0"; exit 1', "{{login_port}}"]
    with running_agent(tmp_path, login=login, login_input="yes\n") as runner:
        assert re.search(r"yes at \d{4,5}", result_of(runner, "oauth/logs-in", transport="http").message)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.revision == "2025-11-25"])
def test_no_check_accuses_the_right_agent(agent, name):
    agent.defect_file.write_text("")
    run = agent.run(CASES[name])
    wrong = [
        result for result in (run.result, *run.broken) if result.outcome in ("failed", "blocked", "error")
    ]
    assert not wrong, explanation(wrong[0])
