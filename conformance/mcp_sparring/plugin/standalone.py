"""Runs pytest for `mcp-sparring run`: with nothing of the user's own tests, and with its own display."""

import contextlib
import gc
import io
import os
import signal
import sys
from pathlib import Path

import pytest
from rich.console import Console

from mcp_sparring.clients.adapter.start import Ahead
from mcp_sparring.environments import names_an_agent
from mcp_sparring.errors import UsageError
from mcp_sparring.plugin.controller import Controller
from mcp_sparring.plugin.display import Display
from mcp_sparring.plugin.forked_workers import ForkedWorkers
from mcp_sparring.report.terminal import show
from mcp_sparring.report.text import counted, printable
from mcp_sparring.settings import Settings
from mcp_sparring.suite.outputs import preparing, store_not_run
from mcp_sparring.suite.plan import Plan
from mcp_sparring_mock.bulk import loading

#: More workers than cores, so that their waits overlap. Each costs the start of an adapter.
_WORKERS_PER_CORE = 3
_MOST_WORKERS = 12
_CASES_PER_WORKER = 60
#: An agent is launched for every case, so a worker pays sooner, and less of its time is spent waiting.
_CASES_PER_AGENT_WORKER = 25
#: Most of a case's objects are then gone before the collector looks at them.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_NONE_LEFT = "No case is left after --only, --level and --revision."
#: Plugins of pytest that only cost time here.
_UNUSED = "cacheprovider tmpdir logging faulthandler unraisableexception threadexception warnings"


class _Start:
    """Starts the suite as `join_run` does, but with settings that are already made."""

    def __init__(self, settings: Settings, display: Display, started: Ahead | None) -> None:
        self._settings, self._display, self._started = settings, display, started
        self.controller: Controller | None = None
        self.refusal: UsageError | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        try:
            self.controller = Controller(session.config, self._settings, self._started)
        except UsageError as error:
            self.refusal = error
            raise pytest.UsageError from None
        session.config.pluginmanager.register(self.controller)
        self._display.follow(self.controller)


def run_suite(
    settings: Settings, workers: int | None, started: Ahead | None, *, verbose: bool = False
) -> int:
    """Returns the exit status."""
    with preparing(settings), loading():
        workers = _default_workers(Plan(settings)) if workers is None else workers
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    # A script's background job starts with SIGINT ignored, and SIGTERM would then do nothing either.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    forks = workers > 1 and sys.platform == "linux" and not settings.checks
    forked = [ForkedWorkers()] if forks else []
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))

    display, output = Display(), io.StringIO()
    start = _Start(settings, display, started)
    with contextlib.redirect_stdout(output), contextlib.closing(display):
        status = pytest.main(_arguments(workers), [start, display, *forked])
    if start.refusal:
        raise start.refusal
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        store_not_run(settings, _NONE_LEFT)
        raise UsageError(_NONE_LEFT)
    if status == pytest.ExitCode.INTERNAL_ERROR:
        print(output.getvalue(), file=sys.stderr)
    if display.lost:
        print(f"{counted(len(display.lost), 'case')} ended with no result. The first:", file=sys.stderr)
        print(printable(display.lost[0]), file=sys.stderr)
    controller = start.controller
    if not (controller and controller.report):
        raise UsageError("The run ended before its first case.")
    show(controller.report, Console(), stored=settings.report_dir, verbose=verbose)
    if controller.problem:
        raise UsageError(controller.problem)
    for line in controller.written:
        print(printable(line))
    return controller.report.exit_status


def _arguments(workers: int) -> list[str]:
    arguments = ["-c", os.devnull, "--rootdir", os.curdir, "--noconftest", "-p", "mcp_sparring.plugin"]
    arguments += ["--assert=plain", "--capture=no", "-qq", "--no-summary", "--tb=short"]
    arguments += ["--ignore-glob=*", str(Path(__file__).parent)]
    for plugin in _UNUSED.split():
        arguments += ["-p", f"no:{plugin}"]
    if workers > 1:
        arguments += ["-p", "xdist.plugin", "-n", str(workers), "--dist", "worksteal"]
    return arguments


def _default_workers(plan: Plan) -> int:
    cases = len(set().union(*plan.only.values()) or plan.catalogue.cases)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if names_an_agent(plan.settings):
        return min(2 * cores, _MOST_WORKERS, cases // _CASES_PER_AGENT_WORKER)
    return min(_WORKERS_PER_CORE * cores, _MOST_WORKERS, cases // _CASES_PER_WORKER)
