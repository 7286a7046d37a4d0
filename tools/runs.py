"""Runs the suite as a user would, in a process of its own."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mcp_sparring.environments import launch_of, names_an_agent
from mcp_sparring.errors import UsageError
from mcp_sparring.report.files import STORED, read_report
from mcp_sparring.report.model import Report
from mcp_sparring.settings import Settings
from tools.offline import offline

REPORTS = Path(__file__).parents[1] / "reports"


def command(settings: Settings, workers: int | None = None) -> list[str]:
    chosen = [] if workers is None else ["--workers", str(workers)]
    return [sys.executable, "-m", "mcp_sparring", "run", *settings.flags(), *chosen]


def run_suite(
    settings: Settings, workers: int | None = None, environment: Mapping[str, str] | None = None
) -> Report:
    """The run's report, which may be that of a client that could not be run."""
    # Its output goes to a file: a process that it leaves behind would hold a pipe open.
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "output").open("w+") as output:
        folder = Path(settings.report_dir or scratch)
        (folder / STORED).unlink(missing_ok=True)
        argv = command(replace(settings, report_dir=str(folder)), workers)
        if names_an_agent(settings):
            launch_of(settings, print)
            argv = offline(argv)
        status = subprocess.call(
            argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment
        )
        if not (folder / STORED).exists():
            output.seek(0)
            raise UsageError(f"`{settings.command()}` exited with {status}: {output.read().strip()}")
        return read_report(folder)


def whole(report: Report) -> Report:
    """The same report, if the client could be run and every selected case was."""
    if report.not_run or not report.complete:
        client = f"{report.client.name} {report.client.version}"
        raise UsageError(f"{client}: {report.not_run or 'The run was cut short.'}")
    return report
