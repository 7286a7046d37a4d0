"""The suite inside a pytest run."""

import contextlib
import json
import sys
from collections.abc import Generator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from mcp_sparring.driver.launch import Launch
from mcp_sparring.driver.wire import Hello
from mcp_sparring.errors import UsageError
from mcp_sparring.findings import AdapterBroke
from mcp_sparring.options import OPTIONS
from mcp_sparring.plugin.items import CARRIED, ROOT, Carrier, SuiteCollector, explanation
from mcp_sparring.report.model import Client, Report
from mcp_sparring.report.text import printable
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.runner import CaseRun, Runner
from mcp_sparring.suite.settings import Settings
from mcp_sparring.suite.tally import Tally

CONTROLLER = "mcp-sparring-controller"
_PATHS = (
    "client_env",
    "profile",
    "checks",
    "known_failures",
    "write_known_failures",
    "freeze_policies",
    "report_dir",
)


def start_suite(config: pytest.Config) -> None:
    if (handed := getattr(config, "workerinput", None)) is not None:
        if CARRIED in handed:
            config.pluginmanager.register(Cases(config, _worker_runner(json.loads(handed[CARRIED]))))
    elif _is_asked_for(config):
        try:
            config.pluginmanager.register(Controller(config), CONTROLLER)
        except UsageError as error:
            raise pytest.UsageError(printable(str(error))) from None


def _is_asked_for(config: pytest.Config) -> bool:
    """A client in the configuration file does not join a run of certain files."""
    if config.getoption("mcp_client") or config.getoption("mcp_client_command"):
        return True
    whole = any(Path(config.invocation_params.dir, arg).resolve() == config.rootpath for arg in config.args)
    return whole or config.args_source != pytest.Config.ArgsSource.ARGS


def _settings(config: pytest.Config) -> tuple[Settings, Path]:
    """The settings, and the folder that the client is looked for in."""
    here = config.invocation_params.dir
    beside_ini = config.inipath.parent if config.inipath else here
    named_here = config.getoption("mcp_client") or config.getoption("mcp_client_command")
    values: dict[str, Any] = {}
    for option, *_ in OPTIONS:
        name = option.replace("-", "_")
        value = config.getoption(f"mcp_{name}")
        if not value and not (named_here and name in ("client", "client_command")):
            value = config.getini(f"mcp_{name}")
            if value and name in _PATHS and beside_ini != here:
                value = (
                    [_moved(v, beside_ini) for v in value]
                    if isinstance(value, list)
                    else _moved(value, beside_ini, name != "profile")
                )
        if value:
            values["with_" if name == "with" else name] = value
    return Settings(**values), here if named_here else beside_ini


def _moved(value: str, folder: Path, is_path: bool = False) -> str:
    """A path from the configuration file's folder. The name of a profile or a module stays."""
    path = folder / value
    return str(path) if path.exists() or is_path else value


def _worker_runner(handed: dict[str, Any]) -> Runner:
    plan = Plan(Settings(**handed["settings"]))
    plan.meet(Hello.model_validate(handed["hello"]))
    runner = Runner(plan, Launch(**handed["launch"]))
    with contextlib.suppress(AdapterBroke):  # each case then says so
        runner.driver.warm_up()
    return runner


class Cases(Carrier):
    """Collects and runs the cases, in a worker or in the only process."""

    def __init__(self, config: pytest.Config, runner: Runner) -> None:
        self._runner = runner
        config.add_cleanup(runner.close)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            suite = SuiteCollector.from_parent(collector, name=ROOT, nodeid=ROOT)
            suite.runner = self._runner
            report.result.append(suite)
        return report


class Controller:
    """Greets the client before collection, and sums up afterwards."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        settings, folder = _settings(config)
        self.plan = Plan(settings)
        self._tally = Tally(self.plan)
        self.selected: set[str] = set()
        self.report: Report | None = None
        self.problem: str | None = None
        self._workers = 0
        try:
            with contextlib.chdir(folder):
                self._launch = settings.launch(lambda line: print(line, file=sys.stderr, flush=True))
            runner = Runner(self.plan, self._launch)
            with contextlib.ExitStack() as stack:
                stack.enter_context(runner).greet()
                if not config.pluginmanager.has_plugin("dsession"):
                    config.pluginmanager.register(Cases(config, runner))
                    stack.pop_all()
        except UsageError as error:
            _store_not_run(settings, error)
            raise

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self._workers += 1
        handed = {"settings": asdict(self.plan.settings), "launch": asdict(self._launch)}
        node.workerinput[CARRIED] = json.dumps(handed | {"hello": self.plan.hello.model_dump()})

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._select(ids)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._select([item.nodeid for item in session.items])

    def _select(self, node_ids: list[str]) -> None:
        self.selected = {name.removeprefix(f"{ROOT}::") for name in node_ids if name.startswith(f"{ROOT}::")}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if carried := getattr(report, CARRIED, None):
            self._tally.add(CaseRun.model_validate(json.loads(carried)))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        done = yield
        for result in self._tally.late_failures():
            if result.unexpected:
                place = (ROOT, 0, result.id)
                report = pytest.TestReport(
                    f"{ROOT}::{result.id}", place, {}, "failed", explanation(result), "call"
                )
                self._config.hook.pytest_runtest_logreport(report=report)
        return done

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self.selected or self._config.getoption("collectonly"):
            return
        self.report = self._tally.report(self.selected, self._workers or 1)
        status = self.report.exit_status
        try:
            self._tally.write_files(self.report)
        except UsageError as error:
            self.problem, status = str(error), 2
        session.exitstatus = max(session.exitstatus, status)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.report:
            from mcp_sparring.report.terminal import summary_text

            terminalreporter.section(ROOT)
            terminalreporter.write(summary_text(self.report))
        if self.problem:
            terminalreporter.write_line(self.problem, red=True)


def _store_not_run(settings: Settings, error: UsageError) -> None:
    if settings.report_dir and (named := settings.client or settings.client_command):
        from mcp_sparring.report.files import write_reports

        name, _, version = named.partition("@") if settings.client else (named, "", "")
        report = Report(client=Client(name=name, version=version), results=[], not_run=str(error))
        write_reports(report.model_copy(update={"command": settings.command()}), Path(settings.report_dir))
