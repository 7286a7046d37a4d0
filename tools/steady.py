"""Shows that verdicts do not change with order, workers or load, and that no run leaves anything behind."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from mcp_sparring.environments import bundled
from mcp_sparring.report.model import Report
from mcp_sparring.report.result import Result
from mcp_sparring.report.text import printable
from mcp_sparring.settings import Settings
from mcp_sparring.suite.record import State
from tools.footprint import Footprint
from tools.program import run_program
from tools.runs import REPORTS, command, run_suite, whole

_BUSY_LOOPS = 4
_SPIN = "import os, sys\nwhile os.getppid() == int(sys.argv[1]): sum(range(100_000))"
#: How a run is ended early: the signal, and whether its whole process group gets it, as from a terminal.
_ENDINGS = {
    "Ctrl-C": (signal.SIGINT, True),
    "SIGTERM to the runner": (signal.SIGTERM, False),
    "SIGKILL to the runner": (signal.SIGKILL, False),
    "SIGKILL to the runner and its workers": (signal.SIGKILL, True),
}


def differences(reports: Mapping[int, Report]) -> list[str]:
    """Each case whose verdict is not the same in every run, with the runs that gave each verdict."""
    results = {seed: {result.id: result for result in report.results} for seed, report in reports.items()}
    found = []
    for case in sorted({case for run in results.values() for case in run}):
        seeds, messages = defaultdict(list), {}
        for seed, run in results.items():
            seeds[verdict := _verdict(run.get(case))].append(str(seed))
            messages[verdict] = run[case].message if case in run else ""
        if len(seeds) > 1:
            lines = [f"  {key} in run {', '.join(runs)}. {messages[key]}" for key, runs in seeds.items()]
            found.append("\n".join([f"{case} differs:", *map(str.rstrip, lines)]))
    return found


def _verdict(result: Result | None) -> str:
    """All that a known-failures file would hold the client to."""
    return str(State.of(result)) if result else "missing"


@contextmanager
def _busy_loops(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            loop = stack.enter_context(subprocess.Popen([sys.executable, "-c", _SPIN, str(os.getpid())]))
            stack.callback(loop.kill)
        yield


def _finished(settings: Settings, workers: int, loops: int) -> tuple[Report, list[str]]:
    with Footprint() as footprint:
        with _busy_loops(loops):
            report = whole(run_suite(settings, workers, footprint.environment))
        errors = [f"{r.id} has no verdict: {r.message}" for r in report.results if r.outcome == "error"]
        return report, errors + [f"It left {thing}" for thing in footprint.leftovers()]


def _ended_early(settings: Settings, workers: int, after: float, ending: str) -> list[str]:
    number, group = _ENDINGS[ending]
    with Footprint() as footprint:
        runner = subprocess.Popen(
            command(settings, workers),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=footprint.environment,
            start_new_session=True,
        )
        time.sleep(after)
        while not footprint.is_serving():
            if runner.poll() is not None:
                return ["The run was over before it could be ended. Select more checks."]
            time.sleep(0.01)
        (os.killpg if group else os.kill)(runner.pid, number)
        left = footprint.leftovers(30)
        runner.poll()
        return [f"It left {thing}" for thing in left]


def main(
    runs: Annotated[int, typer.Option(min=1, help="How many runs to compare.")] = 20,
    only: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Run only these checks.")] = None,
    client: Annotated[str, typer.Option(metavar="SPEC")] = f"python-sdk@{bundled()['python-sdk'].release}",
    workers: Annotated[int, typer.Option(min=2, help="How many are many.")] = 2 * (os.cpu_count() or 1),
    report_dir: Annotated[Path, typer.Option(help="Keeps each run's report.")] = REPORTS / "steady",
) -> None:
    """Exit with 1 if a verdict differs, a case has none, or a run leaves a process, port or file.

    A run's number is its --shuffle seed. Every fourth runs beside busy loops, and one in five has one worker.
    """
    settings, reports, faults = Settings(client=client, only=only or []), dict[int, Report](), list[str]()

    def note(what: str, found: list[str]) -> None:
        print(
            f"{what}: {'FAULT' if found else 'nothing left'}", *map(printable, found), sep="\n  ", flush=True
        )
        faults.extend(found)

    for seed in range(1, runs + 1):
        count, loops = 1 if seed % 5 == 3 else workers, 0 if seed % 4 else _BUSY_LOOPS
        shuffled = replace(settings, shuffle=str(seed), report_dir=str(report_dir / str(seed)))
        report, found = _finished(shuffled, count, loops)
        reports[seed] = report
        load = f", {loops} busy loops" if loops else ""
        note(f"Run {seed}, -n {count}{load}, {len(report.results)} cases in {report.seconds:.0f} s", found)
    after = min(report.seconds for report in reports.values()) / 5
    for seed, ending in enumerate(_ENDINGS, runs + 1):
        for count in (1, workers):
            found = _ended_early(replace(settings, shuffle=str(seed)), count, after, ending)
            note(f"{ending}, -n {count}, --shuffle {seed}", found)
    differing = differences(reports)
    print(*map(printable, differing or [f"{runs} runs gave the same verdicts."]), sep="\n")
    if faults or differing:
        print(f"Faults: {len(faults)}. Cases that differ: {len(differing)}. The reports are in {report_dir}.")
        raise typer.Exit(1)


if __name__ == "__main__":
    run_program(main)
