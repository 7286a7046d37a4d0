"""Cases as pytest items."""

import json
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from mcp_sparring.catalogue.checks import Case
from mcp_sparring.report.evidence import evidence
from mcp_sparring.report.model import Result
from mcp_sparring.report.text import printable
from mcp_sparring.suite.runner import CaseRun, Runner

ROOT = "mcp-sparring"
#: The attribute of a test report that carries a `CaseRun` from a worker to the controller.
CARRIED = "mcp_sparring"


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
            raise pytest.skip.Exception(printable(result.message), _use_item_location=True)

    def reportinfo(self) -> tuple[str, int, str]:
        return ROOT, 0, self.name

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if self.run:
            return explanation(self.run.result)
        return super().repr_failure(excinfo, style)


class Carrier:
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, CaseItem) and item.run and report.when == "call":
            # As ASCII: xdist cannot send a lone surrogate.
            setattr(report, CARRIED, json.dumps(item.run.model_dump(exclude_defaults=True)))
            item.run = None
        return report
