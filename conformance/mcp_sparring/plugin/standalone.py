"""Runs pytest for `mcp-sparring run`: with nothing of the user's own tests, and with its own display."""

import contextlib
import io
import os
import signal
import sys
import time
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import pytest
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from mcp_sparring.catalogue import matches
from mcp_sparring.errors import UsageError
from mcp_sparring.options import OPTIONS
from mcp_sparring.plugin.items import CARRIED
from mcp_sparring.plugin.suite import CONTROLLER, Controller
from mcp_sparring.report.terminal import show
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.settings import Settings

#: More workers than cores, so that their waits overlap. Each costs the start of an adapter.
_WORKERS_PER_CORE = 2
_MOST_WORKERS = 12
_CASES_PER_WORKER = 60
_SECONDS_BETWEEN_LINES = 5


def run_suite(given: dict[str, Any], workers: int | None) -> int:
    """The exit status. `given` holds fields of `Settings`."""
    settings = Settings(**(configured(named="client" in given or "client_command" in given) | given))
    if not (settings.client or settings.client_command):
        raise UsageError("Name a client, as in --client python-sdk. `mcp-sparring list clients` shows them.")
    workers = _good_number(Plan(settings)) if workers is None else workers
    flags = settings.flags("--mcp-")
    arguments = [f"{name}={value}" for name, value in zip(flags[::2], flags[1::2], strict=True)]
    arguments += [
        "-c",
        os.devnull,
        "--rootdir",
        os.curdir,
        "--noconftest",
        "--assert=plain",
        "--capture=no",
        "-qq",
    ]
    arguments += ["-p", "mcp_sparring.plugin", "--ignore-glob=*", "--no-summary", str(Path(__file__).parent)]
    for plugin in (
        "cacheprovider",
        "tmpdir",
        "logging",
        "faulthandler",
        "unraisableexception",
        "threadexception",
        "warnings",
    ):
        arguments += ["-p", f"no:{plugin}"]
    if workers > 1:
        arguments += ["-p", "xdist.plugin", "-n", str(workers), "--dist", "worksteal"]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))

    display, output = Display(), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.closing(display):
        status = pytest.main(arguments, [display])
    controller = display.controller
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        raise UsageError("No case is left after --only, --level and --revision.")
    if status == pytest.ExitCode.INTERNAL_ERROR or display.lost:
        print(output.getvalue(), *display.lost, file=sys.stderr)
    if not (controller and controller.report):
        return 2
    show(controller.report, Console())
    if controller.problem:
        raise UsageError(controller.problem)
    if settings.report_dir:
        print(f"The report is in {Path(settings.report_dir, 'report.html')}.")
    return controller.report.exit_status


def configured(*, named: bool) -> dict[str, Any]:
    """The `mcp_` keys of pytest's table in ./pyproject.toml."""
    path = Path("pyproject.toml")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {}).get("pytest", {})
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}.") from None
    table, values = table.get("ini_options", table), {}
    for option, _, repeats, _ in OPTIONS:
        name = option.replace("-", "_")
        if (value := table.get(f"mcp_{name}")) and not (named and name in ("client", "client_command")):
            lines = value if isinstance(value, list) else str(value).strip().splitlines()
            values["with_" if name == "with" else name] = (
                [str(x).strip() for x in lines] if repeats else str(value)
            )
    return values


def _good_number(plan: Plan) -> int:
    only = plan.settings.only or ["*"]
    cases = sum(any(matches(pattern, case) for pattern in only) for case in plan.catalogue.cases)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(_WORKERS_PER_CORE * cores, _MOST_WORKERS, cases // _CASES_PER_WORKER)


class Display:
    """Progress on stderr: a bar in a terminal, and else a line now and then."""

    def __init__(self) -> None:
        self.controller: Controller | None = None
        #: What pytest said of cases that ended with no result, as when a worker dies.
        self.lost: list[str] = []
        self._console = Console(stderr=True)
        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
        self._bar = Progress(
            *columns, console=self._console, transient=True, redirect_stdout=False, refresh_per_second=4
        )
        self._task = self._bar.add_task("starting", total=None)
        self._counts: Counter[str] = Counter()
        self._printed = time.monotonic()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.controller = session.config.pluginmanager.get_plugin(CONTROLLER)
        if self._console.is_terminal:
            self._bar.start()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not (self.controller and hasattr(report, CARRIED)):
            if report.failed and not str(report.longrepr).startswith("failed ("):
                self.lost.append(f"{report.nodeid}: {report.longrepr}")
            return
        self._counts[report.outcome] += 1
        done, total, text = (
            self._counts.total(),
            len(self.controller.selected),
            f"{self._counts['failed']} failed",
        )
        self._bar.update(self._task, completed=done, total=total, description=text)
        if not self._console.is_terminal and time.monotonic() - self._printed > _SECONDS_BETWEEN_LINES:
            self._printed = time.monotonic()
            print(f"{done}/{total} cases, {text}", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._console.is_terminal:
            self._bar.stop()
