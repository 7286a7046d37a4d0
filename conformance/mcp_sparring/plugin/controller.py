"""The suite in the process that leads a pytest run."""

import contextlib
import json
import sys
from collections.abc import Generator
from dataclasses import asdict
from typing import Any

import pytest

from mcp_sparring.clients.adapter.start import Ahead, ForkServer, Started
from mcp_sparring.clients.forms import subject_of
from mcp_sparring.environments import launch_of
from mcp_sparring.errors import UsageError
from mcp_sparring.plugin.items import Cases, explanation
from mcp_sparring.plugin.names import CARRIED, LATE, ROOT
from mcp_sparring.report.model import Report
from mcp_sparring.report.text import printable
from mcp_sparring.settings import Settings
from mcp_sparring.suite.merge import ReportBuilder
from mcp_sparring.suite.outputs import preparing
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.runner import CaseRun, Runner


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


class Controller:
    """Greets the client before collection, and sums up afterwards."""

    def __init__(self, config: pytest.Config, settings: Settings, started: Ahead | None = None) -> None:
        self._config = config
        self.selected: set[str] = set()
        self.report: Report | None = None
        self.problem: str | None = None
        #: A line for each file that was asked for.
        self.written: list[str] = []
        self._workers = 0
        with contextlib.nullcontext() if config.getoption("collectonly") else preparing(settings):
            self.plan = Plan(settings)
            self._builder = ReportBuilder(self.plan)
            self._launch = started.launch if started else launch_of(settings, _say)
            if self._launch.forks and not started:
                server = ForkServer(self._launch)
                config.add_cleanup(server.close)
                self._launch = server.launch
            first = started if isinstance(started, Started) else None
            runner = Runner(self.plan, subject_of(self._launch, self.plan.patience, first))
            with contextlib.ExitStack() as stack:
                stack.enter_context(runner).greet()
                if not config.pluginmanager.has_plugin("dsession"):
                    config.pluginmanager.register(Cases(config, runner))
                    stack.pop_all()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self._workers += 1
        handed = {"settings": asdict(self.plan.settings), "launch": asdict(self._launch)}
        node.workerinput[CARRIED] = json.dumps(handed | {"declaration": self.plan.declaration.model_dump()})

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._select(ids)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._select([item.nodeid for item in session.items])

    def _select(self, node_ids: list[str]) -> None:
        self.selected = {name.removeprefix(f"{ROOT}::") for name in node_ids if name.startswith(f"{ROOT}::")}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if carried := getattr(report, CARRIED, None):
            self._builder.add(CaseRun.model_validate(json.loads(carried)))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        done = yield
        for result in self._builder.late_failures():
            place = (ROOT, 0, result.id)
            report = pytest.TestReport(
                f"{ROOT}::{result.id}", place, {}, "failed", explanation(result), "call"
            )
            setattr(report, LATE, True)
            self._config.hook.pytest_runtest_logreport(report=report)
        return done

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self.selected or self._config.getoption("collectonly"):
            return
        self.report = self._builder.report(self.selected, self._workers or 1)
        status = self.report.exit_status
        try:
            self.written = self._builder.write_files(self.report)
        except UsageError as error:
            self.problem, status = str(error), 2
        session.exitstatus = max(session.exitstatus, status)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.report:
            from mcp_sparring.report.terminal import summary_text

            terminalreporter.section(ROOT)
            stored, verbose = self.plan.settings.report_dir, self._config.get_verbosity() > 0
            terminalreporter.write(summary_text(self.report, stored=stored, verbose=verbose))
        for line in self.written:
            terminalreporter.write_line(printable(line))
        if self.problem:
            terminalreporter.write_line(self.problem, red=True)
