"""Measures the suite beside the official one on the same client, then the plugin and the mock."""

import json
import os
import platform
import re
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import psutil
import typer

from benchmarks import first_release, mock, official, plugin
from benchmarks.figure import Figure, printed
from mcp_sparring.environments import resolve
from mcp_sparring.errors import UsageError
from mcp_sparring.report.files import write_file
from mcp_sparring.report.result import VERDICTS
from mcp_sparring.settings import Settings
from tools.program import run_program
from tools.runs import REPORTS, run_suite, whole

CLIENT, TYPESCRIPT = "python-sdk@2.4.1", "typescript-sdk@2.6.0"
_LEAST_RATIO, _LEAST_OAUTH_RATIO = 30, 15
#: The ratios count only the checks that version 0.1.0 had, so that new cheap cases do not flatter them.
_FIRST_CHECKS = Path(__file__).with_name("first-checks.txt").read_text(encoding="utf-8").split()
_ONE_CASE = "pagination/reads-every-page[http-2025-11-25]"
#: For each timing: its client, what it runs, and the most that it may take of the time of version 0.1.0.
_BESIDE_FIRST = {
    "whole": (CLIENT, (), 1),
    "typescript": (TYPESCRIPT, (), 2 / 3),
    "one_case": (CLIENT, (_ONE_CASE,), 1 / 2),
}
_LONGEST_CASE = 100


@dataclass(frozen=True)
class Timing:
    command: str
    #: By the wall clock, from the start of the process to its end, with the reports written.
    seconds: float
    #: Only those that reached a verdict.
    cases: int
    errors: int
    workers: int
    #: Deliberate waits, summed over the workers. They overlap, so the sum can be over `seconds`.
    waited_seconds: float
    longest_case_seconds: float

    @property
    def seconds_per_case(self) -> float:
        return self.seconds / self.cases


def _timed(*only: str, which: str = "", client: str = CLIENT) -> Timing:
    settings, began = Settings(client=client, only=list(only)), time.perf_counter()
    report = whole(run_suite(settings))
    seconds, outcomes = time.perf_counter() - began, [result.outcome for result in report.results]
    if not (cases := sum(outcome in VERDICTS for outcome in outcomes)):
        raise UsageError(f"No case of `{settings.command()}` reached a verdict.")
    waited = sum(result.waited for result in report.results)
    command = f"{Settings(client=CLIENT).command()}, with {which}" if which else settings.command()
    longest = max(result.seconds for result in report.results)
    return Timing(command, seconds, cases, outcomes.count("error"), report.workers, waited, longest)


def _hardware() -> dict[str, Any]:
    described = Path("/proc/cpuinfo")
    model = described.exists() and re.search(r"model name\s*: (.+)", described.read_text())
    return {
        "processor": model[1] if model else platform.processor(),
        "cores": len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count(),
        "memory_gib": psutil.virtual_memory().total / 2**30,
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "busy_percent_before": psutil.cpu_percent(1),
    }


def _figures(name: str, timing: Timing, theirs: float, least_ratio: float | None = None) -> list[Figure]:
    what = f"{name}: {timing.cases} cases, {timing.workers} workers, {timing.waited_seconds:.0f} s of waits"
    a_case = f"{name}, a case (ratio {theirs / timing.seconds_per_case:.1f})"
    return [
        Figure(what, timing.seconds, "s"),
        Figure(a_case, 1000 * timing.seconds_per_case, "ms", least_ratio and 1000 * theirs / least_ratio),
        Figure(f"{name}, cases with no verdict", timing.errors, "errors", 0),
        Figure(f"{name}, the longest case", timing.longest_case_seconds, "s", _LONGEST_CASE),
    ]


def _rounded(value: Any) -> Any:
    return json.loads(json.dumps(value), parse_float=lambda number: float(f"{float(number):.4g}"))


def main(
    only: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="A trial: time only these of our checks.")
    ] = None,
    report_dir: Annotated[Path, typer.Option(help="Gets bench.json, and the official results.")] = REPORTS,
) -> None:
    """Write bench.json, and exit with 1 if a target is missed. Use a quiet machine."""
    if only and report_dir == REPORTS:
        raise UsageError("A trial would replace the committed figures. Give --report-dir as well.")
    command, python = official.official_command(), resolve(CLIENT, progress=print).argv[0]
    # Neither suite's time includes an install, or the first compilation of its code.
    for client in (CLIENT,) if only else (CLIENT, TYPESCRIPT):
        _timed("handshake/connects", client=client)
        if not only:
            first_release.seconds(client, "handshake/connects")
    hardware = _hardware()
    run = official.run_official(command, python, report_dir / "official")
    theirs = run.seconds / run.scenarios
    what = f"the official suite: {run.scenarios} scenarios, {len(run.passed)} passed"
    figures = printed([Figure(what, run.seconds, "s"), Figure("the official suite, a scenario", theirs, "s")])
    logins = [check for check in _FIRST_CHECKS if check.startswith("oauth/")]
    timings = {
        "ours": (ours := _timed(*only) if only else _timed(*_FIRST_CHECKS, which="the checks of 0.1.0")),
        "oauth": (oauth := _timed(*logins, which="the oauth checks of 0.1.0")),
    }
    first: dict[str, float] = {}
    for name, (client, chosen, share) in {} if only else _BESIDE_FIRST.items():
        first[name], timings[name] = first_release.seconds(client, *chosen), _timed(*chosen, client=client)
        what = f"{name.replace('_', ' ')}, beside {first[name]:.3g} s for version 0.1.0"
        figures += printed([Figure(what, timings[name].seconds, "s", share * first[name])])
    for name, timing in timings.items():
        least = {"ours": _LEAST_RATIO, "oauth": _LEAST_OAUTH_RATIO}.get(name)
        figures += printed(_figures(name.replace("_", " "), timing, theirs, least))
    others = {"plugin": printed(plugin.figures()), "mock": printed(mock.figures())}
    measured = {
        "ratio": theirs / ours.seconds_per_case,
        "oauth_ratio": theirs / oauth.seconds_per_case,
        "method": "A ratio is the official suite's wall time a scenario, over ours a case with a verdict.",
        "client": CLIENT,
        **{name: asdict(its) | {"seconds_per_case": its.seconds_per_case} for name, its in timings.items()},
        "first_release_seconds": first,
        "official": {
            "command": f"{official.PACKAGE}@{official.RELEASE} client --requirements {official.REQUIREMENTS}",
            "scenarios": run.scenarios,
            "seconds_per_scenario": theirs,
            **asdict(run),
        },
        **{name: [asdict(figure) for figure in some] for name, some in others.items()},
        "hardware": hardware,
    }
    write_file(report_dir / "bench.json", json.dumps(_rounded(measured), indent=1) + "\n")
    print(f"The figures are in {report_dir / 'bench.json'}.")
    raise typer.Exit(0 if all(figure.met for figure in figures + others["plugin"] + others["mock"]) else 1)


if __name__ == "__main__":
    run_program(main)
