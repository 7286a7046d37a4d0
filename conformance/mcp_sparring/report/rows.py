"""The page's list of checks: one row for a check, across all the runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mcp_sparring.report.portable import portable
from mcp_sparring.report.result import TROUBLE, Outcome, Result
from mcp_sparring.report.summary import Finding, Run, gravity, grouped, urgency


@dataclass(frozen=True)
class Group(Finding):
    """The cases of one check that one run ended alike. Only the first one's evidence is shown."""

    run: Run
    number: int
    """The run's position among those on the page."""

    @property
    def troubled(self) -> bool:
        return self.first.outcome in TROUBLE or self.first.unexpected

    @property
    def servers(self) -> list[str]:
        """The lifelines of its sequence diagram, after the client's."""
        return list(dict.fromkeys(step.server for step in self.first.journal if step.sender != "note"))


@dataclass(frozen=True)
class Row:
    check: str
    groups: list[Group]
    """Most urgent first."""

    @property
    def worst(self) -> Result:
        return self.groups[0].first

    @property
    def description(self) -> str:
        return next(filter(None, (group.first.description for group in self.groups)), "")

    @property
    def cases(self) -> Counter[Outcome]:
        return Counter(case.outcome for group in self.groups for case in group.cases)

    @cached_property
    def by_run(self) -> list[Group]:
        """The most urgent group of each run that has this check."""
        worst = {group.number: group for group in reversed(self.groups)}
        return [worst[number] for number in sorted(worst)]

    @property
    def untroubled_runs(self) -> Counter[Outcome]:
        return Counter(group.first.outcome for group in self.by_run if not group.troubled)


def rows_of(runs: Sequence[Run]) -> list[Row]:
    checks: dict[str, list[Group]] = {}
    for number, run in enumerate(runs):
        for cases in grouped(run.results, _likeness).values():
            checks.setdefault(cases[0].check, []).append(Group(cases, run, number))
    rows = [Row(check, sorted(groups, key=lambda g: urgency(g.first))) for check, groups in checks.items()]
    return sorted(rows, key=lambda row: (urgency(row.worst), row.check))


def _likeness(result: Result) -> tuple[object, ...]:
    # Ports and temporary paths differ in every case, and do not make it another failure.
    words = (portable(text or "") for text in (result.message, result.expected, result.actual))
    return (
        result.check,
        gravity(result),
        result.known,
        result.regression,
        result.trait,
        result.blocked_by,
        *words,
    )
