"""The page's list of checks: one row for a check, across all the runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcp_sparring.report.portable import portable
from mcp_sparring.report.problems import Found, rank
from mcp_sparring.report.result import TROUBLE, Result
from mcp_sparring.report.summary import Finding, Run, gravity, grouped, urgency


@dataclass(frozen=True)
class Part:
    """What a check came to as a whole: in one run that had trouble, or in all the others that ended alike.

    A filter shows or hides a part whole, so a check that failed is never listed as passed.
    """

    #: The runs' positions among those on the page.
    numbers: list[int]
    #: Its cases, by the way in which they ended, the most urgent first.
    groups: list[Finding]
    #: The problems that its cases show, by their ids.
    problems: dict[str, Found]
    #: The other checks that it blocks.
    blocks: list[str]

    @property
    def worst(self) -> Result:
        return self.groups[0].first

    @property
    def troubled(self) -> bool:
        return is_troubled(self.worst)

    @property
    def facets(self) -> dict[str, list[str]]:
        """For each filter, the values that it answers to."""
        outcome = min((group.first for group in self.groups), key=gravity).outcome
        also = {"trouble": self.troubled, "unexpected": self.worst.unexpected}
        return {
            "run": list(map(str, self.numbers)),
            "outcome": [outcome, *(word for word, holds in also.items() if holds)],
            "level": sorted({case.level for group in self.groups for case in group.cases}),
            "harm": sorted({found.problem.harm for found in self.problems.values()}),
        }


@dataclass(frozen=True)
class Row:
    check: str
    #: Most urgent first.
    parts: list[Part]

    @property
    def worst(self) -> Result:
        return self.parts[0].worst

    @property
    def description(self) -> str:
        return next(filter(None, (part.worst.description for part in self.parts)), "")


def is_troubled(result: Result) -> bool:
    return result.outcome in TROUBLE or result.unexpected


def rows_of(runs: Sequence[Run]) -> list[Row]:
    parts: dict[str, dict[object, Part]] = {}
    for number, run in enumerate(runs):
        problems = {case.id: found for found in run.problems for case in found.cases}
        blocked = grouped(run.results, lambda result: (result.blocked_by or "").partition("[")[0])
        for check, cases in grouped(run.results, lambda result: result.check).items():
            groups = sorted(map(Finding, grouped(cases, _likeness).values()), key=lambda g: urgency(g.first))
            own = {case.id: problems[case.id] for case in cases if case.id in problems}
            part = Part([], groups, own, sorted({case.check for case in blocked.get(check, ())} - {check}))
            alike = number if part.troubled else (part.worst.outcome, part.worst.trait, *part.facets["level"])
            parts.setdefault(check, {}).setdefault(alike, part).numbers.append(number)
    rows = [Row(check, sorted(found.values(), key=_urgency)) for check, found in parts.items()]
    return sorted(rows, key=lambda row: (_urgency(row.parts[0]), row.check))


def _urgency(part: Part) -> tuple[object, ...]:
    expected, (outcome, level) = urgency(part.worst)
    return (
        expected,
        outcome,
        min((rank(found.problem) for found in part.problems.values()), default=()),
        level,
    )


def _likeness(result: Result) -> tuple[object, ...]:
    # Ports and temporary paths differ in every case, and do not make it another failure.
    words = portable(result.message)
    return gravity(result), result.known, result.regression, result.trait, result.blocked_by, words
