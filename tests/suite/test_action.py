"""The GitHub Action: its shell steps as a runner starts them, and the manual's workflow."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from mcp_sparring.report.annotations import annotations
from mcp_sparring.report.model import Candidate, Report
from mcp_sparring.report.summary import runs_of
from report.made_up import ODD, failure

ROOT = Path(__file__).parents[2]
ACTION = YAML(typ="safe").load(ROOT / "action.yml")
SHELL_STEPS = [step for step in ACTION["runs"]["steps"] if "run" in step]
PAGES = "pagination/reads-every-page"


def run_action(user, inputs):
    values = {
        f"inputs.{name}": inputs.get(name, its.get("default", "")) for name, its in ACTION["inputs"].items()
    }
    values["runner.temp"] = str(user.temporary)
    runner = {"GITHUB_OUTPUT": "outputs", "GITHUB_STEP_SUMMARY": "summary", "GITHUB_ACTION_PATH": ROOT}
    environment = user.environment | {name: str(user.folder / file) for name, file in runner.items()}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    for step in SHELL_STEPS:
        own = {
            name: re.sub(r"\${{ (.*?) }}", lambda m: values[m[1]], its) for name, its in step["env"].items()
        }
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=user.folder,
            env=environment | own,
            capture_output=True,
            text=True,
        )
    return done, dict(line.split("=", 1) for line in (user.folder / "outputs").read_text().splitlines())


@pytest.mark.parametrize("status", [pytest.param(0, marks=pytest.mark.slow), 1])
def test_it_runs_the_suite_with_a_summary_and_annotations(user, status):
    folder, known = "-the $(touch made) report", "it's `touch made`.toml"
    (user.folder / known).write_text("" if status else f'[[failure]]\ncase = "{PAGES}"\nreason = "Later."')
    arguments = (
        f"--option defect=first-page-only\n--only '{PAGES}[stdio-2025-11-25]' --shuffle '$(touch made)'"
    )
    inputs = {"client": "reference.adapter:Reference", "arguments": arguments}
    done, outputs = run_action(user, inputs | {"known-failures": known, "report-dir": folder})
    assert (done.returncode, outputs["status"]) == (status, str(status)), done.stdout + done.stderr
    assert Path(outputs["folder"]).samefile(user.folder / folder)
    assert re.fullmatch(r"\w+", outputs["key"])
    assert PAGES in (user.folder / "summary").read_text()
    token = re.match(r"::stop-commands::(\w+)\n", done.stdout)[1]
    assert (
        "::error title=A paged list comes out incomplete" in done.stdout.partition(f"\n::{token}::\n")[2]
    ) == bool(status)
    assert not (user.folder / "made").exists()


def test_no_input_is_pasted_into_a_script():
    assert not [step["name"] for step in SHELL_STEPS if "${{" in step["run"]]


def test_annotations_keep_foreign_text_as_text_and_fit_githubs_limit():
    results = [
        failure(f"a/b,{number:02}:", description="", message=f"100%\n::error::{ODD}") for number in range(12)
    ]
    lines = annotations(
        *runs_of([Report(client=Candidate(name="a", version="1"), results=results)])
    ).splitlines()
    assert lines[0].startswith("::error title=It fails here%3A a/b%2C00%3A (letter)::100%25%0A::error::")
    assert lines[9:] == ["::error title=mcp-sparring::The job summary has 3 more findings."]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("actionlint"), reason="It needs actionlint.")
def test_actionlint_accepts_the_manuals_workflow_and_the_actions_steps(tmp_path):
    workflows = tmp_path / ".github/workflows"
    for folder in (workflows, tmp_path / ".git", tmp_path / "mcp-sparring"):
        folder.mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path / "mcp-sparring")
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[1]
    (workflows / "example.yml").write_text(example)
    # Of an action it reads only the inputs and outputs, so the steps go into a workflow too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    YAML().dump(
        {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}, workflows / "steps.yml"
    )
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
