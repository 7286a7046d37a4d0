"""What differs between two runs."""

from dataclasses import dataclass
from typing import Literal, get_args

from mcp_sparring.catalogue.problems import Problem
from mcp_sparring.report.problems import Found, rank
from mcp_sparring.report.result import TROUBLE, Result
from mcp_sparring.report.summary import Finding, Run, TraitRow, trait_rows

Kind = Literal[
    "Newly failing", "Fixed", "Otherwise changed", "Only in the later run", "Only in the earlier run"
]
ABSENT = "absent"


@dataclass(frozen=True)
class Change(Finding):
    """The cases of one check whose outcome moved in the same way, from the later run where it has them."""

    before: str
    after: str
    #: The problem of its failure, in whichever run that is.
    problem: Problem | None
    #: What the first case said in the earlier run.
    said_before: str


@dataclass(frozen=True)
class Changes:
    before: Run
    after: Run
    kinds: dict[Kind, list[Change]]
    traits: list[TraitRow]
    #: The problems that only the later run has, and those all of whose cases now pass.
    new_problems: list[Found]
    mended_problems: list[Found]

    def cases(self, kind: Kind) -> int:
        return sum(len(change.cases) for change in self.kinds[kind])


def compare(before: Run, after: Run) -> Changes:
    earlier, later = ({result.id: result for result in run.results} for run in (before, after))
    moves: dict[tuple[Kind, str, str, str], list[Result]] = {}
    for case_id, case in sorted((earlier | later).items()):
        old, new = earlier.get(case_id), later.get(case_id)
        if _state(old) != _state(new):
            moves.setdefault((_kind(old, new), case.check, _state(old), _state(new)), []).append(case)
    kinds: dict[Kind, list[Change]] = {kind: [] for kind in get_args(Kind)}
    problems = {case.id: each.problem for each in [*before.problems, *after.problems] for case in each.cases}
    for (kind, _, was, now), cases in moves.items():
        old = earlier.get(cases[0].id)
        kinds[kind].append(Change(cases, was, now, problems.get(cases[0].id), old.message if old else ""))
    had = {each.problem.id for each in before.problems}
    passing = {case.id for case in after.results if case.outcome in ("passed", "observed")}
    traits = [row for row in trait_rows([before, after]) if row.differs]
    return Changes(
        before,
        after,
        {kind: sorted(found, key=_harm) for kind, found in kinds.items() if found},
        traits,
        new_problems=[each for each in after.problems if each.problem.id not in had],
        mended_problems=[each for each in before.problems if passing >= {case.id for case in each.cases}],
    )


def _harm(change: Change) -> tuple[bool, tuple[int, int], bool]:
    return (
        change.problem is None,
        rank(change.problem) if change.problem else (0, 0),
        bool(change.first.blocked_by),
    )


def _state(result: Result | None) -> str:
    if result is None:
        return ABSENT
    return f"failed ({result.level})" if result.outcome == "failed" else result.outcome


def _kind(old: Result | None, new: Result | None) -> Kind:
    if new is None:
        return "Only in the earlier run"
    if old is None:
        return "Only in the later run"
    if new.outcome in TROUBLE and old.outcome not in TROUBLE:
        return "Newly failing"
    # A failure that became unsupported, blocked or merely observed was not shown to be mended.
    return "Fixed" if (old.outcome, new.outcome) == ("failed", "passed") else "Otherwise changed"
