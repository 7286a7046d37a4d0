"""The suite in the process that leads a pytest run."""

import contextlib
import json
import sys
from collections.abc import Generator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from mcp_sparring.clients.adapter.driver import Driver
from mcp_sparring.environments import launch_of
from mcp_sparring.errors import UsageError
from mcp_sparring.plugin.items import Cases, explanation
from mcp_sparring.plugin.names import CARRIED, LATE, ROOT
from mcp_sparring.report.model import Candidate, Report
from mcp_sparring.report.text import printable
from mcp_sparring.settings import OPTIONS, Settings
from mcp_sparring.suite.configuration import merged_settings
from mcp_sparring.suite.merge import ReportBuilder
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.runner import CaseRun, Runner


def join_run(config: pytest.Config) -> None:
    """Add the suite to a run of the user's own pytest."""
    if not _is_asked_for(config):
        return
    flags = {option.field: config.getoption(option.key) for option in OPTIONS}
    table = {option.key: config.getini(option.key) for option in OPTIONS}
    try:
        settings = merged_settings(flags, table, config.inipath.parent if config.inipath else Path.cwd())
        config.pluginmanager.register(Controller(config, settings))
    except UsageError as error:
        raise pytest.UsageError(printable(str(error))) from None


def _is_asked_for(config: pytest.Config) -> bool:
    """A client in the configuration file does not join a run of certain files."""
    if config.getoption("mcp_client") or config.getoption("mcp_client_command"):
        return True
    whole = any(Path(config.invocation_params.dir, arg).resolve() == config.rootpath for arg in config.args)
    return whole or config.args_source != pytest.Config.ArgsSource.ARGS


class Controller:
    """Greets the client before collection, and sums up afterwards."""

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config = config
        self.plan = Plan(settings)
        self._builder = ReportBuilder(self.plan)
        self.selected: set[str] = set()
        self.report: Report | None = None
        self.problem: str | None = None
        #: A line for each file that was asked for.
        self.written: list[str] = []
        self._workers = 0
        try:
            self._launch = launch_of(settings, lambda line: print(line, file=sys.stderr, flush=True))
            runner = Runner(self.plan, Driver(self._launch, self.plan.patience))
            with contextlib.ExitStack() as stack:
                stack.enter_context(runner).greet()
                if not config.pluginmanager.has_plugin("dsession"):
                    config.pluginmanager.register(Cases(config, runner))
                    stack.pop_all()
        except UsageError as error:
            error.args = (settings.secrets.log(str(error)),)
            _store_not_run(settings, error)
            raise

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
            if result.unexpected:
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
            terminalreporter.write(summary_text(self.report))
        for line in self.written:
            terminalreporter.write_line(printable(line))
        if self.problem:
            terminalreporter.write_line(self.problem, red=True)


def _store_not_run(settings: Settings, error: UsageError) -> None:
    if settings.report_dir and (named := settings.client or settings.client_command):
        from mcp_sparring.report.files import write_reports

        name, _, version = named.partition("@") if settings.client else (settings.secrets.text(named), "", "")
        report = Report(client=Candidate(name=name, version=version), results=[], not_run=str(error))
        write_reports(report.model_copy(update={"command": settings.command()}), Path(settings.report_dir))
