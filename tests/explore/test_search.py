"""`explore` on the reference client: right, and with defects that the fixed checks miss."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from mcp_sparring.errors import UsageError
from mcp_sparring.explore import explore_client
from mcp_sparring_mock import load_script
from mock.commands import COMMAND

REFERENCE = "reference.adapter:Reference"
#: Each defect, and whether a script has just what that takes.
PLANTED = {
    "two-empty-pages-end-list": lambda script: (
        (len(script.tools), script.calls, script.rules) == (1, [], []) and script.paging.sizes == [0, 0]
    ),
    "prunes-empty-values-in-lists": lambda script: (
        (len(script.tools), len(script.calls), script.rules) == (1, 1, [])
        and len(json.dumps(script.calls[0].arguments)) < 40
    ),
    "loses-tool-error-that-overtakes": lambda script: (
        (len(script.calls), len(script.rules)) == (2, 1)
        and {"content": [], "isError": True} in [tool.result for tool in script.tools]
    ),
}


def command(*words):
    return subprocess.run([*COMMAND, *words], capture_output=True, text=True)


def explore(*words):
    return command("explore", "--client", REFERENCE, *words)


def test_a_finding_is_shrunk_and_saved_and_nothing_else_is_written():
    with pytest.raises(AssertionError, match=r"(?s)silently missing.*Saved as mcp-findings"):
        explore_client(REFERENCE, seed=1, option=["defect=first-page-only"], transport=["stdio"])
    folder, file = sorted(Path().rglob("*"))
    script = load_script(file)
    assert (folder.name, len(script.tools), script.calls) == ("mcp-findings", 1, [])


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        ({"transport": ["htp"]}, "Did you mean 'http'"),
        ({"transport": ["sse"], "revision": ["2026-07-28"]}, "No transport and revision"),
        ({"exmples": 3}, "Did you mean 'examples'"),
        ({"examples": 0}, "at least 1"),
    ],
)
def test_bad_usage_is_refused(flags, told):
    with pytest.raises(UsageError, match=told):
        explore_client(REFERENCE, **flags)


@pytest.mark.slow
@pytest.mark.parametrize("behave", ["", "nulls=drop-optional,tool-names=sanitised"])
def test_nothing_is_found_on_the_right_client(behave):
    run = explore("--seed", "1", "--option", f"behave={behave}")
    assert (run.returncode, list(Path().iterdir())) == (0, []), run.stdout
    assert "0 findings in 200 examples" in run.stdout


@pytest.mark.slow
@pytest.mark.parametrize("defect", PLANTED)
def test_a_planted_defect_is_found_shrunk_and_kept(defect):
    run = explore("--seed", "1", "--option", f"defect={defect}", "--shrink-seconds", "300")
    assert run.returncode == 1, run.stdout + run.stderr
    [file] = Path("mcp-findings").iterdir()
    assert PLANTED[defect](load_script(file)), file.read_text()

    [rerun] = [line for line in run.stdout.splitlines() if "Rerun:" in line]
    assert command(*shlex.split(rerun)[2:]).returncode == 1
    assert explore("--replay", str(file)).returncode == 0
    kept = ["--checks", "mcp-findings", "--only", "explore/*", "--report-dir", "report"]
    assert command("run", "--client", REFERENCE, "--option", f"defect={defect}", *kept).returncode == 1
    [result] = json.loads(Path("report/report.json").read_text())["results"]
    assert (result["check"], result["outcome"]) == (f"explore/{file.stem}", "failed")


@pytest.mark.slow
def test_with_no_time_to_shrink_a_hang_is_saved_as_it_was_found():
    defect = "defect=loses-tool-error-that-overtakes"
    run = explore("--seed", "1", "--option", defect, "--shrink-seconds", "0")
    assert run.returncode == 1
    assert "may not be the smallest" in run.stdout


@pytest.mark.slow
def test_the_search_can_go_on_past_a_hang():
    run = explore("--seed", "1", "--option", "defect=loses-tool-error-that-overtakes", "--keep-going")
    assert run.returncode == 1
    assert "1 finding in 200 examples" in run.stdout


@pytest.mark.slow
@pytest.mark.parametrize("defect", PLANTED)
def test_no_fixed_check_catches_a_planted_defect(defect):
    run = command("run", "--client", REFERENCE, "--option", f"defect={defect}", "-n", "2")
    assert run.returncode == 0, run.stdout
