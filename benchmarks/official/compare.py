"""Runs every client scenario of the official suite and our checks for it on one client, and compares."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.official import official_command
from benchmarks.official.bridge import LACKS
from benchmarks.official.scenarios import Scenario, scenarios
from mcp_sparring.environments import resolve
from mcp_sparring.errors import UsageError
from mcp_sparring.report.model import Report
from mcp_sparring.settings import Settings
from tools.program import run_program
from tools.runs import run_suite, whole

CLIENTS = ["python-sdk@2.4.1", "typescript-sdk@2.6.0"]
_BRIDGE = Path(__file__).with_name("bridge.py")


def listed_scenarios(command: list[str]) -> list[str]:
    return re.findall(
        r"^  - (\S+)", subprocess.check_output([*command, "list", "--client"], text=True), re.MULTILINE
    )


def _official(command: list[str], adapter: list[str], scenario: Scenario) -> tuple[str, str]:
    """The outcome, and why. A warning counts as a failure, as it does for that suite's own summary."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {
            name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")
        }
        client = shlex.join([sys.executable, str(_BRIDGE), *adapter])
        flags = [
            "--scenario",
            scenario.name,
            "--spec-version",
            scenario.revision,
            "--force",
            "--timeout",
            "120000",
        ]
        argv = [*command, "client", "--command", client, *flags, "--output-dir", "results"]
        ran = subprocess.run(
            argv, cwd=folder, env=environment | {"HOME": folder}, capture_output=True, text=True
        )
        checks = [
            check for file in Path(folder).rglob("checks.json") for check in json.loads(file.read_bytes())
        ]
        said = "".join(file.read_text().strip()[-300:] for file in Path(folder).rglob("stderr.txt"))
    if f"exited with code {LACKS}" in ran.stdout + ran.stderr:
        return "unsupported", ""
    wrong = [check["id"] for check in checks if check["status"] in ("FAILURE", "WARNING")]
    return (
        ("failed", f"{', '.join(dict.fromkeys(wrong))} {said}") if wrong or ran.returncode else ("passed", "")
    )


def _ours(report: Report, scenario: Scenario) -> tuple[str, str]:
    results = [r for r in report.results if r.check in scenario.checks and r.revision == scenario.revision]
    for result in results:
        if result.outcome in ("failed", "blocked", "error"):
            return "failed", f"{result.id}: {result.message}"
    if all(result.outcome == "unsupported" for result in results):
        return "unsupported", results[0].message
    return "passed", ""


def main(
    clients: Annotated[list[str] | None, typer.Argument(help="By default the two official SDKs.")] = None,
    only: Annotated[str, typer.Option(help="A regular expression for the names of scenarios.")] = "",
) -> None:
    """Print each scenario that either suite does not pass."""
    command = official_command()
    if unmapped := set(listed_scenarios(command)) ^ {scenario.name for scenario in scenarios()}:
        raise UsageError(f"scenarios.toml and the official suite differ in {', '.join(sorted(unmapped))}.")
    chosen = [scenario for scenario in scenarios() if re.search(only, scenario.name)]
    cases = [f"{check}[*-{scenario.revision}]" for scenario in chosen for check in scenario.checks]
    for client in clients or CLIENTS:
        adapter = resolve(client, progress=print).argv
        report = whole(run_suite(Settings(client=client, only=cases), workers=2))
        counts = Counter[tuple[str, str]]()
        for scenario in chosen:
            theirs, ours = _official(command, adapter, scenario), _ours(report, scenario)
            counts[theirs[0], ours[0]] += 1
            if {theirs[0], ours[0]} != {"passed"}:
                print(
                    f"{scenario.name}\n  official: {' '.join(theirs)}\n  here: {' '.join(ours)}", flush=True
                )
        for (theirs_is, ours_is), count in counts.most_common():
            print(f"{client}: {count} {theirs_is} there and {ours_is} here")


if __name__ == "__main__":
    run_program(main)
