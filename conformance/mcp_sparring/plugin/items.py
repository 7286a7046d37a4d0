"""Cases as pytest items."""

import contextlib
import json
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from mcp_sparring.catalogue.checks import Case
from mcp_sparring.clients.errors import Broke
from mcp_sparring.clients.forms import subject_of
from mcp_sparring.clients.launch import Launch
from mcp_sparring.clients.messages import Declaration
from mcp_sparring.plugin.names import CARRIED, ROOT
from mcp_sparring.report.evidence import evidence
from mcp_sparring.report.result import Result
from mcp_sparring.report.text import printable
from mcp_sparring.settings import Settings
from mcp_sparring.suite.plan import Plan
from mcp_sparring.suite.runner import CaseRun, Runner


def explanation(result: Result) -> str:
    return f"{result.outcome} ({result.level}): {printable(result.message)}\n\n{evidence(result)}"


class SuiteCollector(pytest.Collector):
    runner: Runner

    def collect(self) -> Iterator[pytest.Item]:
        for case in self.runner.plan.cases:
            item = CaseItem.from_parent(self, name=case.id)
            item.case, item.runner = case, self.runner
            item.extra_keyword_matches.add(case.level)
            yield item


class CaseItem(pytest.Item):
    case: Case
    runner: Runner
    run: CaseRun | None = None

    def runtest(self) -> None:
        self.run = self.runner.run(self.case)
        result = self.run.result
        if result.unexpected:
            pytest.fail(explanation(result), pytrace=False)
        if result.known:
            pytest.xfail(printable(result.known))
        if result.outcome == "unsupported":
            pytest.skip(printable(result.message))

    def reportinfo(self) -> tuple[str, int, str]:
        return ROOT, 0, self.name

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if self.run:
            return explanation(self.run.result)
        return super().repr_failure(excinfo, style)


class Cases:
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

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, CaseItem) and item.run and report.when == "call":
            # As ASCII: xdist cannot send a lone surrogate.
            setattr(report, CARRIED, json.dumps(item.run.model_dump(exclude_defaults=True)))
            item.run = None
            if report.skipped and isinstance(report.longrepr, tuple):
                # Otherwise the skip is placed in this file.
                report.longrepr = ROOT, 1, report.longrepr[2]
        return report


def join_worker(config: pytest.Config, carried: str) -> None:
    """Add the cases to a worker of xdist, with what the controller has handed it."""
    handed = json.loads(carried)
    plan = Plan(Settings(**handed["settings"]))
    plan.fit(Declaration.model_validate(handed["declaration"]))
    runner = Runner(plan, subject_of(Launch(**handed["launch"]), plan.patience))
    with contextlib.suppress(Broke):  # each case then says so
        runner.subject.warm_up()
    config.pluginmanager.register(Cases(config, runner))
